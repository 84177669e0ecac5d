import copy

import pytest
import torch
from torch import nn

from aeroviz.nets.cpu_convolution import with_fast_convolutions
from tests.support.models import relative_error


@pytest.mark.parametrize("shape", [(1, 32, 32), (2, 43, 27), (1, 1, 1100), (1, 1100, 1), (1, 3, 2)])
@pytest.mark.parametrize(
    "options",
    [
        {"kernel_size": 5, "padding": 2, "bias": False},
        {"kernel_size": 3, "padding": 1},
        {"kernel_size": (3, 5), "padding": (1, 2)},
        {"kernel_size": 1},
        {"kernel_size": 3, "padding": 1, "stride": 2},
        {"kernel_size": 3, "padding": 1, "groups": 2},
        {"kernel_size": 3, "padding": 1, "padding_mode": "replicate"},
        {"kernel_size": 2, "padding": 1},
    ],
)
@torch.no_grad()
def test_a_fast_convolution_gives_what_the_plain_one_does(options, shape):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Conv2d(72, 96, **options))
    fields = torch.randn(shape[0], 72, *shape[1:])
    found, expected = with_fast_convolutions(copy.deepcopy(plain))(fields), plain(fields)
    assert found.shape == expected.shape
    assert relative_error(found, expected) < 3e-5
