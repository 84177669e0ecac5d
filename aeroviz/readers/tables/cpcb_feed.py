"""India's live feed. Its numbers are indices, but it is the best list of station positions."""

from xml.etree import ElementTree

import pandas as pd

from aeroviz.core.errors import UnreadableFileError
from aeroviz.readers.tables.layout import Layout
from aeroviz.readers.tables.networks import CPCB_FEED


def read_feed(data: bytes) -> tuple[Layout, pd.DataFrame]:
    try:
        feed = ElementTree.fromstring(data)
    except ElementTree.ParseError as error:
        raise UnreadableFileError(f"it is cut short or damaged ({error})") from error
    rows = [
        (
            site.get("id"),
            site.get("latitude"),
            site.get("longitude"),
            city.get("id"),
            state.get("id"),
        )
        for state in feed.iter("State")
        for city in state.iter("City")
        for site in city.iter("Station")
    ]
    listed = pd.DataFrame(rows, columns=["station", "lat", "lon", "city", "state"])
    for axis in ("lat", "lon"):
        listed[axis] = pd.to_numeric(listed[axis], errors="coerce")
    listed["name"] = listed["station"]
    return CPCB_FEED, listed.drop_duplicates("station").set_index("station")
