"""Distributions that come from Python objects: SciPy's, and earlier draws."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from starlord_like.arrays import Array, Values
from starlord_like.distributions.base import Distribution, normal_score_of_tails, within
from starlord_like.errors import InputError

_LEAST_DRAWS = 100


class SciPyDistribution(Distribution):
    """A frozen continuous distribution of `scipy.stats`, or one of its newer random variables."""

    def __init__(self, source: Any) -> None:
        names = ("cdf", "sf", "ppf", "isf") if hasattr(source, "ppf") else ("cdf", "ccdf", "icdf", "iccdf")
        try:
            self._cdf, self._sf, self._ppf, self._isf = (getattr(source, name) for name in names)
            self._logpdf = source.logpdf
            usable = np.ndim(self._ppf(0.5)) == 0 and np.isfinite(self._logpdf(self._ppf([0.1, 0.5, 0.9]))).any()
        except AttributeError, TypeError:
            usable = False
        if not usable:
            raise InputError("a SciPy distribution must be continuous, in one variable, and have valid arguments.")

    def log_pdf(self, x: Values) -> Values:
        return self._logpdf(x)

    def normal_score(self, x: Values) -> Values:
        return normal_score_of_tails(self._cdf(x), self._sf(x))

    def quantile(self, z: Values) -> Values:
        tail = special.ndtr(-np.abs(z))
        return np.where(z < 0, self._ppf(tail), self._isf(tail))


class Histogram(Distribution):
    """A density that is constant between `edges`, with the probability `levels` below each."""

    def __init__(self, edges: Array, levels: Array) -> None:
        self._edges, self._levels = edges, levels
        self._log_heights = np.log(np.diff(levels) / np.diff(edges))

    @classmethod
    def of_draws(cls, draws: ArrayLike) -> Self:
        """The density of earlier draws. It is zero outside their range."""
        values = np.asarray(draws, float)
        if values.ndim != 1 or not np.isfinite(values).all() or len(np.unique(values)) < _LEAST_DRAWS:
            raise InputError(f"draws must be a 1-D array of at least {_LEAST_DRAWS} different finite numbers.")
        # Bins that are even in normal score follow the tails as well as the core.
        reach = -special.ndtri(min(10 / len(values), 0.05))
        scores = np.linspace(-reach, reach, int(2 * len(values) ** (1 / 3)))
        levels = np.concatenate([[0], special.ndtr(scores), [1]])
        edges, first = np.unique(np.quantile(values, levels), return_index=True)
        return cls(edges, np.append(levels[first[:-1]], 1))

    def log_pdf(self, x: Values) -> Values:
        return within(x, self._edges[0], self._edges[-1], self._log_heights[np.searchsorted(self._edges[1:-1], x)])

    def normal_score(self, x: Values) -> Values:
        return normal_score_of_tails(*(np.interp(x, self._edges, tail) for tail in (self._levels, 1 - self._levels)))

    def quantile(self, z: Values) -> Values:
        return np.interp(special.ndtr(z), self._levels, self._edges)
