"""What networks are given: named tensors in physical units."""

import torch
from torch import Tensor

Batch = dict[str, Tensor]
# Offset and scale by input name, in the order of the network's channels.
Scaling = dict[str, tuple[float, float]]


def scaled(values: Tensor, by: tuple[float, float]) -> Tensor:
    return (values - by[0]) / by[1]


def unscaled(values: Tensor, by: tuple[float, float]) -> Tensor:
    return values.float() * by[1] + by[0]


def trimmed(fields: Tensor, margin: int) -> Tensor:
    """Without `margin` cells on each side."""
    rows, columns = fields.shape[-2:]
    return fields[..., margin : rows - margin, margin : columns - margin]


def as_channels(fields: list[Tensor]) -> Tensor:
    """Fields that broadcast to (..., y, x), as (..., channel, y, x) with channels adjacent."""
    return torch.stack(torch.broadcast_tensors(*fields), dim=-1).movedim(-1, -3)
