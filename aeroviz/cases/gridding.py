"""Inverse-distance interpolation from stations to a grid."""

from functools import cached_property

import numpy as np

from aeroviz.core.grid import EARTH_RADIUS_KM, Grid

NEIGHBOURS = 32
# Keeps the weight finite for a station on a cell centre.
_SOFTENING_KM = 0.5


def _on_sphere(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lon).ravel(), np.radians(lat).ravel()
    points = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    return EARTH_RADIUS_KM * np.stack(points, axis=-1)


class InverseDistance:
    """Weights 1/d² over each cell's nearest stations, shared out among those that reported."""

    def __init__(self, lon: np.ndarray, lat: np.ndarray, grid: Grid) -> None:
        from scipy.sparse import csr_array
        from scipy.spatial import KDTree

        count = min(NEIGHBOURS, len(lon))
        tree = KDTree(_on_sphere(lon, lat))
        self._km, nearest = tree.query(_on_sphere(*grid.lonlat), k=range(1, count + 1))
        weights = (1 / (self._km**2 + _SOFTENING_KM**2)).astype(np.float32)
        row_starts = np.arange(len(nearest) + 1) * count
        self._weights = csr_array(
            (weights.ravel(), nearest.ravel(), row_starts), shape=(len(nearest), len(lon))
        )
        self._shape = grid.shape

    @cached_property
    def nearest_km(self) -> np.ndarray:
        return self._km[:, 0].reshape(self._shape).astype(np.float32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(..., station) to (..., y, x); NaN only where no station reported at all."""
        rows = values.reshape(-1, values.shape[-1])
        # Baselines repeat one hour's values at many leads and starts.
        firsts: dict[bytes, int] = {}
        alike = [firsts.setdefault(row.tobytes(), at) for at, row in enumerate(rows)]
        distinct, back = np.unique(np.array(alike, dtype=np.intp), return_inverse=True)
        fields = self._spread(rows[distinct].T)
        fields = fields if len(distinct) == len(rows) else fields[back]
        return fields.reshape(*values.shape[:-1], *self._shape)

    def _spread(self, by_station: np.ndarray) -> np.ndarray:
        """(station, frame) to (frame, cell)."""
        reported = np.isfinite(by_station).astype(np.float32)
        filled = np.where(reported, by_station, 0).astype(np.float32)
        reach = self._weights @ reported
        with np.errstate(invalid="ignore"):
            gridded = (self._weights @ filled) / reach
            if not reach.all():
                overall = filled.sum(axis=0) / reported.sum(axis=0)
                gridded = np.where(reach > 0, gridded, overall)
        return np.ascontiguousarray(gridded.T)
