"""Forecasts and observations for one chunk of starts at a time, kept while they are small."""

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from aeroviz.cases.case import Case
from aeroviz.cases.periods import Period
from aeroviz.forecasting.forecaster import Forecaster
from aeroviz.verification import days
from aeroviz.verification.layout import Layout

Place = Literal["sites", "grid"]

KEPT_BYTES = 600_000_000
# A chunk of every model together, on the largest grid among them.
_VALUES_A_CHUNK = 48_000_000
_LEAST_CHUNKS = 12
_FEW_STARTS = 8
_STARTS_PROBED = 5


class Source:
    """Arrays are (start, lead, place) on a layout's leads; a grid's cells are one flat axis."""

    def __init__(
        self,
        case: Case,
        forecasters: Sequence[Forecaster],
        starts: pd.DatetimeIndex,
        starts_a_chunk: int | None = None,
        period: Period | None = None,
        kept_bytes: int = KEPT_BYTES,
    ) -> None:
        self.case = case
        self.forecasters = {forecaster.card.name: forecaster for forecaster in forecasters}
        self.cards = {name: forecaster.card for name, forecaster in self.forecasters.items()}
        self.species = forecasters[0].card.species
        self.starts, self._period = starts, period
        self._starts_a_chunk = starts_a_chunk
        self._room = kept_bytes
        self._kept: dict[Hashable, np.ndarray] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._layouts: dict[bool, Layout] = {}
        self._reach: dict[tuple[str, Place], np.ndarray] = {}

    @cached_property
    def chunks(self) -> list[slice]:
        size = self._starts_a_chunk or self._fitting_chunk()
        count = len(self.starts)
        return [slice(first, min(first + size, count)) for first in range(0, count, size)]

    def _fitting_chunk(self) -> int:
        grids = [self.case.grid, *(card.grid for card in self.cards.values() if card.grid)]
        places = max(len(self.case.sites), *(math.prod(grid.shape) for grid in grids))
        arrays = 1 + sum(1 + len(card.quantiles) for card in self.cards.values())
        fitting = _VALUES_A_CHUNK // (places * len(self.case.leads) * arrays)
        return max(1, min(fitting, max(_FEW_STARTS, len(self.starts) // _LEAST_CHUNKS)))

    def layout(self, daily: bool) -> Layout:
        if daily not in self._layouts:
            self._layouts[daily] = Layout.of(self.case, self.cards, self.starts, self._runs, daily)
        return self._layouts[daily]

    @cached_property
    def _runs(self) -> dict[str, np.ndarray]:
        return {name: each.has_run(self.starts) for name, each in self.forecasters.items()}

    @cached_property
    def covered(self) -> np.ndarray:
        """The sites that reported for the recipe's `min_coverage` of the period."""
        least = self.case.recipe.observations.min_coverage
        if not least or self._period is None:
            return np.ones(len(self.case.sites), dtype=bool)
        record = self.case.hourly(self.species)
        reported = np.isfinite(record.to_numpy()[self._period.holds(record["time"].to_numpy())])
        return reported.sum(axis=0) >= least * reported.any(axis=1).sum()

    def reach(self, name: str, place: Place) -> np.ndarray:
        """The places for which a model has forecasts at all."""
        if (name, place) not in self._reach:
            self._reach[name, place] = self._find_reach(name, place)
        return self._reach[name, place]

    def _find_reach(self, name: str, place: Place) -> np.ndarray:
        card, case = self.cards[name], self.case
        lon, lat = case.grid.lonlat if place == "grid" else (case.sites["lon"], case.sites["lat"])
        if card.grid is not None:
            return card.grid.contains(lon, lat).ravel()
        runs = self.starts[self._runs[name]]
        if place == "sites" and card.kind in ("reference", "external") and len(runs):
            # Forecasts made elsewhere for a few stations do not say which; some runs show it.
            spread = np.unique(np.linspace(0, len(runs) - 1, _STARTS_PROBED).astype(int))
            found = np.isfinite(self.forecasters[name].at_sites(runs[spread])).any(axis=(0, 1))
            if found.any():
                return found
        return np.ones(np.size(lon), dtype=bool)

    def observed(self, chunk: slice, place: Place, daily: bool) -> np.ndarray:
        def make() -> np.ndarray:
            layout, on_grid = self.layout(daily), place == "grid"
            rows = (layout.days if daily else layout.valid)[chunk]
            times, back = np.unique(rows, return_inverse=True)
            if daily:
                values = days.observed_days(self.case, self.species, times, on_grid=on_grid)
            else:
                read = self.case.observed_grid if on_grid else self.case.observed
                values = read(self.species, times)
            return values.reshape(len(times), -1)[back.reshape(rows.shape)]

        return self._keep((None, chunk.start, place, daily), make)

    def forecast(self, name: str, chunk: slice, place: Place, daily: bool) -> np.ndarray:
        card = self.cards[name]

        def by_day() -> np.ndarray:
            members = days.day_members(self.case, card, self.starts[chunk])
            own_leads = np.isin(self.case.leads, card.leads)
            return days.day_means(self.forecast(name, chunk, place, False)[:, own_leads], members)

        def by_lead() -> np.ndarray:
            forecaster = self.forecasters[name]
            predict = forecaster.on_grid if place == "grid" else forecaster.at_sites
            return self._on_rows(name, chunk, predict, (self._places(place),))

        return self._keep((name, chunk.start, place, daily), by_day if daily else by_lead)

    def quantiles(self, name: str, chunk: slice, place: Place) -> np.ndarray:
        """(start, lead, quantile, place)."""
        forecaster = self.forecasters[name]
        move = forecaster.to_grid if place == "grid" else forecaster.to_sites
        shape = (len(forecaster.card.quantiles), self._places(place))
        return self._keep(
            (name, chunk.start, place, "quantiles"),
            lambda: self._on_rows(
                name, chunk, lambda starts: move(forecaster.predict_quantiles(starts)), shape
            ),
        )

    def _places(self, place: Place) -> int:
        return math.prod(self.case.grid.shape) if place == "grid" else len(self.case.sites)

    def _on_rows(
        self,
        name: str,
        chunk: slice,
        predict: Callable[[pd.DatetimeIndex], np.ndarray],
        shape: tuple[int, ...],
    ) -> np.ndarray:
        """Runs only the starts that can be scored, and leaves the other rows NaN."""
        wanted = self._runs[name][chunk] & self.layout(False).unseen[name][chunk].any(axis=1)
        own_leads = np.isin(self.case.leads, self.cards[name].leads)
        if not wanted.any():
            return np.full((len(wanted), len(own_leads), *shape), np.nan, dtype=np.float32)
        predicted = np.asarray(predict(self.starts[chunk][wanted]), dtype=np.float32)
        predicted = predicted.reshape(wanted.sum(), own_leads.sum(), *shape)
        if wanted.all() and own_leads.all():
            return np.ascontiguousarray(predicted)
        values = np.full((len(wanted), len(own_leads), *shape), np.nan, dtype=np.float32)
        values[np.ix_(wanted, own_leads)] = predicted
        return values

    def _keep(self, key: tuple[Hashable, ...], make: Callable[[], np.ndarray]) -> np.ndarray:
        # Passes run in order, so keeping the first chunks beats keeping the most recent ones.
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._kept:
                return self._kept[key]
            values = make()
            # Grids may fill only half of the room: re-slicing stations is what must stay quick.
            spare = KEPT_BYTES // 2 if key[2] == "grid" else 0
            if values.nbytes + spare <= self._room:
                self._room -= values.nbytes
                self._kept[key] = values
            return values
