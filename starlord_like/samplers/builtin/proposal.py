"""A mixture of multivariate Student t distributions, to draw proposals from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.builtin import kernels
from starlord_like.samplers.builtin.drawing import drawn
from starlord_like.samplers.student import log_student_peak
from starlord_like.samplers.weights import pick

_TINY = 1e-300
_MOST_SINGLE_SHIFT, _MOST_SINGLE_RANGE, _MOST_SINGLE_SIZE = 1e3, 60.0, 16


@dataclass(frozen=True, eq=False)
class Proposal:
    """Component k has the scale matrix `factors[k] @ factors[k].T`, and `whiteners[k]` inverts that factor.

    The tails are heavy, which keeps importance weights bounded. The degrees of freedom make the density's
    exponent a power of two, so that it takes a few multiplications in place of an exponential.
    """

    weights: Array
    means: Array
    factors: Array
    whiteners: Array

    @classmethod
    def of(cls, weights: Array, means: Array, covariances: Array) -> Self:
        """From covariances, of which only the lower triangles are read."""
        return cls(weights / weights.sum(), np.ascontiguousarray(means), *_factorised(covariances))

    @classmethod
    def around(cls, points: Array, weights: Array) -> Self:
        """One component, with the mean and covariance of points whose weights add up to 1."""
        mean = points @ weights
        misses = points - mean[:, None]
        return cls.of(np.ones(1), mean[None], (misses * weights @ misses.T + _TINY * np.eye(len(mean)))[None])

    @classmethod
    def of_curvatures(cls, weights: Array, means: Array, curvatures: Array, reach: float) -> Self:
        """Normals that have these curvatures, but are nowhere wider than `reach`."""
        # With the coordinates in reverse, the transposed factor of a precision is a lower triangle too.
        precisions = curvatures[:, ::-1, ::-1] + np.eye(means.shape[1]) / reach**2
        whiteners, factors = (x[:, ::-1, ::-1].transpose(0, 2, 1).copy() for x in _factorised(precisions))
        return cls(weights / weights.sum(), np.ascontiguousarray(means), factors, whiteners)

    @classmethod
    def joined(cls, parts: Sequence[tuple[float, Proposal]]) -> Self:
        weights = np.concatenate([share * part.weights for share, part in parts])
        rest = (
            np.concatenate([getattr(part, name) for _, part in parts]) for name in ("means", "factors", "whiteners")
        )
        return cls(weights / weights.sum(), *rest)

    def chosen(self, which: Array, weights: Array) -> Proposal:
        """Some of the components, with new weights."""
        return Proposal(
            weights / weights.sum(), *(x.take(which, 0) for x in (self.means, self.factors, self.whiteners))
        )

    def some(self, count: int, rng: np.random.Generator) -> Proposal:
        which = pick(np.log(self.weights), count, rng)
        return self.chosen(which, self.weights[which])

    def reweighted(self, power: float) -> Proposal:
        return self.weighted(self.weights**power)

    def weighted(self, weights: Array) -> Proposal:
        return Proposal(weights / weights.sum(), self.means, self.factors, self.whiteners)

    def widened(self, factor: float) -> Proposal:
        return Proposal(self.weights, self.means, self.factors * factor, self.whiteners / factor)

    def loosened(self, factor: float, widest: float) -> Proposal:
        """Wider by `factor` where it is narrow, and by less where that would take it past `widest`."""
        precisions = self.whiteners.transpose(0, 2, 1) @ self.whiteners / factor**2
        return Proposal.of_curvatures(self.weights, self.means, precisions, (widest**-2 - factor**-2) ** -0.5)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def axes(self) -> tuple[int, ...]:
        return (0,) * self.means.shape[1]

    @cached_property
    def log_volumes(self) -> Array:
        return np.log(self.factors.diagonal(0, 1, 2)).sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return drawn(rng.multinomial(count, self.weights), self.means, self.factors, self._dof, rng)

    def log_pdf(self, points: Array) -> Array:
        densities, log_scale = self._densities(points, rows=1)
        return np.add(np.log(densities[0]), log_scale, dtype=float)

    def shares(self, points: Array) -> tuple[Array, Array]:
        """Each component's share of the density at each point, and the log of that density."""
        densities, log_scale = self._densities(points, rows=len(self))
        total = densities.sum(axis=0)
        densities *= 1 / total
        return densities, np.add(np.log(total), log_scale, dtype=float)

    @property
    def _squarings(self) -> int:
        # More dimensions need lighter tails, or few draws would land at the right distance from the centre.
        return math.ceil(math.log2(0.75 * len(self.axes) + 3.5))

    @property
    def _dof(self) -> int:
        return 2 ** (self._squarings + 1) - len(self.axes)

    def _densities(self, points: Array, rows: int) -> tuple[Array, float]:
        arguments, log_scale = self._for_kernel
        out = np.empty((rows, points.shape[1]), arguments[-1].dtype)
        kernels.fill_densities(self.axes, (0,) * self._squarings, np.ascontiguousarray(points), *arguments, out)
        return out, log_scale

    @cached_property
    def _for_kernel(self) -> tuple[tuple[Array, ...], float]:
        size, dof, power = len(self.axes), self._dof, 2**self._squarings
        log_heights = np.log(self.weights + _TINY) - self.log_volumes
        highest = log_heights.argmax()
        centre, top = self.means[highest], float(log_heights[highest])
        means = (self.means - centre)[:, :, None]
        # Single precision is twice as fast, and will do unless the components are far apart or unlike in size.
        is_mild = size <= _MOST_SINGLE_SIZE and top - log_heights.min() < _MOST_SINGLE_RANGE
        is_mild = is_mild and (np.abs(self.whiteners) @ np.abs(means)).max() < _MOST_SINGLE_SHIFT * math.sqrt(dof)
        numbers, log_room = _numbers(np.float32 if is_mild else np.float64, dof, power)
        roots = np.exp((log_heights - (top - log_room - power * math.log(dof))) / power)
        given = [x.astype(numbers.dtype) for x in ((self.whiteners @ means)[:, :, 0], self.whiteners, roots)]
        return (centre, *given, numbers), top - log_room + log_student_peak(dof, size)


@cache
def _numbers(kind: type[np.floating], dof: int, power: int) -> tuple[Array, float]:
    """Those that `fill_densities` takes, and the log of the height that the highest component is given."""
    limits = np.finfo(kind)
    return np.array([0, dof, (2 * limits.tiny) ** (1 / power), limits.tiny], kind), 0.8 * math.log(limits.max)


def _factorised(matrices: Array) -> tuple[Array, Array]:
    factors, inverses = np.zeros((2, *matrices.shape))
    kernels.factorise((0,) * matrices.shape[1], np.ascontiguousarray(matrices), factors, inverses)
    return factors, inverses
