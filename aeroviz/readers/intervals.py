"""The span of a mean, as a user or a network's description writes it."""

import re

import pandas as pd

from aeroviz.core.errors import AeroVizError

_MINUTES_IN = {"min": 1, "h": 60, "d": 1440}


def parse_interval(text: str) -> pd.Timedelta:
    match = re.fullmatch(r"(\d{1,4})\s*(min|h|d)", text.strip().casefold())
    if not match or not int(match[1]):
        raise AeroVizError(f"'{text}' is not an interval: write 15min, 1h or 1d")
    return pd.Timedelta(seconds=60 * int(match[1]) * _MINUTES_IN[match[2]])
