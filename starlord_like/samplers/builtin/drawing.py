"""Draws from a mixture of Student t distributions, several times as fast as from NumPy's normals and gammas.

Each random number is picked from a table by 16 bits. In the tails every pick has a level of its own. Further in, where
the levels lie very close, 16 share one, so that the table stays in the first-level cache.
"""

from functools import cache

import numpy as np
from numba.extending import register_jitable
from scipy import special

from starlord_like.arrays import Array
from starlord_like.compiling import compiled, on_stack
from starlord_like.distributions.base import LOG_ROOT_TWO_PI

_PICKS, _IN_TAILS, _SHARING = 1 << 16, 512, 16
_FIRST_SHARED = _IN_TAILS - _IN_TAILS // _SHARING
_SCORES = np.linspace(-4.5, 4.5, 500)

index = np.uint64


def drawn(counts: Array, means: Array, factors: Array, dof: int, rng: np.random.Generator) -> Array:
    """`counts[k]` from component k, with one row per coordinate."""
    count, size = counts.sum(), means.shape[1]
    picks = rng.integers(1 << 64, size=count * (size + 1) // 4 + 1, dtype=np.uint64).view(np.uint16)
    points = np.empty((size, count))
    _place((0,) * size, counts, means, factors, _normals(), _scales(dof), picks, points)
    return points


@cache
def _normals() -> Array:
    """The mean of a standard normal in each slice. The tails come first, and end at 3e-5 of the draws."""
    tail = _IN_TAILS // 2
    shares = np.repeat([1, _SHARING, 1], [tail, (_PICKS - _IN_TAILS) // _SHARING, tail]) / _PICKS
    heights = np.exp(-0.5 * np.square(special.ndtri(np.append(0, np.cumsum(shares)))) - LOG_ROOT_TWO_PI)
    return np.roll(-np.diff(heights) / shares, tail).astype(np.float32)


@cache
def _scales(dof: int) -> Array:
    """The same for the factor that turns a standard normal into a Student t."""
    scales = (special.gammaincinv(dof / 2, special.ndtr(_SCORES)) * (2 / dof)) ** -0.5
    return np.interp(_normals(), _SCORES, scales).astype(np.float32)


@register_jitable(forceinline=True)
def _level(pick: int) -> np.uint64:
    return index(pick if pick < _IN_TAILS else _FIRST_SHARED + pick // _SHARING)


@compiled(fastmath=True)
def _place(
    axes: tuple[int, ...],
    counts: Array,
    means: Array,
    factors: Array,
    normals: Array,
    scales: Array,
    picks: Array,
    points: Array,
) -> None:
    p, standard = index(0), on_stack(0.0, (len(axes),))
    for k in range(len(counts)):
        for _ in range(counts[k]):
            first = p * index(len(axes) + 1)
            scale = scales[_level(picks[first + index(len(axes))])]
            for i in range(len(axes)):
                standard[i], offset = normals[_level(picks[first + index(i)])], 0.0
                for j in range(len(axes)):
                    if j <= i:
                        offset += factors[k, i, j] * standard[j]
                points[i, p] = means[k, i] + scale * offset
            p += index(1)
