"""Shapes from which the simulated land is drawn: coasts, ranges, basins and towns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aeroviz.core.grid import Grid

LAND_FILE = Path(__file__).with_name("land.npz")
LAND_GRID = Grid.from_bounds(south=-30, north=75, west=30, east=135, shape=(1050, 1050))
