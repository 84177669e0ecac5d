"""The analyst's choices in a scene, each with what stands in for it when none is made."""

from datetime import date

from aeroviz.plots.scene import Scene
from aeroviz.verification.episodes import default_rule
from aeroviz.verification.indices import Index, case_index, index_named
from aeroviz.verification.tables import PERSISTENCE


def baseline_of(scene: Scene) -> str:
    chosen = scene.choices.get("baseline", "")
    return chosen if chosen in scene.models else PERSISTENCE


def threshold_of(scene: Scene) -> float:
    chosen = scene.choices.get("threshold")
    return float(chosen or default_rule(scene.case, scene.species, scene.period).threshold)


def index_of(scene: Scene, on: date | None = None) -> Index:
    """The chosen edition, else the case's that is in force `on` a day or as the period ends."""
    if chosen := scene.choices.get("index"):
        return index_named(chosen)
    return case_index(scene.case, on or scene.period.dates(scene.case.timezone)[1])
