"""Tables as CSV that a spreadsheet shows and never runs."""

import re
from typing import Any

import pandas as pd

# A spreadsheet takes text that opens with one of these for a formula; a signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|[\t\r\n])")
_LINE_BREAK = re.compile(r"\r\n?")


def as_text(cell: Any) -> Any:
    """A cell with an apostrophe in front, if it is text that a spreadsheet would run."""
    if not isinstance(cell, str):
        return cell
    # The CSV writer leaves a lone carriage return unquoted, which would start a new row.
    cell = _LINE_BREAK.sub("\n", cell)
    return f"'{cell}" if _FORMULA.match(cell) else cell


def to_csv(frame: pd.DataFrame, index: bool = False, header: bool = True) -> str:
    """The frame as CSV text. Times are written as they are held, and NaN as an empty cell."""
    safe = frame.reset_index() if index else frame.copy(deep=False)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind == "O":
            column = safe.iloc[:, position]
            changed = {cell: as_text(cell) for cell in column.unique() if as_text(cell) is not cell}
            if changed:
                safe.isetitem(position, column.astype(object).replace(changed))
    safe = safe.rename(columns=as_text)
    return safe.to_csv(index=False, header=header, lineterminator="\n")
