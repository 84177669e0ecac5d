import numpy as np
import pytest

from aeroviz.core.grid import distance_km
from aeroviz.readers.recognise import read
from tests.support.grids import (
    EARTH,
    VOLUME,
    lambert_positions,
    rotated_positions,
    save,
    with_surface,
    wrfout,
)


@pytest.fixture(params=["NETCDF4", "NETCDF3_64BIT"])
def saved(tmp_path, request):
    return lambda dataset, **how: read(save(dataset, tmp_path / "any name", request.param), **how)


def mercator_across_the_date_line():
    scale = EARTH * np.cos(np.radians(20))
    x, y = np.meshgrid(9000 * np.arange(-4, 4) / scale, 9000 * np.arange(-200, -194) / scale)
    lon = (np.degrees(x) + 360) % 360 - 180
    attributes = {"MAP_PROJ": 3, "TRUELAT1": 20.0, "STAND_LON": 0.0, "CEN_LON": 179.96}
    return (lon, np.degrees(np.arctan(np.sinh(y)))), attributes


@pytest.mark.parametrize(
    ("positions", "attributes"),
    [
        pytest.param(lambert_positions((6, 8)), {}, id="a nest off its parent's centre"),
        pytest.param(lambert_positions((6, 8), (123, 44)), {}, id="1,500 km from the origin"),
        pytest.param(lambert_positions((6, 8)), {"STAND_LON": 60.0}, id="wrong attributes"),
        pytest.param(*mercator_across_the_date_line(), id="mercator"),
        pytest.param(*rotated_positions(51.0, 180.0, -116.0), id="rotated, north"),
        pytest.param(*rotated_positions(55.0, 0.0, 30.0), id="rotated, south"),
        pytest.param(
            tuple(np.meshgrid(np.arange(8) / 4 + 110, np.arange(6) / 4 + 30)),
            {"MAP_PROJ": 6, "POLE_LAT": 90.0},
            id="latitude and longitude",
        ),
    ],
)
def test_cells_lie_where_the_file_says(saved, positions, attributes):
    dataset = wrfout(positions=positions, **attributes)
    found = saved(dataset)
    assert not found.notes
    assert ("merc" in found.grid.crs) == (attributes.get("MAP_PROJ") == 3)
    assert distance_km(*found.grid.lonlat, *positions).max() < 0.1
    np.testing.assert_array_equal(found.fields["pm25"], dataset["PM2_5_DRY"][:, 0])


@pytest.mark.parametrize(
    ("pole", "centre"), [((51.0, 180.0, -116.0), (116, 39)), ((55.0, 0.0, 30.0), (150, -35))]
)
def test_a_rotated_grid_keeps_its_own_projection(saved, pole, centre):
    positions, attributes = rotated_positions(*pole)
    grid = saved(wrfout(positions=positions, **attributes)).grid
    assert "ob_tran" in grid.crs and grid.contains(*centre)


def test_a_nest_without_positions_is_centred_on_its_own_centre(saved):
    found = saved(wrfout().drop_vars(["XLAT", "XLONG"]))
    assert distance_km(*found.grid.lonlat, *lambert_positions((6, 8))).max() < 0.1


def test_a_crop_is_placed_by_its_positions_and_never_by_stale_attributes(saved):
    crop = wrfout().isel(west_east=slice(3, None, 2), south_north=slice(2))
    assert distance_km(*saved(crop).grid.lonlat, crop["XLONG"][0], crop["XLAT"][0]).max() < 0.1
    unplaced = saved(crop.drop_vars(["XLAT", "XLONG"]))
    assert unplaced.grid is None and "cropped" in unplaced.notes[0]


def test_runs_and_nests_are_told_apart(saved):
    found = saved(wrfout("2022-01-05 12:00", (24, 27), START_DATE="2022-01-06_12:00:00"))
    assert (found.format, found.nest) == ("wrfout", "d02")
    assert list(found.starts) == [np.datetime64("2022-01-05T12")] * 2
    assert list(found.times) == [np.datetime64("2022-01-06T12"), np.datetime64("2022-01-06T15")]


def test_minutes_serve_where_the_text_times_were_dropped(saved):
    found = saved(wrfout().drop_vars("Times").assign(XTIME=("Time", [60.0, 179.9999])))
    assert list(found.times) == [np.datetime64("2022-01-01T01"), np.datetime64("2022-01-01T03")]


def test_surface_winds_are_turned_to_true_north(saved):
    found = saved(with_surface(wrfout(), U10=10, V10=0, SINALPHA=0.5, COSALPHA=0.866))
    np.testing.assert_allclose(found.fields["u10"], 8.66, rtol=1e-4)
    np.testing.assert_allclose(found.fields["v10"], 5.0, rtol=1e-4)


def test_rain_counts_its_buckets(saved):
    dataset = with_surface(wrfout(hours=(0, 0.5), BUCKET_MM=100.0), RAINNC=[98, 3], RAINC=0)
    total = saved(with_surface(dataset, I_RAINNC=[0, 1])).fields["rain_total"]
    np.testing.assert_allclose(total[1] - total[0], 5)
    assert "I_RAINNC" in saved(dataset).refusals["rain_total"]


