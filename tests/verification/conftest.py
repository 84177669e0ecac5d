import numpy as np
import pytest

from tests.support.small_case import case_folder, make_case, station_table


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("verification")


@pytest.fixture(scope="session")
def case(workspace):
    """40 days at four stations in two cities, with gaps and values in every class."""
    table = station_table(days=40)
    table["pm25"] = (table["pm25"] * 1.6).round(1)
    stations = table.drop_duplicates("station")[["station", "lat", "lon", "city"]]
    stations["kind"] = ["urban", "rural", "urban", "urban"]
    stations.to_csv(case_folder(workspace) / "stations.csv", index=False)
    table = table[np.random.default_rng(1).random(len(table)) > 0.05]
    rest = '[groups]\nwest = ["A", "D"]\nfirst = ["A", "B"]'
    return make_case(
        workspace, table, horizon="48h", observations='stations = "stations.csv"', rest=rest
    )
