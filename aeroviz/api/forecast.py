"""`aeroviz.forecast`."""

from pathlib import Path

import pandas as pd
import xarray as xr

from aeroviz.api.open_case import open_case
from aeroviz.cases.case import Case
from aeroviz.cases.periods import parse_time
from aeroviz.core.errors import AeroVizError
from aeroviz.core.progress import track
from aeroviz.forecasting.catalog import Catalog
from aeroviz.forecasting.dataset import forecast_dataset, write_forecasts
from aeroviz.forecasting.forecaster import Forecaster

_VALUES_A_CHUNK = 20_000_000


def forecast(
    case: str | Case,
    model: str,
    start: object = None,
    *,
    period: str | None = None,
    out: str | Path | None = None,
    species: str = "pm25",
    workspace: str | Path = ".",
) -> xr.Dataset:
    """A model's forecast from one start (a time, or "latest") or from each start of a period.

    With `out` it is also written as CF NetCDF, a few starts at a time.
    """
    if (start is None) == (period is None):
        raise AeroVizError("give either a start (a time, or latest) or a period")
    if out is not None and Path(out).suffix.lower() not in (".nc", ".nc4"):
        raise AeroVizError(f"{out}: a forecast is written as NetCDF, so name it FILE.nc")
    case = open_case(case, workspace)
    forecaster = Catalog(case, workspace, species).get(model)
    starts = _starts(forecaster, start, period)
    grid = forecaster.card.grid or case.grid
    size = max(1, min(16, _VALUES_A_CHUNK // (len(case.leads) * grid.x.size * grid.y.size)))
    batches = [starts[first : first + size] for first in range(0, len(starts), size)]
    chunks = (forecast_dataset(forecaster, batch) for batch in track(batches, "Forecasting"))
    if period is None:
        (dataset,) = chunks
        if dataset[species].isnull().all():
            raise AeroVizError(_no_forecast(forecaster, starts[0]))
        if out is not None:
            write_forecasts([dataset], Path(out))
        return dataset
    if out is None:
        return xr.concat(
            list(chunks), "start", data_vars="minimal", coords="minimal", compat="override"
        )
    write_forecasts(chunks, Path(out))
    return xr.open_dataset(out, decode_timedelta=False)


def _starts(forecaster: Forecaster, start: object, period: str | None) -> pd.DatetimeIndex:
    case = forecaster.case
    if period is None:
        time = case.latest_start if start == "latest" else parse_time(start)
        if time != time.floor("h"):
            raise AeroVizError(f"{time:%Y-%m-%d %H:%M} UTC: a forecast starts on a whole UTC hour")
        return pd.DatetimeIndex([time], name="start")
    starts = case.starts(period)
    starts = starts[forecaster.has_run(starts)]
    if not len(starts):
        raise AeroVizError(f"{forecaster.card.name} has no start in the period {period}")
    return starts


def _no_forecast(forecaster: Forecaster, start: pd.Timestamp) -> str:
    span = forecaster.case.span
    lacking = forecaster.lacking_at(start) or "what it needs for that start is missing"
    return (
        f"{forecaster.card.name} has no forecast from {start:%Y-%m-%d %H:%M} UTC: "
        f"{lacking}. The observations of '{forecaster.case.name}' run from "
        f"{span.start:%Y-%m-%d %H:%M} to {span.end:%Y-%m-%d %H:%M} UTC"
    )
