import csv
import io

import pandas as pd
import pytest

from aeroviz.core.spreadsheet import to_csv


def cells(frame, **options):
    return list(csv.reader(io.StringIO(to_csv(frame, **options), newline="")))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1"])
def test_a_formula_becomes_text_in_cells_headers_and_the_index(name, dtype):
    column = pd.Series([name], dtype=dtype)
    frame = column.to_frame(name).set_axis(pd.Index([name], name="row"))
    assert cells(frame, index=True) == [["row", f"'{name}"], [f"'{name}"] * 2]
    assert frame.iloc[0, 0] == name


def test_numbers_and_plain_names_are_untouched():
    frame = pd.DataFrame({"city": ["北京", None, "-3.5"], "bias": [-1.5, float("nan"), 2]})
    assert to_csv(frame) == "city,bias\n北京,-1.5\n,\n-3.5,2.0\n"


def test_a_line_break_cannot_start_a_row():
    assert cells(pd.DataFrame({"name": ["a\r=1+1"], "n": [1]}))[1:] == [["a\n=1+1", "1"]]
