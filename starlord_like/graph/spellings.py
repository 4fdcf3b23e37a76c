"""Functions for which the tape has no instruction, in terms of those that it has.

They stay whole until a tape is made, because their bounds are tighter than those of their parts.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from starlord_like.arrays import Values

# For x ≥ 0, (1 + 2x) erfcx(x) is a polynomial of this degree in (x - middle) / (x + middle), to 14 digits.
_MIDDLE, _DEGREE = 3.75, 21


@cache
def _erfcx_series() -> list[float]:
    def scaled(ratio: Values) -> Values:
        x = _MIDDLE * (1 + ratio) / (1 - ratio)
        return (1 + 2 * x) * special.erfcx(x)

    return chebyshev.cheb2poly(chebyshev.chebinterpolate(scaled, _DEGREE)).tolist()


def _ndtr(z: Values) -> Values:
    x = np.abs(z) * 0.5**0.5
    ratio, series = 1 - 2 * _MIDDLE / (x + _MIDDLE), 0.0
    for coefficient in reversed(_erfcx_series()):
        series = series * ratio + coefficient
    tail = np.exp(-0.5 * (z * z)) * series / (2 + 4 * x)
    return np.where(z < 0, tail, 1 - tail)


def _copysign(size: Values, sign: Values) -> Values:
    return np.where(sign + 1 / sign < 0, -np.abs(size), np.abs(size))  # which tells -0 from 0


SPELLINGS: dict[object, Callable[..., Values]] = {
    np.square: lambda x: x * x,
    np.isnan: lambda x: 1.0 - (x == x),
    np.isfinite: lambda x: np.abs(x) < np.inf,
    np.copysign: _copysign,
    special.ndtr: _ndtr,
}
