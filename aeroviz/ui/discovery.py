"""Views and actions join the app by being files in their folder."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


@cache
def modules_in(folder: str) -> tuple[ModuleType, ...]:
    package = import_module(f"{__package__}.{folder}")
    names = sorted(module.name for module in iter_modules(package.__path__))
    return tuple(import_module(f"{package.__name__}.{name}") for name in names)
