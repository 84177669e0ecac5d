"""What a simulated and a downloaded example have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from aeroviz.core.errors import AeroVizError
from aeroviz.core.progress import report


class Example(ABC):
    name: str

    @property
    @abstractmethod
    def folder(self) -> Path:
        """What the patterns of its recipe resolve against."""

    @property
    def size(self) -> int:
        """Bytes to download."""
        return 0

    @abstractmethod
    def ready(self) -> bool: ...

    @abstractmethod
    def _make(self) -> None: ...

    def prepare(self) -> None:
        """Put its files in place. Safe to call again, and from several processes at once."""
        if self.ready():
            return
        try:
            with self._turn():
                if not self.ready():
                    self._make()
        except OSError as error:
            raise AeroVizError(f"{self.folder}: cannot write '{self.name}': {error}") from error

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.folder.with_name(f".{self.folder.name}.lock"))
        while not lock.is_locked:
            with suppress(filelock.Timeout):
                lock.acquire(timeout=1)
            if not lock.is_locked:
                # Reporting gives a listener the chance to cancel the wait.
                report(f"Waiting for another AeroViz to prepare {self.name}", 0, 1)
        try:
            yield
        finally:
            lock.release()
