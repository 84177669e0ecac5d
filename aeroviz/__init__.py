"""Run, verify and present neural forecasts of particulate matter."""

import os
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from aeroviz import api
from aeroviz.core.errors import AeroVizError
from aeroviz.core.version import __version__

# After each product of matrices NumPy's threads would spin, taking a core from every other job.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")

# Each verb is imported on first use, so that `import aeroviz` and `--help` answer at once.
_VERBS = tuple(module.name for module in iter_modules(api.__path__))

__all__ = ["AeroVizError", "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _VERBS:
        raise AttributeError(f"module 'aeroviz' has no attribute {name!r}")
    return getattr(import_module(f"aeroviz.api.{name}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_VERBS])
