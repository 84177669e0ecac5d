"""Maps of mean bias, RMSE and correlation over a period."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from aeroviz.plots.figure import Figure
from aeroviz.plots.scales import Scale, correlation_scale, error_scale, round_limit, size_scale
from aeroviz.plots.scene import Scene
from aeroviz.plots.scores import score_text
from aeroviz.plots.sheet import MapPanel, MapSheet, best_columns
from aeroviz.verification.comparison import Comparison
from aeroviz.verification.maps import MAPPED, score_maps, station_scores
from aeroviz.verification.score_table import score_table
from aeroviz.verification.tables import PERSISTENCE, lead_span

TITLES = {"bias": "Mean bias", "rmse": "RMSE", "r": "Correlation"}


def bias_figure(scene: Scene, comparison: Comparison, scores: Sequence[str] = MAPPED) -> Figure:
    """A row for each model; or, for one score, the models side by side."""
    case, selection = scene.case, scene.selection
    maps = score_maps(comparison, selection)
    # Persistence is the yardstick, so it comes last.
    models = sorted(map(str, maps["model"].to_numpy()), key=lambda name: name == PERSISTENCE)
    stations = None
    if case.truth == "stations":
        stations = station_scores(comparison, selection)
        dots = stations.reindex(station=case.sites.index, model=models)
    overall = score_table(comparison, selection, (), scores).set_index("model")
    scales = {
        score: _scale(score, (maps if stations is None else stations)[score]) for score in scores
    }

    def panel(name: str, score: str) -> MapPanel:
        pooled = score_text(score, overall[score].get(name, np.nan))
        return MapPanel(
            title=name if len(scores) == 1 else f"{name} · {TITLES[score]}",
            scale=scales[score],
            field=maps[score].sel(model=[name]),
            dots=None if stations is None else dots[score].sel(model=[name]),
            interpolated=bool(maps.attrs["interpolated"]),
            labels=scene.model_labels(name),
            colour=scene.colours[name],
            remarks=(f"{'whole grid' if stations is None else 'all stations'} {pooled}",),
        )

    panels: list[MapPanel | None] = [panel(name, score) for name in models for score in scores]
    across = len(scores) if len(scores) > 1 else best_columns(len(panels), scene.basemap.aspect)
    rows = [panels[first : first + across] for first in range(0, len(panels), across)]
    notes = ("Dots: scores at stations. Shading: scores against interpolated observations.",)
    sheet = MapSheet(scene.basemap, rows, notes=notes if stations and len(scores) == 1 else ())
    lon, lat = case.grid.lonlat
    data = maps[["n", *scores]].assign_coords(lon=(("y", "x"), lon), lat=(("y", "x"), lat))
    named = ", ".join(TITLES[score] for score in scores)
    leads = lead_span(tuple(maps.attrs["leads"]), selection.daily or case.daily)
    return Figure(
        title=f"{named} of {scene.species_label}, {scene.period.name}, {leads}",
        sheet=sheet,
        data=data,
        labels=scene.labels_with(models) + (("interpolated",) if stations else ()),
    )


def _scale(score: str, values: xr.DataArray) -> Scale:
    if score == "r":
        return correlation_scale()
    limit = round_limit(values, 97)
    if score == "bias":
        return error_scale("Mean bias, forecast − observed", limit)
    return size_scale("RMSE", limit)
