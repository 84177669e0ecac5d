"""The folders that the app may read. Every path that a browser names is checked here."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aeroviz.core.errors import AeroVizError


@dataclass(frozen=True)
class Folders:
    roots: tuple[Path, ...]

    @classmethod
    def of(cls, folders: Iterable[str | Path]) -> "Folders":
        return cls(tuple(dict.fromkeys(Path(folder).expanduser().resolve() for folder in folders)))

    def allows(self, path: Path) -> bool:
        """Whether it is inside, both as spelt and where its links lead, and is not hidden."""
        # The spelling comes first: on Windows, merely resolving a network path calls its host.
        if "\0" in str(path) or not self._holds(path):
            return False
        return self._holds(Path(os.path.realpath(path)))

    def require(self, path: Path) -> Path:
        """The same answer whether or not something is there, so that it gives nothing away."""
        if not self.allows(path):
            raise AeroVizError(
                f"{path}: it is hidden, or it lies or leads outside the workspace and the data "
                "folders. Whoever starts AeroViz can add a folder: aeroviz serve --data-folder DIR"
            )
        return path

    def members(self, folder: Path) -> list[Path]:
        """What can be read in a folder: its folders and then its files, by name."""
        if not os.access(self.require(folder), os.R_OK | os.X_OK) or not folder.is_dir():
            return []
        with os.scandir(folder) as entries:
            found = [
                (not entry.is_dir(), entry.name)
                for entry in entries
                if not entry.name.startswith(".")
                and (not entry.is_symlink() or self.allows(Path(entry.path)))
                and os.access(entry.path, os.R_OK)
            ]
        return [folder / name for _, name in sorted(found)]

    def _holds(self, path: Path) -> bool:
        # This refuses `..` along with hidden names.
        return any(
            path.is_relative_to(root)
            and not any(part.startswith(".") for part in path.relative_to(root).parts)
            for root in self.roots
        )
