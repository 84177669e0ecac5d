"""Opening NetCDF files safely: one thread at a time, and never one that is cut short."""

import math
import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar

import numpy as np

from aeroviz.core.errors import AeroVizError, UnreadableFileError

if TYPE_CHECKING:
    import netCDF4

# The netCDF library is not thread-safe. Hold this from opening to closing, to read or to write.
NETCDF_LOCK = threading.RLock()
CLASSIC_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
HDF_MAGIC = b"\x89HDF\r\n\x1a\n"
NETCDF_MAGIC = (*CLASSIC_MAGIC, HDF_MAGIC)
_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))
_Extent = tuple[list[int], int, int]  # a variable's dimensions, bytes a value and first byte


@dataclass(frozen=True)
class RawFile:
    """An open file's global attributes and its variables, which behave as netCDF4's do."""

    attributes: Mapping[str, Any]
    variables: Mapping[str, Any]


@contextmanager
def open_netcdf(path: Path) -> Iterator["netCDF4.Dataset"]:
    import netCDF4

    _check_classic_length(path)
    with NETCDF_LOCK:
        try:
            with netCDF4.Dataset(path) as dataset:
                yield dataset
        except (OSError, RuntimeError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UnreadableFileError(f"{path}: cut short or damaged ({cause})") from error


@contextmanager
def writing_netcdf(target: Path) -> Iterator[None]:
    """Hold this to write. To the library, a full disk is an "HDF error" or a lack of permission."""
    with NETCDF_LOCK:
        try:
            yield
        except (OSError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise AeroVizError(
                f"{target}: it cannot be written ({cause}). Is the disk full, or read-only?"
            ) from error


def read_numbers(variable: "netCDF4.Variable", index: Any = ...) -> np.ndarray:
    """A slab, unpacked, with NaN for its fill values."""
    values = np.ma.asarray(variable[index])
    precision = np.result_type(values.dtype, np.float32)
    return np.ma.filled(values.astype(precision, copy=False), np.nan)


def _check_classic_length(path: Path) -> None:
    """The library reads past the end of a classic file as zeros, so measure the file first."""
    size = path.stat().st_size
    with path.open("rb") as file:
        magic = file.read(4)
        if magic not in CLASSIC_MAGIC:
            return
        try:
            needed = _ClassicHeader(file, version=magic[3]).file_length()
        except (struct.error, LookupError, ValueError, OSError) as error:
            raise UnreadableFileError(f"{path}: its header is cut short or damaged") from error
    if size < needed:
        raise UnreadableFileError(f"{path}: cut short, at {size:,} of {needed:,} bytes")


class _ClassicHeader:
    """Walks a header of the NetCDF classic format, to learn where the last value ends."""

    # A run's files all list the same hundreds of variables, so the latest list is remembered.
    _latest: ClassVar[tuple[bytes, list[_Extent]]] = b"", []

    def __init__(self, file: BinaryIO, version: int) -> None:
        self._file = file
        self._word = struct.Struct(">I")
        self._count = struct.Struct(">Q" if version == 5 else ">I")
        self._typed = struct.Struct(">IQ" if version == 5 else ">II")
        self._offset = struct.Struct(">I" if version == 1 else ">Q")

    def file_length(self) -> int:
        records = self._read(self._count)
        lengths = [self._read(self._count) for _ in self._named_items()]
        self._skip_attributes()
        fixed, growing = [], []
        for dimensions, item_bytes, begin in self._variables():
            shape = [lengths[dimension] for dimension in dimensions]
            size = item_bytes * math.prod(n or 1 for n in shape)
            if shape and shape[0] == 0:
                growing.append((begin + size, size))
            else:
                fixed.append(begin + size)
        # Records are padded to four bytes, unless there is only one variable in them.
        stride = sum(size + (-size % 4 if len(growing) > 1 else 0) for _, size in growing)
        ends = [end + (records - 1) * stride for end, _ in growing if records]
        return max(fixed + ends, default=0)

    def _variables(self) -> list[_Extent]:
        first = self._file.tell()
        text, found = _ClassicHeader._latest
        if text and self._file.read(len(text)) == text:
            return found
        self._file.seek(first)
        found = []
        for _ in self._named_items():
            dimensions = [self._read(self._count) for _ in range(self._read(self._count))]
            self._skip_attributes()
            item_bytes = _TYPE_BYTES[self._read(self._word)]
            self._read(self._count)
            found.append((dimensions, item_bytes, self._read(self._offset)))
        size = self._file.tell() - first
        self._file.seek(first)
        _ClassicHeader._latest = self._file.read(size), found
        return found

    def _read(self, number: struct.Struct) -> int:
        return number.unpack(self._file.read(number.size))[0]

    def _named_items(self) -> Iterator[None]:
        self._read(self._word)
        for _ in range(self._read(self._count)):
            name_length = self._read(self._count)
            if not name_length:
                raise ValueError("an item without a name")
            self._file.seek(name_length + -name_length % 4, 1)
            yield

    def _skip_attributes(self) -> None:
        # A wrfout has a thousand of these, so each costs two reads and no further call.
        file, count, typed = self._file, self._count, self._typed
        self._read(self._word)
        for _ in range(self._read(count)):
            (name_length,) = count.unpack(file.read(count.size))
            file.seek(name_length + -name_length % 4, 1)
            kind, length = typed.unpack(file.read(typed.size))
            size = _TYPE_BYTES[kind] * length
            file.seek(size + -size % 4, 1)
