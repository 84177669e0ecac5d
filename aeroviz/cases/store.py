"""The cache of what each file holds, one piece a file, so that a new file costs only itself."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from aeroviz.cases.ranges import screen_field
from aeroviz.core.errors import UnreadableFileError
from aeroviz.core.files import atomic, cache_folder, digest, file_stamp
from aeroviz.core.grid import Grid
from aeroviz.core.shapes import Contents, Gridded, ReadOptions, Stations


def save_arrays(file: Path, arrays: dict[str, np.ndarray], facts: dict[str, Any]) -> None:
    with atomic(file) as scratch:
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        try:
            save_file(contiguous, scratch, metadata={"facts": json.dumps(facts)})
        except SafetensorError as error:
            raise OSError(f"cannot write to the cache in {file.parent}: {error}") from error


def load_facts(file: Path) -> dict[str, Any] | None:
    """What `save_arrays` stored beside the arrays, or None if the file is gone or damaged."""
    try:
        with safe_open(file, "numpy") as stored:
            return json.loads(stored.metadata()["facts"])
    except (OSError, SafetensorError):
        return None


def load_array(file: Path, name: str, rows: slice | None = None) -> np.ndarray:
    with safe_open(file, "numpy") as stored:
        return stored.get_tensor(name) if rows is None else stored.get_slice(name)[rows]


def table_to_json(table: pd.DataFrame) -> str:
    return table.to_json(orient="split", double_precision=12)


def table_from_json(text: str) -> pd.DataFrame:
    # Unlike `pd.read_json`, this leaves a station code such as 001 as text.
    return pd.DataFrame(**json.loads(text))


@dataclass(kw_only=True, eq=False)
class Piece(Contents):
    """One source file in the store. Its arrays are read only when asked for."""

    path: Path
    options: ReadOptions
    wanted: tuple[str, ...]
    key: str
    gridded: bool
    variables: tuple[str, ...]
    dropped: dict[str, int]
    static: tuple[str, ...] = ()
    grid: Grid | None = None
    nest: str = ""
    times: np.ndarray
    starts: np.ndarray | None = None
    sites_json: str = ""

    def read(self, variable: str, frames: np.ndarray | None = None) -> np.ndarray:
        """A gridded variable: all of it, or the frames at these positions."""
        if frames is None or variable in self.static:
            return self._array(variable)
        first, last = int(frames.min()), int(frames.max())
        return self._array(variable, slice(first, last + 1))[frames - first]

    def columns(self, *names: str) -> list[np.ndarray]:
        """Columns of a station file. `station` holds positions in `sites`; times are integers."""
        return [self._array(name) for name in names]

    @property
    def sites(self) -> pd.DataFrame:
        return table_from_json(self.sites_json)

    def _array(self, name: str, rows: slice | None = None) -> np.ndarray:
        if not _file(self.key).exists():
            # The cache may be cleared under a running app.
            _convert(self.path, self.options, self.wanted, self.key)
        return load_array(_file(self.key), name, rows)


def piece_key(path: Path, options: ReadOptions, wanted: Collection[str]) -> str:
    return digest(file_stamp(path), options, sorted(wanted))


def piece_of(path: Path, options: ReadOptions, wanted: Collection[str]) -> Piece:
    key = piece_key(path, options, wanted)
    facts = load_facts(_file(key)) or _convert(path, options, wanted, key)
    grid, starts, interval = facts["grid"], facts["starts"], facts["interval"]
    facts.update(
        variables=tuple(facts["variables"]),
        static=tuple(facts["static"]),
        grid=_shared_grid(grid) if grid else None,
        times=np.array(facts["times"], dtype=np.int64).view("datetime64[ns]"),
        starts=np.array(starts, dtype=np.int64).view("datetime64[ns]") if starts else None,
        interval=pd.Timedelta(interval) if interval else None,
    )
    return Piece(path=path, options=options, wanted=tuple(wanted), key=key, **facts)


def _file(key: str) -> Path:
    return cache_folder() / "files" / f"{key}.safetensors"


@lru_cache(maxsize=64)
def _shared_grid(text: str) -> Grid:
    return Grid.from_dict(json.loads(text))


def _convert(path: Path, options: ReadOptions, wanted: Collection[str], key: str) -> dict[str, Any]:
    from aeroviz.readers.recognise import read  # A warm case never loads the readers.

    contents = read(path, options, wanted)
    if piece_key(path, options, wanted) != key:
        raise UnreadableFileError(f"{path}: it changed while it was being read")
    arrays, facts = _grid(contents) if isinstance(contents, Gridded) else _stations(contents)
    common = asdict(Contents(**{f.name: getattr(contents, f.name) for f in fields(Contents)}))
    common["interval"] = None if contents.interval is None else contents.interval.value
    facts = {"grid": None, "times": [], "starts": None, "static": []} | common | facts
    save_arrays(_file(key), arrays, facts)
    return facts


def _nanoseconds(times: Any) -> np.ndarray:
    return np.asarray(times, dtype="datetime64[ns]").view(np.int64)


def _grid(contents: Gridded) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    arrays, dropped = {}, {}
    for name, values in contents.fields.items():
        arrays[name], reasons = screen_field(name, values)
        dropped.update(reasons)
    return arrays, {
        "gridded": True,
        "variables": list(arrays),
        "static": [name for name, values in arrays.items() if values.ndim == 2],
        "dropped": dropped,
        "grid": json.dumps(contents.grid.to_dict()) if contents.grid else None,
        "nest": contents.nest,
        "times": _nanoseconds(contents.times).tolist(),
        "starts": None if contents.starts is None else _nanoseconds(contents.starts).tolist(),
    }


def _among_sites(stations: pd.Series, sites: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The sites, with any that only the rows name, and each row's position among them."""
    coded = stations.array
    if isinstance(coded, pd.Categorical) and coded.categories.equals(sites.index):
        return sites, coded.codes.astype(np.int32)
    codes, names = pd.factorize(stations)
    names = pd.Index(np.asarray(names), dtype=str)
    sites = sites.reindex(sites.index.union(names, sort=False))
    return sites, sites.index.get_indexer(names).astype(np.int32)[codes]


def _stations(contents: Stations) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    rows, sites = contents.rows, contents.sites.set_axis(contents.sites.index.astype(str))
    if not sites.index.is_unique:
        sites = sites[~sites.index.duplicated(keep="last")]
    arrays = {}
    if len(rows):
        sites, arrays["station"] = _among_sites(rows["station"], sites)
        arrays["time"] = _nanoseconds(rows["time"])
        arrays["start"] = _nanoseconds(rows.get("start", []))
    variables = [name for name in rows if name not in ("time", "station", "start") and len(rows)]
    arrays |= {name: rows[name].to_numpy(np.float32) for name in variables}
    return arrays, {
        "gridded": False,
        "variables": variables,
        "dropped": {reason: int(count) for reason, count in contents.flagged.items()},
        "sites_json": table_to_json(sites),
    }
