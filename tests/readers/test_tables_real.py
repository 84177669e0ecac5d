"""Real station files against the values that were taken from them independently."""

import json

import numpy as np
import pandas as pd
import pytest

from aeroviz.core.errors import AeroVizError
from aeroviz.readers.recognise import read

MEASUREMENTS = [
    "cpcb/BWSSB.xlsx",
    "cpcb/2019_Gasses.xlsx",
    "cpcb/Raw_data_1Day_2022_site_301_Anand_Vihar_Delhi_DPCC_1Day.csv",
    "cpcb/Raw_data_1Day_2024_site_153_Sector_125_Noida_UPPCB_1Day.csv",
    "cpcb/UP057.csv",
    "openaq/OpenAQ.csv",
    "openaq/openaq.csv",
    "openaq/openaq_location_8876_measurments.csv",
    "embassy/Beijing_2015_HourlyPM25_created20160201.csv",
    "embassy/Beijing_2008_HourlyPM2.5_created20140325.csv",
    "embassy/Beijing_PM2.5_2015_YTD.csv",
    "embassy/NewDelhi_PM2.5_2021_YTD.csv",
    "other_obs/airnowtech_example_reference_data.csv",
    "other_obs/pm25_San_Juan_2010.csv",
    "other_obs/eea_csv_response.csv",
    "other_obs/taiwan_Hsinchu_2019.csv",
]
LISTS = ["cpcb/stations_info.csv", "cpcb/rss_feed.xml"]
CAPTURES = ["openaq/live-capture-2026-08-18.json", "openaq/measurements.json"]


@pytest.fixture(scope="module")
def expected(real_data):
    return json.loads((real_data / "formats" / "expected.json").read_text("utf-8"))["files"]


def utc(text):
    return pd.Timestamp(text).tz_localize(None)


def test_every_station_file_is_listed_here(expected):
    of_stations = {name for name, facts in expected.items() if "n_sites" in facts}
    assert of_stations == {*MEASUREMENTS, *LISTS, *CAPTURES}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements(real_data, expected, name):
    facts, found = expected[name], read(real_data / "formats" / name)
    variable = {"PM2.5": "pm25", "PM10": "pm10"}[facts["variable"]]
    valid = found.rows[found.rows[variable] >= 0]
    assert len(valid) == facts["n_valid"]
    assert valid[variable].astype(float).mean() == pytest.approx(facts["mean"], rel=1e-5)
    assert valid[variable].max() == pytest.approx(facts["max"], rel=1e-5)
    assert valid["time"].min() == utc(facts["first_time_utc"])
    assert valid["time"].max() == utc(facts["last_time_utc"])
    assert valid.duplicated(["time", "station"]).sum() == facts["n_repeated_stamps"]
    assert len(found.sites) == facts["n_sites"]
    assert valid["station"].nunique() == facts["n_sites_with_data"]
    assert ("lat" in found.sites) == facts["has_coordinates"]
    if facts["period_minutes"]:
        assert found.interval == pd.Timedelta(minutes=facts["period_minutes"])
        assert found.stamp == facts["stamp_marks"]
    if facts["refuse_as_pm25"]:
        assert "pm25" not in found.rows
        assert "PM10 but no PM2.5" in found.refusals["pm25"]

    probe, sites = facts["probe"], found.sites
    (station,) = sites.index[(sites.index == probe["site"]) | (sites.get("name") == probe["site"])]
    there = valid[(valid["station"] == station) & (valid["time"] == utc(probe["time_utc"]))]
    assert there[variable].unique().tolist() == [pytest.approx(probe["value"])]
    if "lat" in probe:
        assert list(sites.loc[station, ["lat", "lon"]]) == pytest.approx(
            [probe["lat"], probe["lon"]]
        )


@pytest.mark.parametrize("name", LISTS)
def test_lists(real_data, expected, name):
    facts, found = expected[name], read(real_data / "formats" / name)
    assert found.rows.empty
    assert len(found.sites) == facts["n_sites"]
    assert ("sub-indices" if "AQI" in facts["refuse_as_pm25"] else "list") in found.refusals["pm25"]
    probed = {key: facts["probe"][key] for key in ("name", "lat", "lon") if key in facts["probe"]}
    assert found.sites.loc[facts["probe"]["site"], list(probed)].to_dict() == probed


@pytest.mark.parametrize("name", CAPTURES)
def test_json_is_refused_with_a_way_out(real_data, name):
    with pytest.raises(AeroVizError, match=r"JSON.*CSV"):
        read(real_data / "formats" / name)


@pytest.mark.parametrize(
    ("year", "mean"), [(2016, 21.373), (2017, 21.117), (2018, 19.493), (2019, 17.575)]
)
def test_taiwan_yearly_mean(real_data, year, mean):
    files = sorted((real_data / "taiwan").glob(f"*_{year}.csv"))
    pm25 = np.concatenate([read(file, variables=["pm25"]).rows["pm25"] for file in files])
    assert len(files) == 70
    assert np.nanmean(pm25, dtype=float) == pytest.approx(mean, abs=5e-4)


def test_taiwan_station_and_register(real_data):
    pm25 = read(real_data / "taiwan" / "Zuoying_2019.csv").rows["pm25"]
    assert (pm25.count(), list(pm25[:3])) == (8653, [18, 18, 6])
    assert pm25.mean() == pytest.approx(20.870, abs=5e-4)
    register = read(real_data / "taiwan" / "station_register.csv").sites
    assert list(register.loc["左營", ["name_en", "city"]]) == ["Zuoying", "高雄市"]
    assert "萬里" not in register.index


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("bth-cities/china_cities_20190112.csv", 207.0833),
        ("formats/cnemc/china_cities_20250101.csv", 22.7083),
    ],
)
def test_china_cities_long_and_wide(real_data, name, mean):
    rows = read(real_data / name).rows
    beijing = rows.loc[rows["station"] == "北京", "pm25"]
    assert (beijing.count(), beijing.mean()) == (24, pytest.approx(mean, abs=1e-4))


def test_china_sites_in_the_box(real_data):
    sites = read(real_data / "bth-2025" / "stations.csv").sites
    inside = sites.index[sites["lat"].between(36.3, 42) & sites["lon"].between(111.8, 121.6)]
    files = (real_data / "bth-2025").glob("china_sites_*.csv")
    days = [read(file, variables=["pm25"]).rows for file in files]
    pm25 = np.concatenate([day.loc[day["station"].isin(inside), "pm25"].dropna() for day in days])
    assert (len(pm25), pm25.mean(dtype=float)) == (240_267, pytest.approx(41.9796, abs=1e-4))
    assert list(sites.loc[["1001A", "1002A"], "background"]) == [False, True]
