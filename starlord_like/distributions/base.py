"""What every distribution provides."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy import special

from starlord_like.arrays import Values

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Distribution(ABC):
    """A distribution whose arguments are numbers, or arrays with one entry per point.

    Probabilities are passed as normal scores z = Φ⁻¹(P). A float cannot tell 1 - 1e-20 from 1, but it holds
    z = 9.26 as well as z = -9.26, so both far tails keep their precision.
    """

    # Attributes whose class depends on the arguments' values. A trace serves all values, so it cannot enter them.
    parts_by_data: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def log_pdf(self, x: Values) -> Values:
        """The log density, which is -inf outside the support."""

    @abstractmethod
    def normal_score(self, x: Values) -> Values:
        """The normal score of the probability below x."""

    @abstractmethod
    def quantile(self, z: Values) -> Values:
        """The inverse of `normal_score`."""

    def search_residual(self, x: Values) -> Values:
        """A residual r for which the density is close to exp(-r²/2), to guide the search for peaks."""
        return self.normal_score(x)


def log_pdf(distribution: Distribution, x: Values) -> Values:
    return distribution.log_pdf(x)


def residual(distribution: Distribution, x: Values) -> Values:
    """Measured less predicted, as a normal score."""
    return -distribution.normal_score(x)


def normal_score(distribution: Distribution, x: Values) -> Values:
    return distribution.normal_score(x)


def quantile(distribution: Distribution, z: Values) -> Values:
    return distribution.quantile(z)


def search_residual(distribution: Distribution, x: Values) -> Values:
    return distribution.search_residual(x)


def normal_score_of_tails(below: Values, above: Values) -> Values:
    """The normal score, from whichever tail probability is the smaller and so the more precise."""
    return np.copysign(special.ndtri(np.maximum(np.minimum(below, above), 0.0)), below - above)


def within(x: Values, low: Values, high: Values, log_pdf: Values) -> Values:
    inside = (x >= low) & (x <= high)
    # Most blocks lie wholly inside, and testing that is far cheaper than choosing point by point.
    if isinstance(log_pdf, np.ndarray) and log_pdf.shape == np.shape(inside) == (np.count_nonzero(inside),):
        return log_pdf
    return np.where(inside, log_pdf, -np.inf)
