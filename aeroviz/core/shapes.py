"""The two shapes that every reader returns: fields on a grid, and rows at stations.

Times are UTC without a zone. Variables carry the names and units of `core.variables`.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from aeroviz.core.grid import Grid

Stamp = Literal["start", "end"]


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave unsaid, from `case.toml` or the command line."""

    timezone: str | None = None
    stamp: Stamp | None = None
    interval: str | None = None
    units: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    variable: str | None = None  # the file's own name for PM2.5, where it is an unusual one
    station: str | None = None  # for a file of one station that does not name it


@dataclass(kw_only=True, eq=False)
class Contents:
    format: str
    # The span that each value is a mean over; None for instants.
    interval: pd.Timedelta | None = None
    stamp: Stamp = "end"
    simulated: bool = False
    credit: str = ""
    notes: list[str] = field(default_factory=list)
    # Why a variable that one might expect is not offered, such as "pm25": "it is an index".
    refusals: dict[str, str] = field(default_factory=dict)


@dataclass(kw_only=True, eq=False)
class Gridded(Contents):
    """Frames on one grid. A file of several runs lists every (start, time) as a frame."""

    grid: Grid | None  # None when the file cannot be placed; `notes` then says why
    times: np.ndarray  # (frame,) datetime64[ns]; empty for a file of static fields
    starts: np.ndarray | None = None  # (frame,) the start of each frame's run
    # float32 with the southern row first: (frame, y, x), or (y, x) where time plays no part.
    fields: dict[str, np.ndarray]
    nest: str = ""  # frames of different nests are never joined


@dataclass(kw_only=True, eq=False)
class Stations(Contents):
    """Rows as the file stamps them: duplicates and faults stay for the case to count."""

    # Columns: time, station (str or categorical), start (forecasts only), then float32 variables.
    # Empty for a station list.
    rows: pd.DataFrame
    # Indexed by station. Columns, each optional: lat, lon, name, name_en, city, city_en,
    # background (bool), then any others that the file has.
    sites: pd.DataFrame
    # Values that the file's own flags reject, by reason.
    flagged: dict[str, int] = field(default_factory=dict)
