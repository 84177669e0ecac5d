"""Variables, grids, the two data shapes and errors: what every other layer shares."""
