"""Progress of long work, reported to whoever listens in the current thread."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(Exception):
    """Raised by a listener to stop the work that reports to it."""


@contextmanager
def reporting(listener: Listener | None) -> Iterator[None]:
    """Send `(task, done, total)` for all work inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener(task, done, total)


def track(items: Collection[Item], task: str) -> Iterator[Item]:
    for done, item in enumerate(items):
        report(task, done, len(items))
        yield item
    if len(items):
        report(task, len(items), len(items))
