"""The controls for a baseline, a threshold and an index. Each choice holds across views."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from aeroviz.core.variables import CONCENTRATION_UNIT
from aeroviz.plots.choices import baseline_of, index_of, threshold_of
from aeroviz.plots.scene import Scene
from aeroviz.ui.session import Session
from aeroviz.ui.state import State
from aeroviz.ui.widgets import COMPACT, SLIM, Markup, bind, segments
from aeroviz.verification.indices import index_titles
from aeroviz.verification.tables import PERSISTENCE


def captioned(caption: str, *widgets: Any) -> pn.Row:
    label = Markup(caption, align="center", styles={"color": "var(--av-muted)"})
    return pn.Row(label, *widgets, margin=0, align="center", styles={"gap": "8px", "flex": "none"})


def baseline_choice(session: Session, shown: Callable[[Scene], str] = baseline_of) -> pn.Row:
    """Offers every model that fits; one that is not being compared joins the comparison."""
    state = session.state

    def choose(name: str) -> None:
        joins = name not in (*state.models, PERSISTENCE)
        state.param.update(baseline=name, models=[*state.models, *[name] * joins])

    def describe(scene: Scene) -> dict[str, Any]:
        return {"options": list(scene.colours), "value": shown(scene)}

    select = pmui.Select(width=170, sx=SLIM, css_classes=["baseline-choice"], **COMPACT)
    return captioned("Baseline", bind(session, select, describe, choose))


def threshold_choice(
    session: Session, caption: str = "Above", shown: Callable[[Scene], float] = threshold_of
) -> pn.Row:
    lowest, highest = State.param.threshold.bounds

    def choose(text: str) -> None:
        try:
            session.state.threshold = float(text or lowest)
        except ValueError:
            session.note(f"A threshold is a number from {lowest} to {highest:,}, not “{text}”.")

    def describe(scene: Scene) -> dict[str, Any]:
        return {"value": f"{shown(scene):g}"}

    slim = {"& input": {"py": "4px !important", "px": "8px", "textAlign": "right"}}
    entry = pmui.TextInput(width=62, sx=slim, css_classes=["threshold-choice"], **COMPACT)
    return captioned(f"{caption} ({CONCENTRATION_UNIT})", bind(session, entry, describe, choose))


def index_choice(session: Session) -> Any:
    options = {title: name for name, title in index_titles().items()}
    return bind(
        session,
        pmui.Select(options=options, width=215, sx=SLIM, css_classes=["index-choice"], **COMPACT),
        lambda scene: {"value": index_of(scene).name},
        lambda name: session.state.param.update(index=name),
    )


def colours_choice(session: Session) -> pn.Row:
    """A smooth scale for maps, or an index's colours. No index has a table for PM1."""
    index = index_choice(session)
    kinds = segments(session, "map_colours", {"smooth": "Smooth", "index": "Index"})
    row = captioned("Colours", kinds, index)

    def follow() -> None:
        if (scene := session.scene) is not None:
            row.visible = scene.species in index_of(scene).species
            index.visible = session.state.map_colours == "index"

    session.watch(follow)
    follow()
    return row
