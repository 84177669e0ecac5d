"""A table's cells with their emphasis and colour, for slides and static figures."""

from dataclasses import dataclass

import numpy as np

from aeroviz.plots.figure import Figure
from aeroviz.plots.scales import rgb
from aeroviz.plots.theme import LIGHT

_DARK_FILL = 110  # of 255, by the eye's weights for red, green and blue


@dataclass(frozen=True)
class StyledCell:
    text: str
    bold: bool
    fill: str  # empty for none

    @property
    def colour(self) -> str:
        dark = self.fill and np.dot(rgb(self.fill), (0.299, 0.587, 0.114)) < _DARK_FILL
        return "#ffffff" if dark else LIGHT.ink


def styled_cells(figure: Figure) -> list[list[StyledCell]]:
    assert figure.cells is not None
    texts = figure.cells.to_numpy()
    strong = np.zeros(texts.shape, bool) if figure.strong is None else figure.strong.to_numpy()
    fills = np.full(texts.shape, "") if figure.fills is None else figure.fills.fillna("").to_numpy()
    return [
        [
            StyledCell(str(text), bool(bold), str(fill))
            for text, bold, fill in zip(*row, strict=True)
        ]
        for row in zip(texts, strong, fills, strict=True)
    ]
