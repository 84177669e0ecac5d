"""Pure functions from xarray to HoloViews elements."""
