"""Faster stand-ins for a trained network's convolutions on an x86 processor, all in float32.

They call the oneDNN operators that `torch.compile` would, without the wait for it.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

Convolve = Callable[[Tensor], Tensor]

# Cells of a row that Winograd's method makes at once. More would save little and round worse.
_TILE = 8
# Its transforms cost about as much as this many products for each channel of a cell.
_PRODUCTS_A_TRANSFORM = 200
# On fewer cells, reading its larger weights takes longer than the products that it saves.
_FEWEST_CELLS = 1024
# Rows made at once, so that their transformed fields stay in the processor's cache.
_BAND = 40


def with_fast_convolutions(network: nn.Module) -> nn.Module:
    """The network, changed in place. From then on it can only forecast, and only on this CPU."""
    on_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if on_x86 and torch.backends.mkldnn.is_available():
        for name, module in list(network.named_modules()):
            if type(module) is nn.Conv2d and _keeps_size(module):
                network.set_submodule(name, _FastConvolution(module))
    return network


def _keeps_size(convolution: nn.Conv2d) -> bool:
    return (
        convolution.stride == convolution.dilation == (1, 1)
        and (convolution.groups, convolution.padding_mode) == (1, "zeros")
        and convolution.padding == tuple((size - 1) / 2 for size in convolution.kernel_size)
    )


class _FastConvolution(nn.Module):
    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias
        self._by_shape: dict[torch.Size, Convolve] = {}

    def forward(self, fields: Tensor) -> Tensor:
        if fields.shape not in self._by_shape:
            self._by_shape[fields.shape] = self._fastest(fields.shape)
        return self._by_shape[fields.shape](fields)

    def _fastest(self, shape: torch.Size) -> Convolve:
        outputs, inputs, height, width = self.weight.shape
        saved = outputs * inputs * height * (width - (_TILE + width - 1) / _TILE)
        pays = saved >= _PRODUCTS_A_TRANSFORM * (inputs + outputs)
        if pays and math.prod(shape[2:]) >= _FEWEST_CELLS:
            return _winograd(self.weight, self.bias, shape)
        return _packed(self.weight, self.bias, shape, padding=[height // 2, width // 2])


def _packed(
    weight: Tensor, bias: Tensor | None, shape: Sequence[int], padding: list[int], groups: int = 1
) -> Convolve:
    """With the weights put in oneDNN's order once, where `conv2d` does so at every call."""
    onednn, geometry = torch.ops.mkldnn, (padding, [1, 1], [1, 1], groups)
    ordered = onednn._reorder_convolution_weight(weight, *geometry, shape)
    return lambda fields: onednn._convolution_pointwise(
        fields, ordered, bias, *geometry, "none", [], ""
    )


def _winograd(weight: Tensor, bias: Tensor | None, shape: Sequence[int]) -> Convolve:
    """Winograd's minimal filtering along each row: 12 products for 8 cells of a kernel 5 wide.

    A tile and the kernel are polynomials, which multiply by multiplying their values at some
    points. Down the columns it remains a plain convolution, with one group for each point.
    """
    outputs, inputs, height, width = weight.shape
    samples, _, rows, columns = shape
    points, tiles = _TILE + width - 1, math.ceil(columns / _TILE)
    to_points = _powers(points, points).inverse().T.float().contiguous()
    to_cells = _powers(points, _TILE).T.float().contiguous()
    kernels = torch.einsum("px,oiyx->poiy", _powers(points, width), weight.double()).float()
    band = math.ceil(rows / math.ceil(rows / _BAND))
    band_shape = (samples, points * inputs, band + height - 1, tiles)
    down_columns = _packed(kernels.flatten(0, 1)[..., None], None, band_shape, [0, 0], points)
    margins = (0, 0, width // 2, width // 2 + -columns % _TILE, height // 2, height // 2)

    def convolve(fields: Tensor) -> Tensor:
        tiled = functional.pad(fields.movedim(1, -1), margins).unfold(2, points, _TILE).mT
        result = fields.new_empty(samples, rows, tiles, _TILE, outputs)
        for top in range(0, rows, band):
            values = to_points @ tiled[:, top : top + band + height - 1]
            products = down_columns(values.flatten(3).movedim(-1, 1)).movedim(1, -1)
            by_point = products.unflatten(3, (points, outputs))
            torch.matmul(to_cells, by_point, out=result[:, top : top + band])
        result = result.flatten(2, 3)[:, :, :columns]
        return (result if bias is None else result.add_(bias)).movedim(-1, 1)

    return convolve


def _powers(points: int, terms: int) -> Tensor:
    """(point, term): evaluates a polynomial. Points spread around a circle round least."""
    angles, power = torch.arange(points).double()[:, None] * math.pi / points, torch.arange(terms)
    return angles.sin() ** power * angles.cos() ** (terms - 1 - power)
