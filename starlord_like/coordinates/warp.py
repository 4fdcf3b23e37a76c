"""Piecewise-linear maps from a standard normal variable to one parameter."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from starlord_like.arrays import Array
from starlord_like.distributions.base import Distribution, normal_score_of_tails
from starlord_like.distributions.composite import Mixture
from starlord_like.graph import piecewise

_STEP = 1 / 32
_SCORES = np.arange(-8, 8 + _STEP, _STEP)
_DEPTH = 34.0  # the log density of a normal falls by this much at the last score
_LEAST_RESOLVED = 100
_MOST_ZOOMS = 12
_MOST_SPIKE = 5.0


class Warp:
    """Joins `knots`, which lie at evenly spaced positions, with straight lines, and extends the outermost.

    It need only resemble a quantile function: its own slope enters the density, which therefore stays exact.
    """

    def __init__(self, positions: Array, knots: Array) -> None:
        self.positions, self.knots = positions, knots
        self.table = piecewise.through(positions, knots)

    def is_within(self, share: float) -> bool:
        """Whether one sigma is at most this share of the median."""
        low, median, high = np.interp([-1, 0, 1], self.positions, self.knots).tolist()
        return high - low <= 2 * share * abs(median)


@lru_cache(maxsize=256)
def warp_of(distribution: Distribution) -> Warp | None:
    """The warp along a distribution's quantiles, or None if floats cannot tell them apart."""
    with np.errstate(all="ignore"):
        knots = _near_quantiles(distribution)
        return None if _hides_a_part(distribution, knots) else _warp_through(knots, least_reach=5)


def _hides_a_part(distribution: Distribution, knots: Array) -> bool:
    """Whether a mixture has a part so narrow that it is a spike between two knots."""
    if type(distribution) is not Mixture:
        return False
    middles = np.array([part.quantile(0.0) for part in distribution.parts])
    after = np.clip(np.searchsorted(knots, middles), 1, len(knots) - 1)
    masses = np.abs(special.ndtr(-np.abs(_SCORES[after])) - special.ndtr(-np.abs(_SCORES[after - 1])))
    return bool(
        (np.exp(distribution.log_pdf(middles)) * (knots[after] - knots[after - 1]) > _MOST_SPIKE * masses).any()
    )


def _near_quantiles(distribution: Distribution) -> Array:
    """A mixture's own take a long search. Those of its parts, together, lie close enough to draw lines between."""
    if type(distribution) is not Mixture:
        return distribution.quantile(_SCORES)
    x = np.unique([_near_quantiles(part) for part in distribution.parts])
    scores = distribution.normal_score(x)
    known = np.isfinite(scores)
    return np.interp(_SCORES, scores[known], x[known], np.nan, np.nan)


def pinned_warp(prior: Warp, log_densities: Callable[[Array], Array]) -> Warp | None:
    """The warp along prior × likelihood in one parameter, or None unless that likelihood has a single peak.

    `log_densities` gives the log prior and the log likelihood as two rows.
    """
    x = prior.knots
    for _ in range(_MOST_ZOOMS):
        log_prior, log_like = np.where(np.isfinite(rows := log_densities(x)), rows, -1e300)
        has_fallen = np.logical_or.accumulate(log_like[1:] < log_like[:-1])
        if (has_fallen & (log_like[1:] > log_like[:-1])).any():
            return None
        log_density = log_prior + log_like
        # The peak of a sharp likelihood lies within one point of the highest one.
        top = log_density[peak := log_density.argmax()]
        high = np.flatnonzero(log_density >= top - _DEPTH)
        if top < -1e299 or (x is prior.knots and peak in (0, len(x) - 1)):
            return None
        if len(high) >= _LEAST_RESOLVED:
            break
        x = np.linspace(x[max(high[0] - 1, 0)], x[min(high[-1] + 1, len(x) - 1)], len(_SCORES))
    else:
        return None
    density = np.exp(log_density - top)
    masses = (density[1:] + density[:-1]) * np.diff(x)
    masses /= masses.sum()
    scores = normal_score_of_tails(np.cumsum(masses)[:-1], np.cumsum(masses[::-1])[::-1][1:])
    known = np.isfinite(scores)
    return _warp_through(np.interp(_SCORES, scores[known], x[1:-1][known], np.nan, np.nan), least_reach=1)


def _warp_through(knots: Array, least_reach: float) -> Warp | None:
    """Uses the central run of knots that rise clearly, if it reaches that far to both sides."""
    flat = np.flatnonzero(~(np.diff(knots) > 1e-14 * np.abs(knots[1:])))
    middle = len(knots) // 2
    first, last = flat[flat < middle].max(initial=-1) + 1, flat[flat >= middle].min(initial=len(knots) - 1)
    if min(-_SCORES[first], _SCORES[last]) < least_reach:
        return None
    return Warp(_SCORES[first : last + 1], knots[first : last + 1])
