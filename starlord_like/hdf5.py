"""What grid and posterior files share: HDF5 in the netCDF-4 layout, with a format name and version."""

import io
import os
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError
from starlord_like.seals import Kind


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Open a file for reading, and turn whatever h5py makes of damage into one error."""
    try:
        # Through a file object HDF5 takes no lock, and does not mind the file being open elsewhere.
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"the file is damaged or incomplete ({error}). Copy or create it again.") from error


@contextmanager
def new_hdf5(path: Path, kind: Kind) -> Iterator[h5py.File]:
    """Write a file that ends in a blank seal, which lies past the end that HDF5 knows of."""
    with _PatientFile(path, "w+") as stream:
        try:
            with h5py.File(stream, "w", track_order=True) as file:
                yield file
            stream.seek(0, os.SEEK_END)
            stream.write(kind.blank.encode())
        finally:
            if stream.failure:
                raise stream.failure


class _PatientFile(io.FileIO):
    """HDF5 crashes the process if it cannot finish a file. So a failed write is only raised once it has let go."""

    failure: OSError | None = None

    def write(self, content: Any) -> int:
        rest = whole = memoryview(content).cast("B")
        try:
            while len(rest) and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return 0


def is_of_first_release(path: Path, expected: str, attributes: Set[str]) -> bool:
    """Whether it has this format with exactly these root attributes, as files had before they were sealed."""
    with suppress(InputError), open_hdf5(path) as file:
        return text_attribute(file, "format") == expected and set(file.attrs) == {
            "format",
            "format_version",
            *attributes,
        }
    return False


def check_format(file: h5py.File, expected: str, newest: int, *, required: bool = True) -> int:
    """The file's format version; 0 for a file of another program, if ours is not `required`."""
    found = text_attribute(file, "format")
    if found != expected and (required or found.startswith("starlord-like")):
        what = f"it is a {found} file, not" if found else "it is not"
        raise InputError(f"{what} a {expected} file. Check the order of the arguments.")
    version = int(np.squeeze(file.attrs["format_version"])) if found == expected else 0
    if version > newest:
        raise InputError(f"it has format version {version}; this release reads up to {newest}. Upgrade.")
    return version


def text_attribute(item: h5py.HLObject, key: str) -> str:
    value = item.attrs[key] if key in item.attrs else ""
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def add_dimension(group: h5py.Group, name: str, coordinates: Array) -> h5py.Dataset:
    # Tracking the order lifts HDF5's limit of 64 kB on an attribute, here the list of a dimension's variables.
    scale = group.create_dataset(name, data=coordinates, fletcher32=True, track_order=True)
    scale.make_scale(name)
    return scale


def add_variable(
    group: h5py.Group, name: str, values: Array, dimensions: Sequence[h5py.Dataset], **options: Any
) -> h5py.Dataset:
    variable = group.create_dataset(name, data=values, fletcher32=True, **options)
    for dimension, scale in zip(variable.dims, dimensions, strict=True):
        dimension.attach_scale(scale)
    return variable
