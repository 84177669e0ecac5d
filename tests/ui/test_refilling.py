import subprocess
import sys

import numpy as np
import pandas as pd
import xarray as xr

from aeroviz.plots import theme
from aeroviz.plots.render import to_bokeh
from aeroviz.plots.series import refill_series, series_element
from tests.support.screen import open_shell
from tests.support.small_case import make_case


def values_of(plot):
    sources = {renderer.name: renderer.data_source.data for renderer in plot.renderers}
    return {name: data["value" if "value" in data else "y"] for name, data in sources.items()}


def assert_alike(plot, other):
    np.testing.assert_equal(values_of(plot), values_of(other))
    np.testing.assert_allclose(plot.y_range.end, other.y_range.end, rtol=1e-6)


def test_a_refilled_series_is_the_one_that_would_have_been_drawn():
    def series(seed):
        values = np.random.default_rng(seed).uniform(10, 50 * seed, (3, 12))
        values[:, 3 + seed] = np.nan
        forecast = xr.DataArray(values[1:], dims=("model", "time"))
        band = forecast.where(xr.DataArray([True, False], dims="model"))
        return xr.Dataset(
            {"observed": ("time", values[0]), "forecast": forecast}
            | {"low": band - 5, "high": band + 40},
            {"model": ["a", "b"], "time": pd.date_range("2022-01-01", periods=12, freq="3h")},
        )

    with theme.drawing():
        colours = {"a": "red", "b": "blue"}
        plot, drawn = (
            to_bokeh(series_element(series(n), colours, "Asia/Tokyo", "")) for n in (1, 2)
        )
    refill_series(series(2), "Asia/Tokyo", plot)
    assert set(values_of(plot)) == {"band a", "line a", "line b", "line Observed"}
    assert_alike(plot, drawn)
    found, expected = (each.renderers[0].data_source.data["x"] for each in (plot, drawn))
    expected = (pd.DatetimeIndex(expected) - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1)
    np.testing.assert_equal(found, expected.to_numpy())


def test_another_city_keeps_the_charts_and_other_leads_or_shades_draw_them_anew(tmp_path):
    make_case(tmp_path)
    shell = open_shell(tmp_path, "case=small&view=cities&models=yesterday&city=North")

    def plots():
        return [card.plot for card in shell.view.cards[:2]]

    before = plots()
    shell.state.city = "South"
    assert plots() == before
    fresh = open_shell(tmp_path, shell.state.query())
    assert_alike(plots()[0], fresh.view.cards[0].plot)
    shell.state.leads = [3, 6]
    assert plots()[1] is not before[1]
    before = plots()
    shell.state.theme = "dark"
    assert not set(plots()) & set(before)


def test_bokehs_plotting_is_loaded_before_any_thread_can_race_for_it():
    check = "import sys, aeroviz.ui.app; sys.exit('bokeh.plotting' not in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
