"""What the samplers' normal and Student t proposals share."""

import math
from functools import cache

import numpy as np
from scipy import special

from starlord_like.arrays import Array
from starlord_like.distributions.base import LOG_ROOT_TWO_PI

# Random numbers are picked from tables of equally likely levels, which is five times as fast as NumPy's own draws.
# They lie close together, but for the outermost two, which stand for 3e-5 of the draws.
_LEVELS = 1 << 16
_SCORES = np.linspace(-4.6, 4.6, 500)


def random_picks(rows: int, columns: int, rng: np.random.Generator) -> Array:
    bits = rng.integers(1 << 64, size=-(-rows * columns // 4), dtype=np.uint64)
    return bits.view(np.uint16)[: rows * columns].reshape(rows, columns)


@cache
def normal_levels() -> Array:
    """The mean of each slice of a standard normal."""
    heights = np.exp(-0.5 * np.square(special.ndtri(np.linspace(0, 0.5, _LEVELS // 2 + 1))) - LOG_ROOT_TWO_PI)
    upper = (np.diff(heights) * _LEVELS).astype(np.float32)
    return np.concatenate([-upper, upper[::-1]])


@cache
def scale_levels(dof: int) -> Array:
    """Of the factor that turns a standard normal into a Student t."""
    scales = (special.gammaincinv(dof / 2, special.ndtr(_SCORES)) * (2 / dof)) ** -0.5
    return np.interp(normal_levels(), _SCORES, scales).astype(np.float32)


def log_student_peak(dof: float, size: int) -> float:
    """The log density at the centre of a standard Student t in so many dimensions."""
    return math.lgamma((dof + size) / 2) - math.lgamma(dof / 2) - size / 2 * math.log(dof * math.pi)
