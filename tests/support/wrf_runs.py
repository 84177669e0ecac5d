"""Small WRF-Chem runs that cover the stations of the small case."""

import numpy as np
import pandas as pd
import xarray as xr

STARTS = pd.date_range("2022-01-02", periods=3)


def write_wrfout(path, start, leads, pm25=50.0, nest=1, south=29.5, **attributes):
    times = start + pd.to_timedelta(leads, "h")
    lon, lat = np.meshgrid(109.5 + 0.5 * np.arange(7), south + 0.5 * np.arange(7))
    plane, ones = ("Time", "south_north", "west_east"), np.ones((len(times), 7, 7), "float32")
    fields = {
        "Times": ("Time", np.array(times.strftime("%Y-%m-%d_%H:%M:%S"), "S19")),
        "XLAT": (plane, ones * lat),
        "XLONG": (plane, ones * lon),
        "U10": (plane, ones, {"units": "m s-1"}),
        "V10": (plane, ones, {"units": "m s-1"}),
    }
    if pm25 is not None:
        volume = ("Time", "bottom_top", *plane[1:])
        fields["PM2_5_DRY"] = (volume, ones[:, None] * pm25, {"units": "ug m^-3"})
    path.parent.mkdir(parents=True, exist_ok=True)
    begun = f"{start:%Y-%m-%d_%H:%M:%S}"
    about = {"SIMULATION_START_DATE": begun, "GRID_ID": nest, "MAP_PROJ": 6, **attributes}
    xr.Dataset(fields, attrs=about).to_netcdf(path)


def write_wrf_runs(folder, starts=STARTS, nest=1, **options):
    for start in starts:
        path = folder / f"{start:%Y%m%d%H}" / f"wrfout_d{nest:02}_{start:%Y-%m-%d_%H_%M_%S}"
        write_wrfout(path, start, range(0, 49, 3), nest=nest, **options)
