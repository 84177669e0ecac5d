"""Taking turns with other threads and processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from aeroviz.core.progress import report

_SECONDS_BETWEEN_REPORTS = 0.25


@contextmanager
def locked(file: Path, waiting: str) -> Iterator[None]:
    """Holds a lock file. The wait is reported as the task `waiting`, so it can be cancelled."""
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file, timeout=_SECONDS_BETWEEN_REPORTS)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            report(waiting, 0, 1)
    try:
        yield
    finally:
        lock.release()
