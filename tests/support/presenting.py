"""A simulated case with one episode, a hindcast, and names that look like code."""

from xml.etree import ElementTree

import pandas as pd

from tests.support.small_case import case_folder, make_case, station_table, write_runs

MARKUP = "<b>x</b> $y$ </script>"
FORMULA = "=1+1"
HINDCAST = "CTM<i>"


def make_hazy_workspace(folder):
    """`hazy` observes 40, and 200 for a day. Its model forecasts 50 + lead."""
    table = station_table(days=12).assign(pm25=40.0, simulated=True)
    table["pm25"] += table.index % 3 / 10 - 0.1  # A value that never moves is taken for a fault.
    table.loc[table["time"].between("2022-01-06", "2022-01-07"), "pm25"] += 160
    cities = {"A": MARKUP, "B": MARKUP, "C": FORMULA, "D": "北京"}
    table["city"] = table["station"].map(cities)
    starts = pd.date_range("2022-01-01", "2022-01-12", freq="12h")
    runs = case_folder(folder, "hazy") / "runs.nc"
    write_runs(runs, starts, range(3, 13, 3), lambda start, lead: 50 + lead)
    rest = f"""
[references."{HINDCAST}"]
files = "runs.nc"
hindcast = true
[periods]
week = [2022-01-03, 2022-01-09]
"""
    top = f'title = "Haze {MARKUP}"\ncredit = "Our own stations"\nindex = "china"'
    make_case(folder, table, "hazy", timezone="Asia/Shanghai", horizon="12h", top=top, rest=rest)
    return folder


def svg_texts(content):
    """Fails unless the file is well-formed XML."""
    texts = ElementTree.fromstring(content).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in texts]
