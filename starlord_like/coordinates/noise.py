"""Standard normal numbers for the `nuisances`, many times as fast as fresh ones."""

from functools import cache

import numpy as np
from scipy import special

from starlord_like.arrays import Array

_LEVELS = 1 << 16


def standard_noise(rows: int, count: int, rng: np.random.Generator | None) -> list[Array]:
    """Rows of standard normal numbers, or without `rng` of zeros. Each is a random stretch of one shuffled table."""
    if rng is None:
        return [np.zeros(count)] * rows
    if count > _LEVELS:
        return list(rng.standard_normal((rows, count)))
    return [_table()[start : start + count] for start in rng.integers(_LEVELS, size=rows).tolist()]


@cache
def _table() -> Array:
    levels = special.ndtri((np.random.default_rng(0).permutation(_LEVELS) + 0.5) / _LEVELS)
    return np.tile(levels, 2)
