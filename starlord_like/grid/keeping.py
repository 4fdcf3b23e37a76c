"""Keeping on disk what takes long to make from a bundled grid, so that each command need not make it again."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from starlord_like.arrays import Array

type Keeper = Callable[[str, Callable[[], Array]], Array]  # of a label, and how to make the array


def not_kept(_label: str, make: Callable[[], Array]) -> Array:
    return make()


def kept_in(folder: Path, stamp: str, label: str, make: Callable[[], Array]) -> Array:
    """A file that is damaged or has another `stamp` is made again. Without room for one, each process makes its own."""
    for path in folder.glob(f"{label}.*.npy"):
        with suppress(Exception):  # a damaged header raises any class of error
            array = np.asarray(np.load(path, mmap_mode="c"))
            if path.name == _name(label, stamp, array):
                return array
        with suppress(OSError):
            path.unlink()
    array = make()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as unfinished:
            np.save(temporary := Path(unfinished, "array.npy"), array)
            temporary.replace(folder / _name(label, stamp, array))
    return array


def _name(label: str, stamp: str, array: Array) -> str:
    checksum = array.reshape(-1).view(np.uint32).sum(dtype=np.uint32)  # a hash would take as long as it saves
    return f"{label}.{stamp}-{array.dtype}-{array.size}-{checksum:x}.npy"
