"""The options by which a command takes a researcher's own predictions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aeroviz.cli.common import split_pairs
from aeroviz.core.errors import AeroVizError

PredictionsOption = Annotated[
    list[str] | None,
    typer.Option("--predictions", metavar="NAME=FILE.nc", help="Your own model; can be repeated."),
]
TrainedOnOption = Annotated[
    list[str] | None,
    typer.Option("--trained-on", metavar="FROM..TO", help="What your model saw; is never scored."),
]


def named_predictions(pairs: list[str] | None, trained_on: list[str] | None) -> dict[str, Any]:
    from aeroviz.forecasting.external import Predictions

    if trained_on and not pairs:
        raise AeroVizError("--trained-on describes --predictions, and none were given")
    named = {}
    for name, file in split_pairs("--predictions", pairs, "NAME=FILE.nc"):
        if name in named:
            raise AeroVizError(f"--predictions: the name '{name}' is given twice")
        named[name] = Predictions(Path(file).expanduser(), tuple(trained_on or ()))
    return named
