"""Elements to Bokeh models."""

from typing import Any

import holoviews as hv
from bokeh.core.property.bases import Property
from bokeh.document import Document


def _is_valid(kind: Any, value: Any) -> bool:
    try:
        kind.validate(value, False)
    except ValueError:
        return False
    return True


# Bokeh and HoloViews switch validation off now and then, for the whole process, and Bokeh's own
# test then passes anything. A page sent meanwhile would get colours that no browser can read.
Property.is_valid = _is_valid


def to_bokeh(element: Any) -> Any:
    """A Bokeh model that belongs to no page yet. Call it inside `theme.drawing()`."""
    # Left to itself, HoloViews would take whichever browser's document is current just then.
    # It heeds `doc` only in its server mode.
    renderer = hv.Store.renderers["bokeh"].instance(mode="server")
    return renderer.get_plot(element, doc=Document()).state
