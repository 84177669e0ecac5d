"""The Pollution-Predicting Net: three spatiotemporal LSTM layers run as encoder and decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from aeroviz.nets.batch import Batch, Scaling, as_channels, scaled, unscaled
from aeroviz.nets.gates import remember, reveal

# Tensor cores take channels in eights; inputs are filled up to that with empty ones.
_CHANNEL_BLOCK = 8


class SpatiotemporalCell(nn.Module):
    """PredRNN's cell. Memory C stays in its layer; memory M runs up the layers and on in time."""

    def __init__(self, inputs: int, channels: int, kernel: int) -> None:
        super().__init__()
        padding = kernel // 2
        self.temporal = nn.Conv2d(inputs + channels, 4 * channels, kernel, padding=padding)
        self.spatial = nn.Conv2d(inputs + channels, 3 * channels, kernel, padding=padding)
        self.peephole = nn.Conv2d(2 * channels, channels, kernel, padding=padding, bias=False)
        self.mix = nn.Conv2d(2 * channels, channels, 1, bias=False)
        for convolution in (self.temporal, self.spatial, self.mix):
            # Each layer's gates halve the signal twice; the default weights would lose it.
            nn.init.kaiming_uniform_(convolution.weight, nonlinearity="relu")
        for gates in (self.temporal.bias, self.spatial.bias):
            assert gates is not None
            nn.init.ones_(gates[channels : 2 * channels])  # Start by remembering.

    def forward(
        self, inputs: Sequence[Tensor], hidden: Tensor, own: Tensor, shared: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        admit, keep, candidate, output = self.temporal(torch.cat([*inputs, hidden], 1)).chunk(4, 1)
        own = remember(admit, keep, candidate, own)
        admit, keep, candidate = self.spatial(torch.cat([*inputs, shared], 1)).chunk(3, 1)
        shared = remember(admit, keep, candidate, shared)
        both = torch.cat([own, shared], 1)
        return reveal(output, self.peephole(both), self.mix(both)), own, shared


class PPN(nn.Module):
    """From a batch to (sample, lead, y, x).

    The batch holds the species over the `history` steps up to the start, each driver over those
    and the `leads` steps after it (or once, if static), and the map `mean`.
    """

    def __init__(
        self,
        *,
        species: str,
        scaling: Scaling,
        local: Sequence[str],
        transport: Sequence[str],
        channels: int,
        history: int,
        leads: int,
        observes: bool = True,
    ) -> None:
        super().__init__()
        self.species, self.scaling, self.local, self.transport = species, scaling, local, transport
        self.channels, self.history, self.leads, self.observes = channels, history, leads, observes
        self.local_width = _whole_blocks(len(local) + 2)
        self.transport_width = _whole_blocks(len(transport))
        self.cells = nn.ModuleList(
            [
                SpatiotemporalCell(self.local_width, channels, 1),
                SpatiotemporalCell(channels + self.transport_width, channels, 3),
                SpatiotemporalCell(channels, channels, 5),
            ]
        )
        self.head = nn.Conv2d(channels, 1, 1)
        nn.init.zeros_(self.head.weight)
        # How much of the last field's departure from the mean lasts a step, before the head's say.
        self.inertia = nn.Parameter(torch.tensor(0.7))

    def forward(self, batch: Batch) -> Tensor:
        by = self.scaling[self.species]
        mean = scaled(batch["mean"], by)
        observed = scaled(batch[self.species], by) if self.observes else None
        samples = len(batch[self.species if self.observes else (*self.local, *self.transport)[0]])
        device = mean.device.type
        dtype = (
            torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else mean.dtype
        )
        empty = mean.new_zeros(samples, self.history + self.leads, *mean.shape, dtype=dtype)

        def steps_of(fields: list[Tensor], width: int) -> Sequence[Tensor]:
            """(sample, channel, y, x) for each step."""
            fields = [field.to(dtype).expand_as(empty) for field in fields]
            fields += [empty] * (width - len(fields))
            return as_channels([field.transpose(0, 1) for field in fields]).unbind()

        local = steps_of([mean, *self._drivers(batch, self.local)], self.local_width - 1)
        transport = []
        if self.transport:
            transport = [steps_of(self._drivers(batch, self.transport), self.transport_width)]

        shared = empty.new_zeros(samples, *mean.shape, self.channels).movedim(-1, 1)
        hidden, own = [shared] * 3, [shared] * 3
        field = mean.expand(samples, *mean.shape)
        forecast = []
        for step in range(self.history + self.leads):
            if observed is not None and step < self.history:
                field = observed[:, step]
            pm = field.to(dtype).unsqueeze(-1).movedim(-1, 1)
            entering = ([pm, local[step]], [drivers[step] for drivers in transport], [])
            for layer, cell in enumerate(self.cells):
                inputs = [*hidden[max(layer - 1, 0) : layer], *entering[layer]]
                hidden[layer], own[layer], shared = cell(inputs, hidden[layer], own[layer], shared)
            if observed is None or step >= self.history:
                field = torch.lerp(mean, field, self.inertia) + self.head(hidden[-1])[:, 0]
                forecast.append(field)
        return unscaled(torch.stack(forecast[-self.leads :], 1), by)

    def _drivers(self, batch: Batch, names: Sequence[str]) -> list[Tensor]:
        return [scaled(batch[name], self.scaling[name]) for name in names]


def _whole_blocks(channels: int) -> int:
    return -(-channels // _CHANNEL_BLOCK) * _CHANNEL_BLOCK
