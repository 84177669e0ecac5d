"""A table's measurements, in AeroViz's names and units."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from aeroviz.core.variables import SPECIES, VARIABLES
from aeroviz.readers.tables.numbers import COMPASS_POINTS, REJECTED, read_numbers
from aeroviz.readers.tables.table import Table
from aeroviz.readers.tables.units import conversion, is_rate, unit_refusal
from aeroviz.readers.tables.words import Quantity, is_index, key, quantity_named, split_unit

_GAP_CODES = (-9999, -999.9, -999, -998, 9999)
_WINDS = {"u10", "v10"}
_COLDEST_KELVIN = 150


@dataclass
class Values:
    """For each quantity, the table's rows that hold it (None for all) and (row, column) numbers."""

    found: dict[str, tuple[np.ndarray | None, np.ndarray]] = field(default_factory=dict)
    rain_is_amount: bool = False
    flagged: Counter[str] = field(default_factory=Counter)
    refusals: dict[str, str] = field(default_factory=dict)


def is_wanted(quantity: Quantity | None, variables: Collection[str] | None) -> bool:
    if quantity is None or variables is None:
        return quantity is not None
    if quantity.name in ("speed", "direction"):
        return not _WINDS.isdisjoint(variables)
    return quantity.name in variables


def read_values(table: Table, variables: Collection[str] | None) -> Values:
    plan, values = table.plan, Values()
    if "item" in table:
        items = table["item"]
        named = {text: quantity_named(text, plan.aliases) for text in items.texts}
        offered = {text: q for text, q in named.items() if q and is_wanted(q, variables)}
        for quantity in _best(offered.values()):
            texts = [text for text, other in offered.items() if _same(other, quantity)]
            rows = items.spread([text in texts for text in items.texts], bool)
            _read(
                table.where(rows),
                plan.value_columns,
                texts[0],
                quantity,
                values,
                np.flatnonzero(rows),
            )
    else:
        columns = {q: c for c, q in reversed(plan.quantities.items()) if is_wanted(q, variables)}
        for quantity in _best(list(columns)[::-1]):
            column = columns[quantity]
            _read(table, [column], plan.header.cells[column], quantity, values, None)
    return values


def why_no_pm25(words: Collection[str], aliases: tuple[tuple[str, str], ...]) -> str:
    """From a table's headings or items."""
    quantities = {q.name for word in words if (q := quantity_named(word, aliases))}
    if others := [VARIABLES[name].label for name in ("pm10", "pm1") if name in quantities]:
        return f"it has {' and '.join(others)} but no PM2.5"
    if index := next(filter(is_index, words), None):
        return f"'{index}' is an air quality index, not a concentration"
    listed = ", ".join(list(filter(None, words))[:20])
    return f'none of these is PM2.5: {listed}. If one is, name it: variable = "..." (--variable)'


def derive_winds(columns: dict[str, np.ndarray]) -> None:
    """Replace speed and direction, which is where the wind comes from, by u10 and v10."""
    speed, direction = columns.pop("speed", None), columns.pop("direction", None)
    if speed is None or direction is None or columns.keys() >= _WINDS:
        return
    angle = np.radians(np.where((direction >= 0) & (direction <= 360), direction, np.nan))
    # A vector is as faulty as its length: a fault must not pass as one small component.
    speed = np.where(speed >= 0, speed, np.nan)
    for name, part in (("u10", np.sin(angle)), ("v10", np.cos(angle))):
        component = np.where(speed > VARIABLES[name].highest, speed, -speed * part)
        columns[name] = np.where(speed == 0, np.float32(0), component)


def _same(one: Quantity, other: Quantity) -> bool:
    # A network's codes for one species (two methods, say) are one series; two wind sensors are not.
    is_method = one.name in SPECIES and min(one.rank, other.rank) >= 0
    same_kind = is_index(one.stated_unit) == is_index(other.stated_unit)
    return one == other or (
        is_method and same_kind and (one.name, one.stated_unit) == (other.name, other.stated_unit)
    )


def _best(quantities: Collection[Quantity]) -> list[Quantity]:
    best: dict[str, Quantity] = {}
    for quantity in sorted(quantities, key=lambda quantity: quantity.rank):
        best.setdefault(quantity.name, quantity)
    return list(best.values())


def _read(
    table: Table,
    columns: list[int],
    heading: str,
    quantity: Quantity,
    values: Values,
    rows: np.ndarray | None,
) -> None:
    name, layout = quantity.name, table.plan.layout
    units, unit_of_row = _units(table, quantity)
    conversions = [conversion(name, unit) for unit in units]
    if units and not any(conversions):
        values.refusals[name] = unit_refusal(name, units[0])
        return
    cells = table.cells.block(columns, table.rows)
    words = (
        COMPASS_POINTS
        if name == "direction"
        else {layout.no_rain: 0.0}
        if name == "rain" and layout.no_rain
        else None
    )
    numbers = read_numbers(
        cells,
        heading,
        values.flagged,
        highest=VARIABLES[name].highest if name in VARIABLES else 360,
        marks=layout.rejecting_marks,
        words=words,
        gap_codes=_GAP_CODES,
    )
    if (
        quantity.usual_unit == "K"
        and units == ["K"]
        and np.any(numbers < _COLDEST_KELVIN)
        and not np.any(numbers >= _COLDEST_KELVIN)
    ):
        values.refusals[name] = (
            f"'{heading}' is not in kelvin: head it '{heading} (C)' if it is in °C"
        )
        return
    if len(set(conversions)) == 1 and conversions[0]:
        scale, offset = conversions[0]
        numbers = (numbers * scale + offset).astype(np.float32)[cells.codes]
    else:
        factors = np.array([c or (np.nan, 0) for c in conversions]).reshape(-1, 2)[unit_of_row]
        raw = numbers[cells.codes]
        numbers = (raw * factors[:, :1] + factors[:, 1:]).astype(np.float32)
        values.flagged["in a unit of another kind"] += int(
            np.sum(np.isfinite(raw) & np.isnan(numbers))
        )
    if "flag" in table:
        flags = table["flag"]
        passes = [
            text.casefold().removesuffix(".0").replace(" ", "") in layout.valid_flags.split()
            for text in flags.texts
        ]
        rejected = ~flags.spread(passes, bool)
        values.flagged[REJECTED] += int(np.isfinite(numbers[rejected]).sum())
        numbers[rejected] = np.nan
    if name == "rain":
        values.rain_is_amount = not any(map(is_rate, units))
    values.found[name] = rows, numbers


def _units(table: Table, quantity: Quantity) -> tuple[list[str], np.ndarray]:
    """The units of a quantity's values, and which of them each row is in."""
    is_pm = quantity.name in SPECIES
    stated = quantity.stated_unit or (
        split_unit(table.heading("value"))[1] if "item" in table and "value" in table else ""
    )
    given = table.options.units if is_pm else None
    if given and not is_index(stated) and not conversion(quantity.name, stated):
        stated = ""  # The user's word settles a unit that the file has mistyped.
    usual = stated or given or quantity.usual_unit
    if "unit" in table and ("item" in table or (is_pm and not stated)):
        column = table["unit"]
        units = [text if key(text) or text == "%" else usual for text in column.texts]
        if given:
            units = [u if is_index(u) or conversion(quantity.name, u) else given for u in units]
        return units, column.codes
    return [usual], np.zeros(0, np.intp)
