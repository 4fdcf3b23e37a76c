"""Type names shared by the numerical code."""

from typing import Any, TypeAlias

import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]

# A number, or an array with one entry per point of a block. NumPy broadcasting treats both alike.
Values: TypeAlias = Any
