"""Cities: each one's series, and the table of their scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from aeroviz.cases.case import Case
from aeroviz.verification.comparison import Comparison, NoPairs
from aeroviz.verification.pairs import Pairs
from aeroviz.verification.probability import BAND, quantile_at
from aeroviz.verification.score_table import NO_PAIRS, score_table, sliced
from aeroviz.verification.scores import DEFAULT
from aeroviz.verification.selection import ALL, Selection, city_keys, known_cities
from aeroviz.verification.slices import city_members
from aeroviz.verification.tables import PERSISTENCE


def city_names(case: Case) -> list[str]:
    """The recipe's `cities` that have stations, else all, as values of `sites.city`."""
    scored, known = city_members(case)[0].tolist(), known_cities(case)
    listed = dict.fromkeys(known.get(name.casefold()) for name in case.recipe.cities)
    chosen = [city for city in listed if city is not None and city in scored]
    return chosen or sorted(scored, key=city_labels(case).__getitem__)


def city_labels(case: Case) -> dict[str, str]:
    return dict(zip(case.sites["city"].tolist(), case.sites["city_en"].tolist(), strict=True))


def transport_model(comparison: Comparison, selection: Selection) -> str:
    """The first of the case's references that is in the table, else persistence."""
    models = comparison.models(selection, "city")
    return next((name for name in models if name in comparison.case.recipe.references), PERSISTENCE)


def city_table(
    comparison: Comparison, selection: Selection = ALL, reference: str | None = None
) -> pd.DataFrame:
    """Scores of each city's mean, with its gain over the transport model, or else persistence."""
    cities = city_keys(comparison.case, selection.cities) or city_names(comparison.case)
    reference = reference or transport_model(comparison, selection)
    table = score_table(comparison, selection, "city", (*DEFAULT, "gain"), baseline=reference)
    if table["city"].isin(cities).any():
        table = table[table["city"].isin(cities)]
    place = {city: position for position, city in enumerate(cities)}
    order = np.lexsort((table["city"].map(place), pd.factorize(table["model"])[0]))
    return table.iloc[order].reset_index(drop=True)


def city_series(comparison: Comparison, city: str, selection: Selection = ALL) -> xr.Dataset:
    """A city's observed mean and forecasts by time (UTC), each from the newest selected run.

    Models with quantiles add `low` and `high`: the mean of the stations' 80% bands.
    """
    selection = replace(selection, cities=(city,), pollution_class=None)
    query, _ = sliced(comparison, selection, "city")
    table = query.table
    levels = {name: comparison.cards[name].quantiles for name in table.models}

    def series(pairs: Pairs) -> list[tuple[slice, np.ndarray, np.ndarray]]:
        observed = pairs.observed[table.anchor][..., 0]
        values = np.full((3, len(levels), *observed.shape), np.nan, dtype=np.float32)
        for model, name in enumerate(table.models):
            values[0, model] = pairs.forecasts[name][..., 0]
            if name in pairs.quantiles:
                for side, level in enumerate(BAND, start=1):
                    values[side, model] = quantile_at(
                        pairs.quantiles[name][..., 0], levels[name], level
                    )
        return [(pairs.chunk, observed, values)]

    layout = table.layout
    observed = np.full(layout.valid.shape, np.nan, dtype=np.float32)
    values = np.full((3, len(levels), *observed.shape), np.nan, dtype=np.float32)
    for chunk, seen, forecast in comparison.add_up(replace(query, with_quantiles=True), series)[0]:
        observed[chunk], values[:, :, chunk] = seen, forecast
    if np.isnan(observed).all():
        raise NoPairs(NO_PAIRS)
    # Times without a pair stay in the series as gaps, so that no line is drawn across them.
    start, lead = np.nonzero(table.selected & comparison.starts_done()[:, None])
    order = np.lexsort((-start, np.isnan(observed[start, lead]), layout.valid[start, lead]))
    times, newest = np.unique(layout.valid[start, lead][order], return_index=True)
    start, lead = start[order][newest], lead[order][newest]
    names = ("forecast", "low", "high") if np.isfinite(values[1]).any() else ("forecast",)
    return xr.Dataset(
        {"observed": ("time", observed[start, lead])}
        | {name: (("model", "time"), values[at][:, start, lead]) for at, name in enumerate(names)},
        {"time": times, "model": list(table.models), "lead": ("time", layout.leads[lead])},
        {"city": city, "daily": layout.daily, "simulated": comparison.simulated},
    )
