import numpy as np
import pytest

from aeroviz.core.grid import Grid

SOURCE = Grid.from_bounds(south=20, north=40, west=350, east=380, shape=(10, 15))


@pytest.mark.parametrize("shape", [(3, 4), (10, 15), (37, 23), (1, 1)])
@pytest.mark.parametrize("bounds", [(20, 40, -10, 20), (15, 33, 5, 30), (22.2, 27, 351, 359)])
def test_regridding_by_axis_gives_what_sampling_each_cell_does(shape, bounds):
    edges = dict(zip(("south", "north", "west", "east"), bounds, strict=True))
    target = Grid.from_bounds(**edges, shape=shape)
    fields = np.random.default_rng(0).uniform(1, 99, (2, 3, *SOURCE.shape)).astype("f4")
    fields[0, :, 2, 3] = np.nan
    found = SOURCE.regrid(fields, target)
    assert found.dtype == np.float32
    assert np.isfinite(found).any()
    np.testing.assert_allclose(found, SOURCE.sampler(*target.lonlat)(fields), rtol=1e-5)
