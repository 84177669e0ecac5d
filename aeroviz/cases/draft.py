"""A new case as it follows from a user's files, before anything is written."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from aeroviz.cases.findings import Finding, contradict, joined, survey_files
from aeroviz.cases.patterns import expand
from aeroviz.cases.recipe import MOST_CELLS_A_SIDE
from aeroviz.cases.roles import Roles, cast_grids, cast_observations, covered
from aeroviz.cases.sites import place
from aeroviz.cases.sources import Quality
from aeroviz.core.errors import AeroVizError
from aeroviz.core.folders import Folders
from aeroviz.core.grid import LONLAT, Grid
from aeroviz.core.shapes import ReadOptions
from aeroviz.core.variables import SPECIES
from aeroviz.readers.tables.places import EMBASSY_ZONES
from aeroviz.readers.tables.times import parse_interval
from aeroviz.readers.tables.words import key

Files = str | Path | Iterable[str | Path]

_WORLD = Grid.from_bounds(south=-90, north=90, west=-180, east=180, shape=(2, 2))
_NETWORK_ZONES = {"cnemc": "Asia/Shanghai", "taiwan-moenv": "Asia/Taipei", "cpcb": "Asia/Kolkata"}
_NETWORK_INDICES = {
    "cnemc": "china",
    "knowair-v2": "china",
    "taiwan-moenv": "taiwan",
    "cpcb": "india",
    "airnow": "us",
    "aqs": "us",
    "eea": "europe",
}
_REGIONAL_MODELS = ("wrfout", "geo_em", "cmaq")
_USUAL_STEP, _USUAL_HORIZON = 3, 72
_LONGEST_FORECAST = 10 * 24
_CELLS_ALONG_THE_LONGER_SIDE = 80
_LEAST_MARGIN_DEGREES = 0.25
_MOST_TABLES_COMPARED = 12


@dataclass(frozen=True)
class Draft:
    """What was found and what was chosen. `draft_text.recipe_text` makes the recipe of it."""

    roles: Roles
    sites: pd.DataFrame  # the stations that have a position, inside the grid or not
    grid: Grid
    grid_like: Path | None  # None for a grid drawn around the stations
    timezone: str
    step: int
    horizon: int
    index: str | None
    globs: tuple[str, ...]  # as the user typed them
    notes: list[str]  # what to check

    @property
    def sources(self) -> dict[str, Finding]:
        """Each source by its label, for a map of grids and a timeline of spans."""
        observations = {"observations": joined(self.roles.observations)}
        return observations | self.roles.drivers | self.roles.references


def draft_case(
    files: Files,
    references: Mapping[str, Files] | None = None,
    options: ReadOptions | None = None,
    species: str = "pm25",
    within: Folders | None = None,
    regions: Iterable[Grid] = (),
) -> Draft:
    """Look at files, globs and folders. Raises if no case can be made of them, saying why.

    `regions` are the grids of trained models, one of which the case takes if it suits the stations.
    """
    if species not in SPECIES:
        raise AeroVizError(f"'{species}' is not one of {', '.join(SPECIES)}")
    options, notes, named, claimed = options or ReadOptions(), list[str](), {}, set[Path]()
    if options.interval:
        parse_interval(options.interval)  # Only files that need it would check it.
    typed = _listed(files)
    for name, given in (references or {}).items():
        named[name] = _survey(_listed(given), set(), options, notes, within)
        claimed |= {file for finding in named[name] for file in finding.files}
        typed += _listed(given)
    findings = _survey(_listed(files), claimed, options, notes, within)
    roles = cast_observations(findings, species, notes)
    _refuse_rival_truths(roles.observations, species)
    truth = joined(roles.observations)
    sites = _placed_sites(truth, roles.station_lists, notes)
    cast_grids(roles, findings, named, sites, notes)
    grid, like = _choose_grid(truth, roles, sites)
    if like is None:
        grid = next((region for region in regions if _suits(region, grid, sites)), grid)
    if outside := int((~grid.contains(sites["lon"], sites["lat"])).sum()):
        notes.append(
            f"{outside:,} of {len(sites):,} stations lie outside the grid and are left out."
        )
    _check_references(truth, roles, sites, notes)
    if truth.gridded and _spacing(truth) > 24:
        notes.append("The analysis has frames more than a day apart, too few to verify forecasts.")
    step, horizon = _choose_leads(truth, list(roles.references.values()))
    sparse = not (truth.daily or roles.references) and _spacing(truth) % step == 0
    if sparse and truth.span and (hour := truth.span[0].hour % step):
        notes.append(
            "No observation falls on the steps from 00 and 12 UTC: set "
            f"start_hours = [{hour}, {(hour + 12) % 24}]."
        )
    timezone = options.timezone or _choose_zone(truth, notes)
    index = _NETWORK_INDICES.get(truth.format)
    draft = Draft(roles, sites, grid, like, timezone, step, horizon, index, tuple(typed), notes)
    for label, source in draft.sources.items():
        notes += [f"{label}: {note}" for note in source.notes]
    return draft


def _listed(files: Files) -> list[str]:
    return [str(files)] if isinstance(files, str | Path) else list(map(str, files))


def _survey(
    names: list[str],
    besides: set[Path],
    options: ReadOptions,
    notes: list[str],
    within: Folders | None,
) -> list[Finding]:
    expanded = {name: expand(name, within) for name in names}
    files = {file for found in expanded.values() for file in found} - besides
    if not files:
        raise AeroVizError("name the files of the observations: a station table, or an analysis")
    one_by_one = {found[0] for name, found in expanded.items() if Path(name).is_file()}
    findings = survey_files(files, one_by_one, options, notes)
    if not findings:
        raise AeroVizError(f"{', '.join(names)}: nothing there is data. {notes[-1]}")
    return findings


def _refuse_rival_truths(observations: list[Finding], species: str) -> None:
    """A model's table without start times looks like observations, and would overwrite them."""
    plain = [finding for finding in observations if finding.format == "table"]
    for one, other in combinations(plain[:_MOST_TABLES_COMPARED], 2):
        if contradict(one, other, species):
            raise AeroVizError(
                f"{one.files[0]} and {other.files[0]} give different values for the same stations "
                "and times. Leave one out or, if it is a model's, give it as --reference NAME=FILES"
            )


