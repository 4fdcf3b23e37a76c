"""The unit cube in which blocks are halved.

A logistic function maps the coordinates to it. It is gentler than the normal's own, to leave room in the prior's tails.
"""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.distributions.base import LOG_ROOT_TWO_PI

STEEPNESS = 0.9
_EDGE = 1e-14


def to_cube(z: Array) -> Array:
    return 1 / (1 + np.exp(-STEEPNESS * z))


def from_cube(shares: Array) -> Array:
    shares = np.minimum(np.maximum(shares, _EDGE), 1 - _EDGE)
    return np.log(shares / (1 - shares)) * (1 / STEEPNESS)


def log_stretch(shares: Array) -> Array:
    """Of volumes, from the cube to the coordinates."""
    return -np.log((STEEPNESS * shares * (1 - shares) + _EDGE**2).prod(axis=0))


def log_prior(shares: Array) -> Array:
    """The density in the cube of standard normal coordinates. It falls away from the middle."""
    return log_stretch(shares) - 0.5 * np.square(from_cube(shares)).sum(axis=0) - len(shares) * LOG_ROOT_TWO_PI
