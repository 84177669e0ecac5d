"""WRF's files: wrfout with or without chemistry, geo_em and wrfchemi."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aeroviz.core.errors import UnreadableFileError
from aeroviz.core.shapes import ReadOptions
from aeroviz.core.variables import STATIC
from aeroviz.readers.clock import decode_times
from aeroviz.readers.inventories import wrfchemi_loaders
from aeroviz.readers.offer import NO_TIMES, Offer, Survey, check_size
from aeroviz.readers.placing import Placement
from aeroviz.readers.species import find_species
from aeroviz.readers.wrf_fields import SOURCES, WrfFields
from aeroviz.readers.wrf_grid import POSITIONS, place_wrf, positions

if TYPE_CHECKING:
    import netCDF4

_PLANE = ("south_north", "west_east")
_NO_DATE = "0000-00-00"


def is_wrf(dataset: "netCDF4.Dataset") -> bool:
    return _PLANE[0] in dataset.dimensions or "XLAT" in dataset.variables


def offer_wrf(dataset: "netCDF4.Dataset", options: ReadOptions) -> Offer:
    attributes = dataset.__dict__
    mesh = positions(dataset)
    plane = mesh[1].dimensions[-2:] if mesh else _PLANE
    time = next(
        (dim for dim in ("Time", "time", "XTIME", "Times") if dim in dataset.dimensions), ""
    )
    rows, columns, frames = (
        len(dataset.dimensions[dim]) if dim in dataset.dimensions else absent
        for dim, absent in zip((*plane, time), (0, 0, 1), strict=True)
    )
    if not rows * columns:
        notes = Placement.nowhere("it has no grid").notes
        survey = Survey(format="wrfout", grid=None, times=NO_TIMES, fields={}, notes=notes)
        return Offer(survey, attributes, 0)
    if not frames:
        raise UnreadableFileError("it has no frame yet")
    check_size(frames * rows * columns)

    placement = place_wrf(dataset, attributes, (rows, columns))
    fields = WrfFields(dataset, plane, time, placement)
    nest = attributes.get("GRID_ID", attributes.get("grid_id"))
    survey = Survey(
        format="wrfout",
        grid=placement.grid,
        times=_times(dataset, attributes, time, frames),
        fields={},
        nest=f"d{int(nest):02d}" if nest is not None else "",
        notes=placement.notes,
    )
    offer = Offer(survey, attributes, math.prod((frames, rows, columns)), fields.weather())
    species = find_species(dict.fromkeys(fields.variables, ""), options.variable)
    for name, candidates in species.items():
        offer.loaders[name] = partial(fields.concentration, name, candidates, options.units)

    if "HGT_M" in fields.variables and not survey.times.size:
        survey.format = "geo_em"
    elif set(offer.loaders) <= set(STATIC) and any(
        name.startswith("E_") for name in fields.variables
    ):
        survey.format = "wrfchemi"
        survey.refusals["pm25"] = "it holds emission fluxes, not concentrations"
        offer.loaders = wrfchemi_loaders(fields)
    elif survey.times.size:
        _set_run(survey, attributes)
    used = {*(name for names in species.values() for name in names), *sum(POSITIONS, ()), *SOURCES}
    for name in fields.variables:
        if name not in used:
            offer.others[name] = (fields.unit(name), partial(fields.surface, name))
    return offer


def run_start(attributes: Mapping[str, Any]) -> np.datetime64 | None:
    """START_DATE moves on at each restart, while the run and its rain go on."""
    for name in ("SIMULATION_START_DATE", "START_DATE"):
        if not np.isnat(start := _parse([str(attributes.get(name, ""))])[0]):
            return start
    return None


def _set_run(survey: Survey, attributes: Mapping[str, Any]) -> None:
    start = run_start(attributes)
    if start is not None and start <= survey.times.min():
        survey.starts = np.full(survey.times.shape, start)
    elif start is not None:
        survey.notes.append("it has frames from before its run's start, so the start is ignored")


def _times(
    dataset: "netCDF4.Dataset", attributes: Mapping[str, Any], time: str, frames: int
) -> np.ndarray:
    variables = dataset.variables
    if "Times" in variables and np.dtype(variables["Times"].dtype).kind in "SU":
        variables["Times"].set_auto_chartostring(False)
        stored = np.ma.filled(variables["Times"][...], b"")
        texts = [b"".join(row).decode("latin-1") for row in stored.astype("S").reshape(frames, -1)]
        if all(text.startswith(_NO_DATE) for text in texts):
            return NO_TIMES
        if np.isnat(times := _parse(texts)).any():
            raise UnreadableFileError("a frame's time is blank or damaged")
        return times
    start = run_start(attributes)
    for name in ("Times", time, "XTIME"):
        if name in variables and variables[name].size == frames:
            stated = variables[name].__dict__
            if name == "XTIME" and start is not None and "since 2" not in stated.get("units", ""):
                stated["units"] = f"minutes since {start.astype('datetime64[s]')}"
            if " since " in stated.get("units", ""):
                return decode_times(
                    np.ma.filled(variables[name][...].astype(float), np.nan), stated
                ).ravel()
    return NO_TIMES


def _parse(texts: list[str]) -> np.ndarray:
    times = np.full(len(texts), "NaT", "datetime64[ns]")
    for at, text in enumerate(texts):
        try:
            times[at] = pd.Timestamp.fromisoformat(text.strip()[:19].replace("_", "T", 1)).as_unit(
                "ns"
            )
        except ValueError:
            continue
    return times