def _placed_sites(truth: Finding, lists: list[Finding], notes: list[str]) -> pd.DataFrame:
    if truth.gridded:
        return pd.DataFrame({"lat": [], "lon": []})
    listed = (
        pd.concat([f.sites for f in lists]).groupby(level=0).last() if lists else pd.DataFrame()
    )
    quality = Quality()
    try:
        sites = place(truth.sites, listed, _WORLD, quality)
    except AeroVizError as error:
        example = truth.sites.index[0]
        raise AeroVizError(
            f"{truth.files[0]}: its stations, such as '{example}', have no position. Add a file "
            "that lists them, with the columns station, lat and lon"
        ) from error
    notes += quality.notes
    return sites


def _choose_grid(truth: Finding, roles: Roles, sites: pd.DataFrame) -> tuple[Grid, Path | None]:
    """An analysis's grid, a regional model's own, or one drawn around the stations."""
    if truth.grid:
        return truth.grid, truth.files[0]
    sources = [*roles.references.values(), *roles.drivers.values()]
    for source in sources:
        fits = (
            source.grid
            and 1 < min(source.grid.shape) <= max(source.grid.shape) <= MOST_CELLS_A_SIDE
        )
        if source.grid and fits and source.format in _REGIONAL_MODELS and covered(source, sites):
            # Geography outlives the runs, which get purged.
            terrain = roles.drivers.get("terrain")
            lasting = terrain if terrain and terrain.grid == source.grid else source
            return source.grid, lasting.files[0]
    for source in sources:
        if source.grid and covered(source, sites):
            return _grid_around(sites[source.grid.contains(sites["lon"], sites["lat"])]), None
    return _grid_around(sites), None


def _suits(region: Grid, drawn: Grid, sites: pd.DataFrame) -> bool:
    """Whether a model's grid loses no station and is mostly filled by them."""
    kept, wanted = (grid.contains(sites["lon"], sites["lat"]) for grid in (region, drawn))
    filled = drawn.contains(*region.lonlat).mean()
    return region.crs == LONLAT and bool(kept[wanted].all() and filled > 0.5)


def _grid_around(sites: pd.DataFrame) -> Grid:
    lat, lon = sites["lat"].to_numpy(), sites["lon"].to_numpy()
    if np.ptp(lon % 360) < np.ptp(lon) - 1:  # The stations straddle the date line.
        lon = lon % 360
    margin = max(_LEAST_MARGIN_DEGREES, 0.05 * max(np.ptp(lat), np.ptp(lon)))
    south, west = (math.floor((axis.min() - margin) * 10) / 10 for axis in (lat, lon))
    north, east = (math.ceil((axis.max() + margin) * 10) / 10 for axis in (lat, lon))
    south, north, east = max(south, -90), min(north, 90), min(east, west + 360, 360)
    sides = np.array([north - south, (east - west) * math.cos(math.radians((south + north) / 2))])
    rows, columns = np.maximum(np.round(sides / sides.max() * _CELLS_ALONG_THE_LONGER_SIDE), 8)
    return Grid.from_bounds(
        south=south, north=north, west=west, east=east, shape=(int(rows), int(columns))
    )


