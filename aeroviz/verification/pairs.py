"""Forecasts beside observations for one chunk of starts, on the common sample."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from aeroviz.verification.selection import ClassBy, in_class
from aeroviz.verification.source import Source
from aeroviz.verification.tables import Table


@dataclass(frozen=True, eq=False)
class Pairs:
    """Arrays are (start, lead, place). A pair counts where the model's `observed` is not NaN.

    The models share one `observed`, except at a lead that one of them lacks, or in a class
    of their own forecasts.
    """

    chunk: slice  # of the layout's starts
    forecasts: dict[str, np.ndarray]
    observed: dict[str, np.ndarray]
    weights: np.ndarray | None = None  # of each place; None for equal ones
    # The observations and forecasts before any was left out or averaged.
    unmatched: tuple[np.ndarray, dict[str, np.ndarray]] | None = None
    quantiles: dict[str, np.ndarray] = field(default_factory=dict)  # (start, lead, level, place)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((self.forecasts[name], self.observed[name]) for name in self.forecasts)

    def any_observed(self) -> np.ndarray:
        """The observations that count for at least one model."""
        return reduce(np.fmax, {id(values): values for values in self.observed.values()}.values())

    def weights_of(self, counted: np.ndarray) -> np.ndarray:
        """The weight of each pair that a mask picks."""
        weights = 1.0 if self.weights is None else self.weights
        return np.broadcast_to(weights, counted.shape)[counted]

    def in_class(self, name: str, by: ClassBy) -> "Pairs":
        made: dict[int, np.ndarray] = {}
        observed = {}
        for model, values in self.observed.items():
            key = id(values) if by == "observed" else len(made)
            if key not in made:
                deciding = values if by == "observed" else self.forecasts[model]
                made[key] = np.where(in_class(deciding, name), values, np.nan)
            observed[model] = made[key]
        return replace(self, observed=observed)


@dataclass(frozen=True, eq=False)
class Query:
    """All that is needed to make a table's pairs, here or on another machine."""

    table: Table
    weights: np.ndarray | None = None
    # (site, city), true where a station counts towards a city: the places are then the cities.
    cities: np.ndarray | None = None
    with_quantiles: bool = False
    narrow: Callable[[Pairs], Pairs] | None = None  # a filter that no selection expresses

    def pairs(self, source: Source, chunk: slice) -> Pairs:
        table, daily = self.table, self.table.layout.daily
        forecasts = {m: source.forecast(m, chunk, table.place, daily) for m in table.models}
        reported = source.observed(chunk, table.place, daily)
        unmatched = (reported, forecasts)
        common = _match(reported, forecasts, table)
        common[~table.rows[chunk]] = np.nan
        quantiles = {
            name: source.quantiles(name, chunk, table.place)
            for name in table.models
            if self.with_quantiles and source.cards[name].quantiles and not daily
        }
        if self.cities is not None:
            average = CityMean(np.isfinite(common), self.cities)
            forecasts = {name: average(values) for name, values in forecasts.items()}
            quantiles = {
                name: np.stack([average(level) for level in np.moveaxis(values, 2, 0)], axis=2)
                for name, values in quantiles.items()
            }
            common = average(common)
        observed = {
            name: np.where(lacking[:, None], np.nan, common) if lacking.any() else common
            for name, lacking in table.lacks.items()
        }
        pairs = Pairs(chunk, forecasts, observed, self.weights, unmatched, quantiles)
        if self.narrow:
            pairs = self.narrow(pairs)
        chosen = table.selection.pollution_class
        return pairs.in_class(chosen, table.selection.class_by) if chosen else pairs


def _match(observed: np.ndarray, forecasts: dict[str, np.ndarray], table: Table) -> np.ndarray:
    """The observations at the table's places, NaN wherever a forecast that is due is missing."""
    common = np.zeros(observed.shape, dtype=np.float32)
    nothing = np.where(table.places, np.float32(0), np.float32("nan"))
    with np.errstate(invalid="ignore", over="ignore"):
        for name, forecast in forecasts.items():
            lacking = table.lacks[name]
            np.add(common, forecast, out=common, where=~lacking[:, None] if lacking.any() else True)
        common *= nothing  # NaN and infinity become NaN, and all else 0
        common += observed
    return common


class CityMean:
    """The mean over exactly the stations of each city that are in the sample at that time."""

    def __init__(self, present: np.ndarray, cities: np.ndarray) -> None:
        city, self.sites = np.nonzero(cities.T)
        self.firsts = np.flatnonzero(np.diff(city, prepend=-1))
        self.present = np.take(present, self.sites, axis=-1)
        count = self._by_city(self.present)
        self.count = np.where(count > 0, count, np.nan)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.where(self.present, np.take(values, self.sites, axis=-1), 0)
        return (self._by_city(values) / self.count).astype(np.float32)

    def _by_city(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.firsts, axis=-1, dtype=np.float64)
