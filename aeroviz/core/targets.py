"""Where a user's file may be written."""

import re
from collections.abc import Sequence
from pathlib import Path

from aeroviz.core.errors import AeroVizError

WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # not files, there


def check_target(path: Path, suffixes: Sequence[str], force: bool) -> None:
    if path.suffix.lower() not in suffixes:
        raise AeroVizError(f"{path}: its name must end in {' or '.join(suffixes)}")
    check_free(path, force)


def check_free(path: Path, force: bool) -> None:
    if path.is_dir():
        raise AeroVizError(f"{path} exists, and it is a folder: choose another name")
    if path.exists() and not force:
        raise AeroVizError(f"{path} exists: choose another name, or replace it with --force")
