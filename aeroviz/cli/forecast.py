"""`aeroviz forecast`."""

from pathlib import Path
from typing import Annotated

import typer

from aeroviz.cli.common import CaseArgument, PeriodOption, SpeciesOption, WorkspaceOption, note


def command(
    case: CaseArgument,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model, as `list` names it.")],
    out: Annotated[Path, typer.Option(metavar="FILE.nc", help="Where to write it.")],
    start: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="2022-01-15T12:00 (UTC, unless it has an offset) or latest."
        ),
    ] = None,
    period: PeriodOption = None,
    species: SpeciesOption = "pm25",
    workspace: WorkspaceOption = Path(),
) -> None:
    """Write a model's forecast, from one start or a period's, as CF NetCDF."""
    import aeroviz

    opened = aeroviz.open_case(case, workspace)
    with aeroviz.forecast(
        opened, model, start, period=period, out=out, species=species, workspace=workspace
    ) as written:
        starts = written.indexes["start"]
        for message in opened.notes:
            note(message)
        when = f"{starts[0]:%Y-%m-%d %H:%M} UTC" if len(starts) == 1 else f"{len(starts)} starts"
        hindcast = " (a hindcast)" if written.attrs["hindcast"] == "yes" else ""
        print(f"{out}: {written.attrs['title']}, from {when}{hindcast}")
