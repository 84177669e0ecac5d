"""`aeroviz.open_case`."""

from pathlib import Path

from aeroviz.cases import case as cases
from aeroviz.core.workspace import Workspace


def open_case(case: str | Path | cases.Case, workspace: str | Path | Workspace = ".") -> cases.Case:
    """A case by name, ready to use: an example's files are downloaded if they are missing."""
    opened = cases.open_case(case, workspace)
    if opened.example:
        opened.example.prepare()
    return opened
