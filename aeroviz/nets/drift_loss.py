"""Drift's loss at the places, and the accidents that it is trained to survive."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from aeroviz.nets.batch import Batch
from aeroviz.nets.losses import Objective

# In units of the mean concentration. Only spikes, such as fireworks, lie past it.
_SQUARED_UP_TO = 1.5
_QUANTILE_WEIGHT = 0.3
_LONGEST_OUTAGE_HOURS = 1000


class DriftLoss(Objective):
    """Huber loss on the mean and pinball loss on the quantiles, for each member by itself."""

    levels: Tensor

    def __init__(self, quantiles: Sequence[float], rescaling: float, outages: float) -> None:
        super().__init__()
        self.rescaling, self.outages = rescaling, outages
        self.register_buffer("levels", torch.tensor(quantiles)[:, None])

    def forward(self, forecast: Tensor, batch: Batch) -> Tensor:
        truth = batch["truth"][:, :, None]
        known = truth.isfinite()
        scale = batch["climate"].mean() * batch.get("rescaled", 1.0)
        error = (forecast - truth.nan_to_num()) / scale
        mean, quantiles = error[..., :1, :], error[..., 1:, :]
        huber = functional.huber_loss(mean, torch.zeros_like(mean), "none", _SQUARED_UP_TO)
        pinball = (quantiles * ((quantiles > 0).float() - self.levels)).mean(-2, keepdim=True)
        loss = (huber + _QUANTILE_WEIGHT * pinball).mean(0)
        return 2 * (loss * known).sum() / known.sum().clamp(min=1)

    def errors(self, forecast: Tensor, batch: Batch) -> Tensor:
        return forecast[0, :, :, 0] - batch["truth"]

    def augment(self, batch: Batch) -> Batch:
        """Each sample in a cleaner or dirtier year, with some stations silent until the start."""
        history = batch["history"]
        factor = (self.rescaling * torch.randn_like(history[:, :1, :1])).exp()
        share = 2 * self.outages * torch.rand_like(factor)
        chance, length = torch.rand_like(history[:, :2]).chunk(2, 1)
        age = torch.arange(history.shape[1] - 1, -1, -1, device=history.device)[:, None]
        silent = (chance < share) & (age < _LONGEST_OUTAGE_HOURS * length**3)
        changed = {
            "history": (history * factor).masked_fill_(silent, torch.nan),
            "truth": batch["truth"] * factor,
            "rescaled": factor[..., None],
        }
        if "guidance" in batch:
            # A reference's level is misjudged for two weeks after each upgrade of it.
            changed["guidance"] = batch["guidance"] * (0.1 * torch.randn_like(factor)).exp()
        return batch | changed
