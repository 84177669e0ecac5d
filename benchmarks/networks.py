"""Networks of the papers' sizes with random weights, which take as long as trained ones."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from aeroviz.cases.case import Case
from aeroviz.forecasting.architecture import find_architecture
from aeroviz.forecasting.checkpoint import Checkpoint, save_checkpoint
from aeroviz.forecasting.design import Design, Provenance
from aeroviz.forecasting.streams import tabulate


def random_network(design: Design, seed: int = 0) -> nn.Module:
    """The output layer, which training starts at zero, is random too."""
    torch.manual_seed(seed)
    network = find_architecture(design.architecture).network(design)
    for weight in network.parameters():
        if weight.ndim > 1 and not weight.any():
            nn.init.normal_(weight, std=0.2)
    return network.eval()


def random_checkpoint(
    case: Case, name: str, start: pd.Timestamp, out: Path, seed: int = 0, **settings: Any
) -> Checkpoint:
    """An untrained model of the case, with its inputs scaled by their values around `start`."""
    architecture = find_architecture(name)
    design = architecture.plan(case, "pm25", architecture.settings_type(**settings))
    streams = architecture.streams(design)
    starts = pd.DatetimeIndex([start])
    values = {name: tabulate(stream, case, starts).rows for name, stream in streams.items()}
    inputs = tuple(
        entry.model_copy(
            update={
                "offset": float(np.nanmean(values[entry.name])),
                "scale": float(np.nanstd(values[entry.name])) or 1.0,
            }
        )
        for entry in design.inputs
    )
    design = design.model_copy(update={"inputs": inputs})
    provenance = Provenance(case=case.name, training=(), simulated=case.simulated)
    constants = {"mean": np.nanmean(values["pm25"], axis=0)}
    return save_checkpoint(out, design, provenance, random_network(design, seed), constants)
