"""Forecasts as CF datasets and NetCDF files."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from aeroviz.cases.periods import valid_times
from aeroviz.core.files import atomic
from aeroviz.core.grid import LONLAT, Grid
from aeroviz.core.variables import VARIABLES
from aeroviz.core.version import __version__
from aeroviz.forecasting.forecaster import Forecaster
from aeroviz.readers.netcdf import NETCDF_LOCK

_STANDARD_NAME = "mass_concentration_of_{}_ambient_aerosol_particles_in_air"
_CF_SPECIES = {"pm1": "pm1", "pm25": "pm2p5", "pm10": "pm10"}
_LATITUDE = {"standard_name": "latitude", "units": "degrees_north"}
_LONGITUDE = {"standard_name": "longitude", "units": "degrees_east"}
_TIME_ENCODING = {"units": "minutes since 1970-01-01", "calendar": "standard", "dtype": "int64"}


def forecast_dataset(forecaster: Forecaster, starts: pd.DatetimeIndex) -> xr.Dataset:
    """The forecast on the model's grid (the case's, if it has none) and at the case's sites."""
    card, case = forecaster.card, forecaster.case
    predicted = forecaster.predict(starts)
    dataset, place, mapping = _map_coordinates(card.grid or case.grid)
    described = {
        "standard_name": _STANDARD_NAME.format(_CF_SPECIES[card.species]),
        "long_name": f"{VARIABLES[card.species].label} at the surface",
        "units": "ug m-3",
    }
    fields = predicted if card.grid else forecaster.on_grid(starts)
    dataset[card.species] = (("start", "lead", *place), fields, described | mapping)
    if card.quantiles and card.grid:
        dataset[f"{card.species}_quantiles"] = (
            ("start", "lead", "quantile", *place),
            forecaster.predict_quantiles(starts),
            {"long_name": f"quantiles of {described['long_name']}", "units": "ug m-3"} | mapping,
        )
        dataset.coords["quantile"] = list(card.quantiles)
    if len(sites := case.sites):
        dataset[f"{card.species}_at_stations"] = (
            ("start", "lead", "station"),
            forecaster.to_sites(predicted),
            {"long_name": f"{described['long_name']}, at the stations", "units": "ug m-3"},
        )
        dataset = dataset.assign_coords(
            station=sites.index.to_numpy(str),
            station_lat=("station", sites["lat"].to_numpy(), {"long_name": "station latitude"}),
            station_lon=("station", sites["lon"].to_numpy(), {"long_name": "station longitude"}),
            city=("station", sites["city"].to_numpy(str)),
        )
    dataset = dataset.assign_coords(
        start=("start", starts.to_numpy(), {"standard_name": "forecast_reference_time"}),
        lead=("lead", list(card.leads), {"standard_name": "forecast_period", "units": "hours"}),
        time=(("start", "lead"), valid_times(starts, card.leads), {"standard_name": "time"}),
    )
    return dataset.assign_attrs(_provenance(forecaster))


def _map_coordinates(grid: Grid) -> tuple[xr.Dataset, tuple[str, str], dict[str, str]]:
    if grid.crs == LONLAT:
        axes = {"lat": ("lat", grid.y, _LATITUDE), "lon": ("lon", grid.x, _LONGITUDE)}
        return xr.Dataset(coords=axes), ("lat", "lon"), {}
    import pyproj

    crs, (lon, lat) = pyproj.CRS(grid.crs), grid.lonlat
    x_axis, y_axis = sorted(crs.cs_to_cf(), key=lambda axis: axis["axis"])
    dataset = xr.Dataset(
        {"crs": ((), 0, crs.to_cf())},
        coords={
            "y": ("y", grid.y, y_axis),
            "x": ("x", grid.x, x_axis),
            "lat": (("y", "x"), lat, _LATITUDE),
            "lon": (("y", "x"), lon, _LONGITUDE),
        },
    )
    return dataset, ("y", "x"), {"grid_mapping": "crs", "crs": grid.crs}


def _provenance(forecaster: Forecaster) -> dict[str, object]:
    card, case = forecaster.card, forecaster.case
    simulated = card.simulated or case.simulated
    blocks = [block for period in card.seen for block in period.blocks]
    return {
        "Conventions": "CF-1.11",
        "title": f"{'Simulated: ' if simulated else ''}{card.name} forecast for {case.title}",
        "source": f"AeroViz {__version__}",
        "model": card.name,
        "comment": card.description + (" Values are means of local days." if card.daily else ""),
        "hindcast": {True: "yes", False: "no", None: "unknown"}[card.hindcast],
        "interpolated": "yes" if card.interpolated else "no",
        "aeroviz_simulated": int(simulated),
        "trained_on": json.dumps([[f"{b.start:%FT%RZ}", f"{b.end:%FT%RZ}"] for b in blocks]),
        "acknowledgement": " ".join(dict.fromkeys([case.credit, card.credit])).strip(),
    }


def write_forecasts(chunks: Iterable[xr.Dataset], target: Path) -> None:
    """One file from datasets of successive starts, holding one of them in memory at a time."""
    import netCDF4

    with atomic(target) as scratch:
        for chunk in chunks:
            with NETCDF_LOCK:
                if not scratch.exists():
                    arrays = [name for name in chunk.data_vars if "start" in chunk[name].dims]
                    encoding = {name: {"zlib": True, "complevel": 1} for name in arrays}
                    times = {"start": _TIME_ENCODING, "time": _TIME_ENCODING}
                    chunk.to_netcdf(scratch, unlimited_dims=["start"], encoding=encoding | times)
                    continue
                with netCDF4.Dataset(scratch, "a") as file:
                    first = len(file.dimensions["start"])
                    for name in (*arrays, "start", "time"):
                        values = chunk[name].to_numpy()
                        if values.dtype.kind == "M":
                            values = values.astype("datetime64[m]").view(np.int64)
                        file[str(name)][first : first + len(values)] = values
