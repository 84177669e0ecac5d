"""Puts a nowcasting network between a batch and µg/m³."""

from torch import Tensor, nn

from aeroviz.nets.batch import Batch, Scaling, as_channels, scaled, trimmed, unscaled
from aeroviz.nets.recurrent import RecurrentStack
from aeroviz.nets.unet import UNet


class Nowcaster(nn.Module):
    def __init__(
        self,
        body: UNet | RecurrentStack,
        *,
        species: str,
        scaling: Scaling,
        margin: int,
        predicts_change: bool,
    ) -> None:
        super().__init__()
        self.body, self.species, self.scaling = body, species, scaling
        self.margin, self.predicts_change = margin, predicts_change
        # Fields fill a small part of the max-abs range, so a random output would be far off.
        for tensor in body.outc.parameters():
            nn.init.zeros_(tensor)

    def forward(self, batch: Batch) -> Tensor:
        frame = as_channels([scaled(batch[name][:, 0], by) for name, by in self.scaling.items()])
        output = self.body(frame, self.margin)
        by = self.scaling[self.species]
        if self.predicts_change:
            return trimmed(batch[self.species], self.margin) + output * by[1]
        return unscaled(output, by)
