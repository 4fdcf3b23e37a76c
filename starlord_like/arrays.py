"""Type names and helpers for arrays, which all layers share."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

type Array = npt.NDArray[Any]

# A number, or an array with one entry per point of a block. NumPy broadcasting treats both alike.
type Values = Any

# What JSON and TOML can hold.
type Json = Mapping[str, Json] | Sequence[Json] | str | float | bool | None


CACHE_LINE = 64  # bytes


def aligned(*shape: int) -> Array:
    """An empty array that starts where a cache line does. Else each wide vector would straddle two."""
    memory = np.empty(math.prod(shape) + CACHE_LINE)
    return np.ndarray(shape, float, memory, -memory.ctypes.data % CACHE_LINE)


def short_digest(columns: Iterable[Array]) -> str:
    """By which the data of two fits are told apart."""
    return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()[:12]
