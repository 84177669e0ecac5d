"""What a caller names, alone or in a list: models, cities, slices and the like."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from aeroviz.core.errors import AeroVizError
from aeroviz.forecasting.external import Predictions

Names = str | Iterable[str]


class NamedModels:
    """Sorts what a user passes as models into names, checkpoint files and own predictions."""

    def __init__(
        self, trained_on: str | tuple[str, ...] = (), hindcast: bool | None = None
    ) -> None:
        self.trained_on, self.hindcast = trained_on, hindcast
        self.names: list[str] = []
        self.checkpoints: list[Path] = []
        self.extra: dict[str, Predictions] = {}

    @property
    def files(self) -> list[Path]:
        return [own.source for own in self.extra.values() if isinstance(own.source, Path)]

    def add(self, given: Any) -> None:
        if given is None:
            return
        if isinstance(given, dict):
            for name, source in given.items():
                self._own(name, source)
        elif isinstance(given, list | tuple | set):
            for each in given:
                self._one(each)
        else:
            is_list = isinstance(given, str) and not Path(given).is_file()
            for each in words_of(given) if is_list else [given]:
                self._one(each)

    def _one(self, given: Any) -> None:
        if isinstance(given, dict):
            self.add(given)
        elif not isinstance(given, str | Path):
            self._own("predictions", given)
        elif (path := Path(given)).suffix == ".safetensors":
            self._refuse_twice(path.stem, self.names)
            self.checkpoints.append(path.expanduser().absolute())
            self.names.append(path.stem)
        elif isinstance(given, Path) or path.suffix in (".nc", ".nc4"):
            self._own(path.stem, path)
        else:
            self._refuse_twice(given, [checkpoint.stem for checkpoint in self.checkpoints])
            self.names.append(given)

    @staticmethod
    def _refuse_twice(name: str, taken: list[str]) -> None:
        if name in taken:
            raise AeroVizError(f"two of the models are called '{name}': rename a checkpoint file")

    def _own(self, name: str, source: Any) -> None:
        if name in self.extra:
            raise AeroVizError(f"two of your predictions are called '{name}': name each one")
        if not isinstance(source, Predictions):
            source = Predictions(source)
        given = source.source
        source = Predictions(
            # Workers have their own current folder.
            Path(given).expanduser().absolute() if isinstance(given, str | Path) else given,
            source.trained_on or self.trained_on,
            self.hindcast if source.hindcast is None else source.hindcast,
        )
        self.extra[name] = source
        self.names.append(name)


def texts_of(values: Any) -> tuple[str, ...]:
    one = isinstance(values, str) or not isinstance(values, Iterable)
    return tuple(str(value) for value in ([values] if one else values))


def words_of(given: Names) -> tuple[str, ...]:
    """Names from a list, or from text with commas."""
    words = (word.strip() for text in texts_of(given) for word in text.split(","))
    return tuple(dict.fromkeys(word for word in words if word))
