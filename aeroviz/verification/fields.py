"""Scores of whole fields: SSIM and the fractions skill score, weighted by area."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from aeroviz.core.errors import AeroVizError
from aeroviz.verification.comparison import By, Comparison, NoPairs
from aeroviz.verification.pairs import Pairs
from aeroviz.verification.score_table import check_threshold, score_query, tidy
from aeroviz.verification.scores import ratio
from aeroviz.verification.selection import ALL, Selection
from aeroviz.verification.slices import ROW_SLICES, as_names, split

SSIM_WINDOW = 7
FSS_WINDOWS = (1, 3, 5, 9, 17)
_LUMINANCE_FLOOR, _CONTRAST_FLOOR = 0.01**2, 0.03**2


def window_means(field: np.ndarray, size: int) -> np.ndarray:
    """The mean of every square window that lies wholly inside (..., y, x)."""
    sums = np.zeros((*field.shape[:-2], field.shape[-2] + 1, field.shape[-1] + 1))
    np.cumsum(field, axis=-1, dtype=np.float64, out=sums[..., 1:, 1:])
    np.cumsum(sums, axis=-2, out=sums)
    rows = sums[..., size:, :] - sums[..., :-size, :]
    return (rows[..., size:] - rows[..., :-size]) / size**2


def _at_centres(area: np.ndarray, size: int) -> np.ndarray:
    rows, columns = area.shape[0] - size + 1, area.shape[1] - size + 1
    return area[size // 2 :, size // 2 :][: max(rows, 0), : max(columns, 0)]


def ssim(forecast: np.ndarray, observed: np.ndarray, area: np.ndarray) -> float:
    """Of two (y, x) fields scaled together to 0..1, over the 7 × 7 windows without a gap."""
    present = np.isfinite(forecast + observed)
    if not present.any():
        return np.nan
    (top, bottom), (left, right) = (np.flatnonzero(present.any(axis))[[0, -1]] for axis in (1, 0))
    box = np.s_[top : bottom + 1, left : right + 1]
    present, both = present[box], np.stack([forecast[box], observed[box]]).astype(np.float64)
    if min(present.shape) < SSIM_WINDOW:
        return np.nan
    lowest, highest = both[:, present].min(), both[:, present].max()
    f, o = np.where(present, (both - lowest) / (highest - lowest or 1), 0)
    mean_f, mean_o, squares, product, whole = window_means(
        np.stack([f, o, f * f + o * o, f * o, present]), SSIM_WINDOW
    )
    unbiased = SSIM_WINDOW**2 / (SSIM_WINDOW**2 - 1)
    agreement, brightness = mean_f * mean_o, mean_f**2 + mean_o**2
    luminance = (2 * agreement + _LUMINANCE_FLOOR) / (brightness + _LUMINANCE_FLOOR)
    structure = (2 * unbiased * (product - agreement) + _CONTRAST_FLOOR) / (
        unbiased * (squares - brightness) + _CONTRAST_FLOOR
    )
    weights = _at_centres(area[box], SSIM_WINDOW) * (whole == 1)
    return float(ratio((luminance * structure * weights).sum(), weights.sum()))


def fraction_sums(
    forecast: np.ndarray, observed: np.ndarray, area: np.ndarray, threshold: float, size: int
) -> np.ndarray:
    """Σ(f − o)² and Σ(f² + o²) of event fractions in (y, x); a gap is an event in neither."""
    present = np.isfinite(forecast + observed)
    f, o = window_means(np.stack([forecast > threshold, observed > threshold]) & present, size)
    weights = _at_centres(area, size)
    return np.array([(weights * (f - o) ** 2).sum(), (weights * (f * f + o * o)).sum()])


def field_scores(comparison: Comparison, selection: Selection = ALL) -> pd.DataFrame:
    """A row for each model, `start` and `lead`: the scores of that one field."""
    case = comparison.case
    query = comparison.query(selection, place="grid")
    groups = split(case, query.table, ("start", "lead", "month"))
    scores = ("rmse", "mae", "bias", "nrmse")
    table = score_query(comparison, query, groups, scores)
    area, shape = case.grid.cell_area, case.grid.shape

    def similarity(pairs: Pairs) -> list[tuple[float, ...]]:
        codes = groups.row_codes[pairs.chunk]
        return [
            (model, codes[row], ssim(f[row].reshape(shape), o[row].reshape(shape), area), weight)
            for model, (f, o) in enumerate(pairs)
            for row in zip(*np.nonzero(codes >= 0), strict=True)
            if (weight := np.isfinite(o[row]) @ area.ravel())
        ]

    # In the table's order: by model, and then by field.
    _, _, values, areas = zip(*sorted(comparison.add_up(query, similarity)[0]), strict=True)
    table.insert(table.columns.get_loc("nrmse") + 1, "ssim", values)
    return table.assign(area=areas)


def fractions_skill(
    comparison: Comparison,
    selection: Selection = ALL,
    by: By = (),
    *,
    threshold: float,
    windows: Sequence[int] = FSS_WINDOWS,
) -> pd.DataFrame:
    """`fss` for each `window`, in cells. Sums go over all fields before they are divided."""
    check_threshold(threshold, ())
    case = comparison.case
    query = comparison.query(selection, by, place="grid")
    if not set(as_names(by)) <= set(ROW_SLICES):
        raise AeroVizError("the fractions skill score is of whole fields: split by time or lead")
    groups = split(case, query.table, by)
    area, shape = case.grid.cell_area, case.grid.shape
    sizes = [size for size in windows if 0 < size <= min(shape)]
    if not sizes:
        raise NoPairs("No window fits inside the grid.")

    def add(pairs: Pairs) -> np.ndarray:
        codes = groups.row_codes[pairs.chunk]
        sums = np.zeros((len(sizes), len(pairs.forecasts), len(groups.row_labels), 3))
        for model, (f, o) in enumerate(pairs):
            for row in zip(*np.nonzero(codes >= 0), strict=True):
                fields = f[row].reshape(shape), o[row].reshape(shape)
                sums[:, model, codes[row], 0] += np.isfinite(o[row]).sum()
                sums[:, model, codes[row], 1:] += [
                    fraction_sums(*fields, area, threshold, size) for size in sizes
                ]
        return sums

    tables = []
    for size, sums in zip(sizes, comparison.add_up(query, add)[0], strict=True):
        columns = {"n": sums[..., 0].astype(np.int64), "fss": 1 - ratio(sums[..., 1], sums[..., 2])}
        table = tidy(comparison, query.table.models, groups, columns)
        table.insert(table.columns.get_loc("n"), "window", size)
        tables.append(table.assign(km=size * float(np.sqrt(area.mean()))))
    return pd.concat(tables, ignore_index=True)
