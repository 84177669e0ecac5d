"""A simulated case with one episode, a hindcast, and names that look like code."""

from xml.etree import ElementTree

from tests.support.screen import FORMULA_CITY, workspace_with_runs
from tests.support.small_case import station_table

MARKUP = "<b>x</b> $y$ </script>"


def make_hazy_workspace(folder):
    """`hazy` observes 40, and 200 for a day. Its model forecasts 50 + lead."""
    table = station_table(days=12).assign(pm25=40.0, simulated=True)
    table["pm25"] += table.index % 3 / 10 - 0.1  # A value that never moves is taken for a fault.
    table.loc[table["time"].between("2022-01-06", "2022-01-07"), "pm25"] += 160
    cities = {"A": MARKUP, "B": MARKUP, "C": FORMULA_CITY, "D": "北京"}
    table["city"] = table["station"].map(cities)
    top = f'title = "Haze {MARKUP}"\ncredit = "Our own stations"\nindex = "china"'
    week = "week = [2022-01-03, 2022-01-09]"
    return workspace_with_runs(
        folder, table, week, level=50, hindcast=True, name="hazy", hours=12, top=top
    )


def svg_texts(content):
    """Fails unless the file is well-formed XML."""
    texts = ElementTree.fromstring(content).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in texts]
