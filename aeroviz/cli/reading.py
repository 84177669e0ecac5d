"""The options by which a command is told what a file leaves unsaid."""

from typing import Annotated, Literal

import typer

Text = str | None

TimezoneOption = Annotated[
    Text, typer.Option(metavar="ZONE", help="The region's, and that of stamps that carry none.")
]
StampOption = Annotated[
    Literal["start", "end"] | None,
    typer.Option(help="Whether a stamp opens or closes its interval."),
]
IntervalOption = Annotated[
    Text, typer.Option(metavar="1h|1d", help="The span that each value is a mean over.")
]
UnitsOption = Annotated[Text, typer.Option(metavar="UNIT", help="Of PM, where a file gives none.")]
EncodingOption = Annotated[Text, typer.Option(metavar="NAME", help="Of tables that are not UTF-8.")]
DayFirstOption = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2022.")
]
VariableOption = Annotated[Text, typer.Option(metavar="NAME", help="An unusual name for PM2.5.")]
StationOption = Annotated[
    Text, typer.Option(metavar="NAME", help="For a file that names no station.")
]
