"""A period at a glance: its observed regional mean, with the episodes shaded."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from aeroviz.cases.periods import to_local
from aeroviz.core.variables import CONCENTRATION_UNIT
from aeroviz.plots import theme
from aeroviz.plots.scales import round_limit
from aeroviz.plots.series import date_ticks, hover_times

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
        bokeh={"min_height": 50, "xformatter": date_ticks()},
        matplotlib={"aspect": 8},
    )
