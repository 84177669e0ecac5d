"""A period at a glance: its observed regional mean, with the episodes shaded."""

from functools import partial

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from aeroviz.cases.periods import to_local
from aeroviz.core.variables import CONCENTRATION_UNIT
from aeroviz.plots import theme
from aeroviz.plots.figure import Figure
from aeroviz.plots.scales import round_limit
from aeroviz.plots.scene import Scene
from aeroviz.plots.series import hover_times
from aeroviz.verification.indices import case_index

Span = tuple[pd.Timestamp, pd.Timestamp]
_WORST_SHARE = 0.15


def polluted_spans(mean: xr.DataArray, limit: float) -> tuple[list[Span], float]:
    """When the centred 24 h mean is above `limit`, and the level that was used.

    In a period that seldom passes the limit, the level drops to that of its worst days.
    """
    daily = mean.to_series().rolling("24h", center=True).mean()
    if daily.isna().all():
        return [], limit
    level = min(limit, float(np.ceil(daily.quantile(1 - _WORST_SHARE))))
    turns = np.flatnonzero(np.diff((daily > level).to_numpy(), prepend=False, append=False))
    times = daily.index
    return [(times[first], times[stop - 1]) for first, stop in turns.reshape(-1, 2)], level


def shaded_episodes(scene: Scene) -> tuple[list[Span], str]:
    """The spans to shade, and a few words on what they are."""
    index = case_index(scene.case, on=scene.period.dates(scene.case.timezone)[0])
    limit = index.edges(scene.species)[1] if scene.species in index.species else np.inf
    spans, level = polluted_spans(scene.regional_mean, limit)
    return spans, f"shaded: 24 h mean above {level:g} {CONCENTRATION_UNIT}"


def ribbon_figure(scene: Scene) -> Figure | None:
    """None for a period without observations."""
    mean = scene.regional_mean
    if not mean.notnull().any():
        return None
    spans, shading = shaded_episodes(scene)
    return Figure(
        title=f"Observed regional mean {scene.species_label}, {scene.period.name}",
        draw=partial(ribbon_element, mean, spans, scene.case.timezone),
        data=mean.to_dataset(),
        labels=scene.labels,
        caption=f"Regional mean; {shading}",
    )


def ribbon_element(mean: xr.DataArray, episodes: list[Span], timezone: str) -> hv.Overlay:
    colours = theme.shade()
    times = pd.DatetimeIndex(mean["time"].to_numpy())
    local, top = to_local(times, timezone), round_limit(mean, 100)
    layers = []
    if episodes:
        first, last = (
            to_local(pd.DatetimeIndex(ends), timezone) for ends in zip(*episodes, strict=True)
        )
        boxes = hv.Rectangles((first, np.zeros(len(first)), last, np.full(len(first), top)))
        layers.append(theme.style(boxes, color=colours.episode, alpha=0.28, line_width=0))
    values = mean.to_numpy()
    area = hv.Area((local, np.nan_to_num(values)), "time", "mean")
    line = hv.Curve((local, values, hover_times(times, timezone)), "time", ["mean", "when"])
    tooltip = [("Time", "@when"), ("Regional mean", f"@mean{{0.0}} {CONCENTRATION_UNIT}")]
    layers += [
        theme.style(area, color=colours.muted, alpha=0.16, line_width=0),
        theme.style(
            line, color=colours.ink, line_width=1.1, hover=tooltip, bokeh={"hover_mode": "vline"}
        ),
    ]
    return theme.chart(
        layers,
        xlabel="",
        ylabel=CONCENTRATION_UNIT,
        xlim=(local[0], local[-1]),
        ylim=(0, top),
        yticks=[0, top],
        show_grid=False,
        show_legend=False,
        bokeh={"min_height": 50},
        matplotlib={"aspect": 8},
    )