def _check_references(truth: Finding, roles: Roles, sites: pd.DataFrame, notes: list[str]) -> None:
    for name, source in roles.references.items():
        if source.grid and len(sites) and not covered(source, sites):
            west, south, east, north = source.grid.bounds
            raise AeroVizError(
                f"{source.files[0]}: no station lies inside its grid "
                f"({south:.1f} to {north:.1f} N, {west:.1f} to {east:.1f} E); '{sites.index[0]}' "
                f"is at {sites['lat'].iloc[0]:.1f} N, {sites['lon'].iloc[0]:.1f} E"
            )
        if _is_simulation(source):
            notes.append(
                f"{name} is one long run, so it is verified as a simulation, the same at every "
                "lead. If it is a forecast, set continuous = false for it and lengthen `horizon`."
            )
        elif _is_lone_run(source):
            notes.append(
                f"{name} is one run, so it is verified as one forecast. If it is a simulation of "
                "the past, set continuous = true for it."
            )
        if not source.gridded and not source.daily and source.options.stamp == "start":
            notes.append(
                f'stamp = "start" is set for the observations only: set it for {name} too if its '
                "times also begin their hours."
            )
        if (ours := truth.span) and (its := source.span) and (its[0] > ours[1] or its[1] < ours[0]):
            notes.append(
                f"{name} ({its[0]:%Y-%m-%d} to {its[1]:%Y-%m-%d}) seems to share no time with the "
                f"observations ({ours[0]:%Y-%m-%d} to {ours[1]:%Y-%m-%d})."
            )


def _is_lone_run(source: Finding) -> bool:
    return source.format in _REGIONAL_MODELS and source.frames["start"].nunique() == 1


def _is_simulation(source: Finding) -> bool:
    """A regional model's only run, when it is too long to be a forecast."""
    return _is_lone_run(source) and source.leads.max(initial=0) > 2 * _USUAL_HORIZON


def _choose_leads(truth: Finding, references: list[Finding]) -> tuple[int, int]:
    """The step and the horizon, in hours."""
    reaches = [
        int(source.leads[-1]) + 24 * source.daily
        for source in references
        if source.leads.size
        and 1 <= source.leads[-1] <= _LONGEST_FORECAST
        and not _is_simulation(source)
    ]
    horizon = max(reaches, default=_USUAL_HORIZON)
    spacing = min(
        (_spacing(f) for f in references if not f.daily), default=24 if truth.daily else 1
    )
    if truth.gridded and not truth.daily:
        spacing = math.lcm(spacing, _spacing(truth))
    # Hourly output is verified three-hourly, as the networks forecast, unless the runs are short.
    step = min(_USUAL_STEP if spacing == 1 and horizon >= 24 else spacing, 24)
    if any(f.leads.size and not f.daily and (np.floor(f.leads) % step).all() for f in references):
        step = 1  # Frames such as +1, +4 and +7 h meet no longer step.
    if horizon > 48 and horizon % 24 < 6:
        horizon -= horizon % 24
    return step, max(horizon // step, 1) * step


def _spacing(source: Finding) -> int:
    """Whole hours between a source's frames."""
    hours = source.leads
    if not hours.size:
        hours = np.unique(
            (source.frames["time"] - source.frames["time"].min()) / pd.Timedelta(hours=1)
        )
    whole = hours[hours == np.round(hours)].astype(int)
    return int(np.gcd.reduce(np.diff(whole) if len(whole) > 1 else whole)) or 1


def _choose_zone(truth: Finding, notes: list[str]) -> str:
    if truth.format in _NETWORK_ZONES:
        return _NETWORK_ZONES[truth.format]
    if truth.format == "us-embassy" and (zone := EMBASSY_ZONES.get(key(truth.sites.index[0]))):
        return zone
    zone = "UTC"
    if truth.daily and truth.span and not truth.gridded:
        # Days begin at local midnight. These zones' signs are the reverse of their offsets'.
        behind = (truth.span[0].hour + 12) % 24 - 12
        zone = f"Etc/GMT{behind:+d}" if behind else zone
    notes.append(
        f"The files name no local time zone, so days, periods and the screen are in {zone}. "
        "Set `timezone` to the region's own, such as Asia/Shanghai."
    )
    return zone
