"""Distributions made of other distributions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np
from scipy import special

from starlord_like.arrays import Values
from starlord_like.distributions.base import LOG_ROOT_TWO_PI, Distribution, normal_score_of_tails, within
from starlord_like.distributions.basic import TruncatedNormal
from starlord_like.distributions.transforms import Transform

_MOST_ITERATIONS = 200


@dataclass(eq=False)
class Mixture(Distribution):
    """A weighted sum of densities. The weights add up to 1."""

    weights: Sequence[Values]
    parts: Sequence[Distribution]
    _leaves: list[tuple[Values, Distribution]] = field(init=False)

    def __post_init__(self) -> None:
        # A mixture within a mixture would take a logarithm and an exponential for nothing.
        self._leaves = [
            (np.log(weight) + log_share, leaf)
            for weight, part in zip(self.weights, self.parts, strict=True)
            for log_share, leaf in (part._leaves if type(part) is Mixture else [(0.0, part)])
        ]

    def log_pdf(self, x: Values) -> Values:
        return reduce(np.logaddexp, [log_weight + leaf.log_pdf(x) for log_weight, leaf in self._leaves])

    def normal_score(self, x: Values) -> Values:
        scores = [part.normal_score(x) for part in self.parts]
        below, above = (
            sum(weight * special.ndtr(side * z) for weight, z in zip(self.weights, scores, strict=True))
            for side in (1, -1)
        )
        return normal_score_of_tails(below, above)

    def quantile(self, z: Values) -> Values:
        """Newton's method, kept by bisection between the parts' own quantiles, which enclose the answer."""
        ends = [part.quantile(z) for part in self.parts]
        low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
        x = (low + high) / 2
        for _ in range(_MOST_ITERATIONS):
            score = self.normal_score(x)
            low, high = np.where(score < z, x, low), np.where(score < z, high, x)
            newton = x + (z - score) * np.exp(-0.5 * score**2 - LOG_ROOT_TWO_PI - self.log_pdf(x))
            moved = np.where((newton > low) & (newton < high), newton, (low + high) / 2)
            unsettled = (np.abs(score - z) > 1e-12) & (moved != x)
            if not np.any(unsettled):
                break
            x = np.where(unsettled, moved, x)
        return x


class Spliced(Mixture):
    """Truncated distributions set end to end at `joins`, weighted so that the density is continuous."""

    def __init__(self, parts: Sequence[Distribution], joins: Sequence[Values]) -> None:
        ratios = [np.exp(a.log_pdf(at) - b.log_pdf(at)) for (a, b), at in zip(pairwise(parts), joins, strict=True)]
        masses = list(accumulate(ratios, np.multiply, initial=1.0))
        super().__init__([mass / sum(masses) for mass in masses], parts)

    def log_pdf(self, x: Values) -> Values:
        return reduce(np.maximum, [log_weight + leaf.log_pdf(x) for log_weight, leaf in self._leaves])

    def quantile(self, z: Values) -> Values:
        below, above = special.ndtr(z), special.ndtr(-z)
        x: Values = np.nan
        for i, (weight, part) in enumerate(zip(self.weights, self.parts, strict=True)):
            into, out_of = below - sum(self.weights[:i]), above - sum(self.weights[i + 1 :])
            x = np.where(into >= 0, part.quantile(normal_score_of_tails(into / weight, out_of / weight)), x)
        return x


@dataclass(eq=False)
class Truncated(Distribution):
    """The part of `base` between two bounds."""

    base: Distribution
    low: Values
    high: Values

    def __post_init__(self) -> None:
        # In terms of its scores, every distribution is a standard normal.
        self._scores = TruncatedNormal(0.0, 1.0, self.base.normal_score(self.low), self.base.normal_score(self.high))
        self.log_kept = self._scores.log_kept

    def log_pdf(self, x: Values) -> Values:
        return within(x, self.low, self.high, self.base.log_pdf(x) - self.log_kept)

    def normal_score(self, x: Values) -> Values:
        return self._scores.normal_score(self.base.normal_score(x))

    def quantile(self, z: Values) -> Values:
        return np.clip(self.base.quantile(self._scores.quantile(z)), self.low, self.high)


class Transformed(Distribution):
    """The distribution of x when `transform.forward(x)` follows `base`.

    Where the transform cannot reach all of the base's support (10ˣ is never negative), the base is cut to the
    part that it can, so that the density still integrates to 1.
    """

    parts_by_data = ("base",)

    def __init__(self, transform: Transform, base: Distribution) -> None:
        low, high = transform.forward(np.array(transform.domain, float))
        is_cut = any(np.isfinite(end) and np.any(np.isfinite(base.normal_score(end))) for end in (low, high))
        self.transform, self.base = transform, Truncated(base, low, high) if is_cut else base
        self._whole, self._log_kept = base, self.base.log_kept if is_cut and isinstance(self.base, Truncated) else 0.0

    def log_pdf(self, x: Values) -> Values:
        low, high = self.transform.domain
        log_pdf = self._whole.log_pdf(self.transform.forward(x)) + self.transform.log_slope(x) - self._log_kept
        return log_pdf if low == -np.inf else np.where((x > low) & (x < high), log_pdf, -np.inf)

    def normal_score(self, x: Values) -> Values:
        return self.base.normal_score(self.transform.forward(np.clip(x, *self.transform.domain)))

    def quantile(self, z: Values) -> Values:
        return self.transform.inverse(self.base.quantile(z))
