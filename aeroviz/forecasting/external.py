"""A researcher's own predictions: a DataArray, a NetCDF file, or a function that makes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from aeroviz.cases.case import Case
from aeroviz.cases.periods import Period
from aeroviz.core.errors import AeroVizError
from aeroviz.forecasting.forecaster import Card, Forecaster
from aeroviz.forecasting.labelled import Labelled, open_predictions

Function = Callable[[Case, pd.DatetimeIndex], xr.DataArray]


@dataclass(frozen=True, eq=False)
class Predictions:
    """Values by (start, lead) on a grid or at stations, with what is needed to judge them.

    A function is called as `function(case, starts)` for a few starts at a time.
    `trained_on` is one period or several; pairs valid inside them are never scored.
    """

    source: xr.DataArray | xr.Dataset | str | Path | Function
    trained_on: str | Sequence[str] = ()
    hindcast: bool | None = None


class ExternalForecaster(Forecaster):
    def __init__(self, name: str, given: Predictions, case: Case, species: str) -> None:
        self.case, self._name, self._species = case, name, species
        source = given.source
        self._function: Function | None = None
        if isinstance(source, str | Path):
            self._stored = self._label(open_predictions(Path(source)), str(source))
        elif isinstance(source, xr.DataArray | xr.Dataset):
            self._stored = self._label(source, name)
        elif callable(source):
            self._function = source
            # One call shows its leads and its grid.
            self._stored = self._call(case.starts(case.span)[-1:])
        else:
            raise AeroVizError(f"{name}: give a DataArray, a NetCDF file or a function")
        trained_on = given.trained_on or ()
        periods = [trained_on] if isinstance(trained_on, str | Period) else trained_on
        stored = self._stored
        self.card = Card(
            name=name,
            kind="external",
            description="Your own predictions.",
            species=species,
            leads=stored.leads,
            grid=stored.grid,
            daily=stored.daily,
            seen=(*(case.period(period) for period in periods), *stored.seen),
            hindcast=stored.hindcast if given.hindcast is None else given.hindcast,
            simulated=stored.simulated,
            interpolated=stored.grid is None,
            notes=() if periods or stored.seen else ("Its training period was not given.",),
        )

    def _label(self, values: xr.DataArray | xr.Dataset, origin: str) -> Labelled:
        return Labelled(values, origin, self.case, self._species)

    def _call(self, starts: pd.DatetimeIndex) -> Labelled:
        assert self._function is not None
        values = self._function(self.case, starts)
        if not isinstance(values, xr.DataArray | xr.Dataset):
            raise AeroVizError(
                f"{self._name}: the function returned {type(values).__name__}, not a DataArray"
            )
        return self._label(values, self._name)

    def has_run(self, starts: pd.DatetimeIndex) -> np.ndarray:
        return super().has_run(starts) if self._function else starts.isin(self._stored.starts)

    def predict(self, starts: pd.DatetimeIndex) -> np.ndarray:
        values = self._call(starts) if self._function and len(starts) else self._stored
        if values.grid != self.card.grid:
            raise AeroVizError(f"{self._name}: the function changed its grid between calls")
        return values.at(starts, self.card.leads)
