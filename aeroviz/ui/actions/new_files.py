"""Notices new or changed files of the open case, and new models. It draws nothing itself."""

import asyncio
from contextlib import suppress

import panel as pn

from aeroviz.cases.case import Case, open_case
from aeroviz.core.errors import AeroVizError
from aeroviz.forecasting.catalog import Catalog
from aeroviz.plots.clock import time_label
from aeroviz.plots.scene import Scene
from aeroviz.ui.session import Session

ORDER = 99
SECONDS_BETWEEN_LOOKS = 4.0


class Lookout:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._sighted: Case | None = None

    def changed(self, shown: Scene) -> Catalog | None:
        """The case and models as they now are, once they load and have stood still for a look."""
        # Files that are half copied, or a recipe half edited, leave the present picture alone.
        with suppress(AeroVizError, OSError):
            case = open_case(shown.case.recipe_path)
            before, self._sighted = self._sighted, case
            if case is before or case is shown.case:
                catalog = self.session.library.catalog(case, shown.species)
                return None if catalog is shown.catalog else catalog
        return None

    async def look(self) -> None:
        session, scene = self.session, self.session.scene
        if scene is None or session.jobs.busy:
            return
        catalog = await asyncio.to_thread(self.changed, scene)
        if catalog is None or session.scene is None or session.scene.catalog is not scene.catalog:
            return
        session.reload()
        case = catalog.case
        if case.span.end > scene.case.span.end:
            session.note(f"New observations, up to {time_label(case.span.end, case.timezone)}.")
        elif case is not scene.case:
            session.note("The case's files have changed, and are shown as they now are.")


def action(session: Session) -> pn.Spacer:
    document = pn.state.curdoc
    if document is not None and document.session_context is not None:
        period = round(1000 * SECONDS_BETWEEN_LOOKS)
        pn.state.add_periodic_callback(Lookout(session).look, period)
    return pn.Spacer(visible=False)