@pytest.mark.parametrize(
    ("unit", "scale"), [("ug m^-3", 1), ("kg m**-3", 1e-9), ("ug/kg-dryair", 0.8)]
)
def test_each_unit_of_pm_gives_the_same_concentration(saved, unit, scale):
    dataset = wrfout()
    truth = dataset["PM2_5_DRY"][:, 0].to_numpy()
    dataset["PM2_5_DRY"] = (dataset["PM2_5_DRY"] * scale).assign_attrs(units=unit)
    found = saved(dataset.assign(ALT=(VOLUME, np.full(dataset["PM2_5_DRY"].shape, 0.8))))
    np.testing.assert_allclose(found.fields["pm25"], truth, rtol=1e-5)


def test_a_mixing_ratio_without_density_and_a_level_aloft_are_refused(saved):
    dataset = wrfout()
    assert "cut off" in saved(dataset.assign(ZNU=("bottom_top", [0.9, 0.8, 0.7]))).refusals["pm25"]
    dataset["PM2_5_DRY"].attrs["units"] = "ug/kg-dryair"
    found = saved(dataset)
    assert "pm25" not in found.fields and "density" in found.refusals["pm25"]


def standard_atmosphere(ground, top=9000):
    faces = np.linspace(ground, top, 31)
    temperature = 288.15 - 0.0065 * (faces[1:] + faces[:-1]) / 2
    pressure = 101_325 * (temperature / 288.15) ** 5.25588
    columns = {
        "PB": pressure,
        "P": 0 * pressure,
        "T": temperature * (1e5 / pressure) ** (2 / 7) - 300,
        "PHB": faces * 9.80665,
        "PH": 0 * faces,
    }
    dataset = wrfout().drop_vars("PM2_5_DRY")
    for name, column in columns.items():
        dims = ("Time", f"levels_{column.size}", *VOLUME[2:])
        dataset[name] = (dims, np.broadcast_to(column[:, None, None], (2, column.size, 6, 8)))
    return dataset


@pytest.mark.parametrize("ground", [0, 800, 3500])
def test_fields_aloft_are_the_standard_atmospheres_above_and_below_ground(saved, ground):
    fields = saved(standard_atmosphere(ground)).fields
    np.testing.assert_allclose(fields["t850"], 278.68, atol=0.03)
    np.testing.assert_allclose(fields["z700"], 3012.2, atol=1)
    np.testing.assert_allclose(fields["msl"], 101_325, atol=100)


def test_a_shallow_file_invents_nothing_aloft(saved):
    found = saved(with_surface(standard_atmosphere(100, 600), PSFC=100_129, T2=287.5, HGT=100))
    assert {"t850", "z700"} <= found.refusals.keys() - found.fields.keys()
    np.testing.assert_allclose(found.fields["msl"], 101_325, atol=5)


def test_humidity_matches_the_tables(saved):
    # At 1000 hPa, 7.73 g/kg saturates at 10 °C; saturation at 20 °C is 23.39 hPa, not 12.28.
    fields = saved(with_surface(wrfout(), T2=293.15, PSFC=1e5, Q2=0.00773)).fields
    np.testing.assert_allclose(fields["d2m"], 283.15, atol=0.05)
    np.testing.assert_allclose(fields["rh2"], 52.5, atol=0.15)


def test_packed_values_are_unpacked_and_their_fill_is_missing(saved):
    dataset = wrfout()
    dataset["PM2_5_DRY"][0, 0, 0, 0] = np.nan
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 100.0, "_FillValue": -32767}
    dataset["PM2_5_DRY"].encoding = packing
    np.testing.assert_allclose(
        saved(dataset).fields["pm25"], dataset["PM2_5_DRY"][:, 0], atol=0.006
    )


def test_one_frame_cut_out_with_its_time_dimension(saved):
    found = saved(wrfout().isel(Time=1, bottom_top=0))
    assert list(found.times) == [np.datetime64("2022-01-01T03")]
    np.testing.assert_array_equal(found.fields["pm25"][0], wrfout()["PM2_5_DRY"][1, 0])


def test_only_what_is_asked_for_is_read(saved):
    assert list(saved(with_surface(wrfout(), T2=280), variables=["t2m", "u10"]).fields) == ["t2m"]


def test_wrfchemi_species_are_summed_as_mass_over_all_levels(saved):
    dataset = wrfout().drop_vars("PM2_5_DRY")
    gas, particles = "mol km^-2 hr^-1", "ug/m3 m/s"
    sources = {"E_SO2": gas, "E_TOL": gas, "E_PM25I": particles, "E_ECJ": particles}
    for name, unit in (sources | {"E_PM_10": particles}).items():
        dataset[name] = (VOLUME, np.full((2, 2, 6, 8), 18.0), {"units": unit})
    found = saved(dataset)
    means = {name: values.mean() for name, values in found.fields.items()}
    assert means == pytest.approx({"emis_so2": 0.64066, "emis_voc": 0.92, "emis_pm25": 72}, 1e-5)
    assert found.format == "wrfchemi" and "flux" in found.refusals["pm25"]
