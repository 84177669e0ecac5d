"""The units that station tables use, as those of `core.variables`."""

import re
import unicodedata

from aeroviz.core.variables import SPECIES, VARIABLES
from aeroviz.readers.tables.words import is_index

# For each of AeroViz's units, the spellings of other ones with their (scale, offset).
_CONVERSIONS: dict[str, dict[str, tuple[float, float]]] = {
    "µg/m³": {
        "ug/m3 ugm-3 ugm3 microgram/cubicmeter micrograms/cubicmeter 微克/立方米": (1, 0),
        "mg/m3 mgm-3 mgm3": (1e3, 0),
        "ng/m3 ngm-3 ngm3": (1e-3, 0),
        "kg/m3 kgm-3": (1e9, 0),
    },
    "K": {
        "k kelvin": (1, 0),
        "c degc degreec degreesc celsius": (1, 273.15),
        "f degf degreef fahrenheit": (5 / 9, 459.67 * 5 / 9),
    },
    "%": {"% percent": (1, 0)},
    "Pa": {"pa": (1, 0), "hpa mb mbar millibar": (100, 0), "kpa": (1e3, 0), "mmhg": (133.322, 0)},
    "m/s": {
        "m/s m/sec ms-1": (1, 0),
        "km/h kmh kph": (1 / 3.6, 0),
        "knots knot kt": (0.514444, 0),
        "mph": (0.44704, 0),
    },
    "mm/h": {"mm/h mm/hr mmh-1 mm": (1, 0), "m": (1e3, 0), "in inch inches": (25.4, 0)},
    "m": {"m": (1, 0), "km": (1e3, 0)},
    "deg": {"deg degree degrees": (1, 0)},
}
_WIND_UNITS = {"speed": "m/s", "direction": "deg"}


def conversion(quantity: str, unit: str) -> tuple[float, float] | None:
    """The scale and offset that take `unit` to the quantity's own, if there are any."""
    target = _WIND_UNITS.get(quantity) or VARIABLES[quantity].unit
    spelt = _spelling(unit)
    if spelt == _spelling(target):
        return 1, 0
    known = _CONVERSIONS.get(target, {})
    return next((known[spellings] for spellings in known if spelt in spellings.split()), None)


def is_rate(unit: str) -> bool:
    return "h" in _spelling(unit).removeprefix("inch")


def unit_refusal(quantity: str, unit: str) -> str:
    if quantity not in SPECIES:
        return f"its unit, '{unit}', is not one that AeroViz converts"
    if is_index(unit):
        return "it is an air quality index, not a concentration"
    return f"its unit, '{unit}', is not a mass concentration such as µg/m³"


def _spelling(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u")
    # The US reports mass at local or at standard conditions.
    text = re.sub(r"\s*\((lc|25 ?c)\)$|\s+[ls]c$", "", text.strip())
    return "deg" if text == "°" else re.sub(r"[\s.^*°·]", "", text.replace("−", "-"))
