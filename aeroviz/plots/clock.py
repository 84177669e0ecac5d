"""Times as a reader sees them: local, and always with their zone."""

import pandas as pd


def zone_label(time: pd.Timestamp, timezone: str) -> str:
    """Such as UTC+8 or UTC+5:30, at this moment."""
    offset = _local(time, timezone).strftime("%z")
    hours, minutes = int(offset[1:3]), offset[3:5]
    if not hours and minutes == "00":
        return "UTC"
    sign = "+" if offset[0] == "+" else "−"
    return f"UTC{sign}{hours}" + ("" if minutes == "00" else f":{minutes}")


def time_label(time: pd.Timestamp, timezone: str) -> str:
    """Such as Sat 15 Jan 2022, 20:00 UTC+8."""
    local = _local(time, timezone)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M} {zone_label(time, timezone)}"


def time_axis_label(times: pd.DatetimeIndex, timezone: str) -> str:
    """Names the offset, or the zone where the clocks change within these times."""
    offsets = {zone_label(time, timezone) for time in times[:: max(len(times) // 12, 1)]}
    offsets |= {zone_label(time, timezone) for time in times[-1:]}
    return f"Local time ({offsets.pop() if len(offsets) == 1 else timezone})"


def _local(time: pd.Timestamp, timezone: str) -> pd.Timestamp:
    return pd.Timestamp(time).tz_localize("UTC").tz_convert(timezone)
