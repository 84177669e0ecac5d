"""Switches between light and dark."""

from typing import Any

import panel_material_ui as pmui

from aeroviz.ui.session import Session
from aeroviz.ui.widgets import COMPACT

ORDER = 90


def action(session: Session) -> Any:
    def switch(event: Any) -> None:
        session.state.theme = "light" if session.state.theme == "dark" else "dark"

    return pmui.IconButton(
        icon="contrast", description="Light or dark", color="default", on_click=switch, **COMPACT
    )
