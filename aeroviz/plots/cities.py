"""Cities: each one's series, the table of their scores, and the same as bars."""

from collections.abc import Mapping, Sequence
from functools import partial

import holoviews as hv
import numpy as np
import pandas as pd

from aeroviz.cases.case import Case
from aeroviz.plots import theme
from aeroviz.plots.basemap import site_labels
from aeroviz.plots.figure import Figure
from aeroviz.plots.scene import Scene
from aeroviz.plots.scores import is_best, score_cells, score_title, units_note
from aeroviz.plots.series import OBSERVED, banded, refill_series, series_element
from aeroviz.verification import cities
from aeroviz.verification.comparison import Comparison
from aeroviz.verification.scores import SCORES
from aeroviz.verification.tables import lead_span

TABLE_SCORES = ("rmse", "bias", "r2")
_BAR_SPAN = 0.8


def city_titles(case: Case) -> dict[str, str]:
    """English and local names together, by the case's own name for each city."""
    return dict(zip(case.sites["city"].tolist(), site_labels(case.sites, "city"), strict=True))


def city_series_figure(
    scene: Scene, comparison: Comparison, city: str, *, zooms: bool = True
) -> Figure:
    series = cities.city_series(comparison, city, scene.selection)
    models = [str(name) for name in series["model"].to_numpy()]
    paired = series["lead"].to_numpy()[np.isfinite(series["observed"].to_numpy())]
    leads, uses = np.unique(paired, return_counts=True)
    leads = leads[uses >= uses.max() / 4]  # The last run's tail is no part of the rule.
    span = lead_span(tuple(sorted(map(int, leads))), series.attrs["daily"])
    ink = scene.shade.ink
    return Figure(
        title=f"{city_titles(scene.case)[city]}: {scene.species_label}",
        draw=partial(
            series_element,
            series,
            scene.colours,
            scene.case.timezone,
            scene.species_label,
            zooms=zooms,
        ),
        look=(
            comparison.source,
            models,
            banded(series),
            series["time"].to_numpy().tobytes(),
            zooms,
        ),
        refill=partial(refill_series, series, scene.case.timezone),
        data=series,
        labels=scene.labels_with(models),
        key={OBSERVED: ink} | scene.key(models),
        caption=f"At each time, the newest run in the chosen leads (mostly {span})."
        + (" Bands: 80% intervals." if "low" in series else ""),
    )


def city_table_figure(
    scene: Scene, table: pd.DataFrame, scores: Sequence[str] = TABLE_SCORES
) -> Figure:
    """`table` is `verification.cities.city_table`'s."""
    order, models = table["city"].unique(), table["model"].unique()
    best = {score: is_best(table, score, within="city") for score in scores}
    marked = table[["model", "city"]].assign(**best)

    def wide(rows: pd.DataFrame, part: pd.DataFrame, absent: object) -> pd.DataFrame:
        blocks = {
            name: part[rows["model"] == name]
            .set_axis(rows["city"][rows["model"] == name])
            .reindex(order, fill_value=absent)
            for name in models
        }
        return pd.concat(blocks, axis=1)

    cells = wide(table, score_cells(table, scores), "–")
    cells.index = pd.Index(cells.index.map(city_titles(scene.case)), name="City")
    return Figure(
        title="Scores of each city's mean",
        data=table.assign(city_en=table["city"].map(cities.city_labels(scene.case))),
        cells=cells,
        strong=wide(table, marked[list(scores)], False),
        labels=scene.labels_with(models),
        key=scene.key(models),
        caption=f"{units_note(scores)} Bold: the best in its row, unless that is a hindcast.",
    )


def city_bars_element(
    table: pd.DataFrame, score: str, colours: Mapping[str, str], names: Mapping[str, str]
) -> hv.Overlay:
    """A group of bars for each city, at x = 0, 1, 2… in the table's order."""
    order = pd.Index(table["city"].unique())
    models = table["model"].unique()
    width, bars = _BAR_SPAN / len(models), []
    tooltip = [("City", "@city"), ("Model", "@model"), (score_title(score), "@value{0.00}")]
    for place, name in enumerate(models):
        rows = table[(table["model"] == name) & table[score].notna()]
        left = order.get_indexer(rows["city"]) - _BAR_SPAN / 2 + place * width
        values = rows[score].to_numpy()
        corners = (left, np.minimum(values, 0), left + 0.9 * width, np.maximum(values, 0))
        facts = (values, rows["city"].map(names).to_numpy(object), rows["model"].to_numpy(object))
        boxes = hv.Rectangles(
            (*corners, *facts), vdims=["value", "city", "model"], label=theme.no_mathematics(name)
        )
        bars.append(theme.style(boxes, color=colours[name], line_width=0, hover=tooltip))
    ticks = [(place, theme.no_mathematics(names[city])) for place, city in enumerate(order)]
    return theme.chart(
        bars,
        xlabel="",
        ylabel=score_title(score),
        xticks=ticks[:: len(ticks) // 45 + 1],
        xrotation=35 if len(ticks) <= 24 else 90,
        xlim=(-0.6, len(order) - 0.4),
        ylim=(0, None) if not (table[score] < 0).any() else (None, None),
        bokeh={"min_height": 150, "gridstyle": {"xgrid_line_color": None}},
        matplotlib={"aspect": 2.8},
    )


def city_bars_figure(scene: Scene, table: pd.DataFrame, score: str = "rmse") -> Figure:
    title = f"{SCORES[score].label} by city"
    if score == "gain":
        baseline = table["baseline"].iloc[0]
        title = f"Gain in RMSE over {baseline}"
        others = table[table["model"] != baseline]
        table = others if len(others) else table
    models = table["model"].unique()
    return Figure(
        title=title,
        draw=partial(
            city_bars_element, table, score, scene.colours, cities.city_labels(scene.case)
        ),
        look=object(),  # The same figure shown again is left as it is.
        data=table[["model", "city", "n", score, "hindcast", "simulated"]],
        labels=scene.labels_with(models),
        key=scene.key(models),
    )
