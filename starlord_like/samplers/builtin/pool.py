"""The points of all rounds so far, weighted as draws from all their proposals together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density
from starlord_like.samplers.builtin.blend import Source, blended
from starlord_like.samplers.weights import copies, log_add, tempered

_MOST_TEMPERED = 0.25  # of a small pool, so that tempering never makes its weights all equal


@dataclass(frozen=True)
class Batch:
    """Draws from a proposal."""

    proposal: Source
    points: Array
    values: Array  # of the parameters
    log_density: Array
    log_weights: Array

    @staticmethod
    def at(points: Array, proposal: Source, density: Density) -> Batch:
        log_density, values = density.evaluated(points)
        return Batch(proposal, points, values, log_density, np.fmax(log_density - proposal.log_pdf(points), -np.inf))

    @property
    def count(self) -> int:
        return len(self.log_density)

    @staticmethod
    def drawn(count: int, proposal: Source, density: Density, rng: np.random.Generator) -> Batch:
        return Batch.at(proposal.draw(count, rng), proposal, density)


def gathered(parts: Sequence[Array], chosen: Array) -> Array:
    """Some columns of the parts, by their rising numbers among all. Joining the parts first would copy every one."""
    if len(parts) == 1:
        return parts[0].take(chosen, -1)
    starts = list(accumulate((part.shape[-1] for part in parts[:-1]), initial=0))
    own = np.split(chosen, chosen.searchsorted(starts[1:]))
    return np.concatenate([x.take(i - start, -1) for x, i, start in zip(parts, own, starts, strict=True)], -1)


@dataclass(frozen=True)
class Pool:
    """A point that one proposal rarely reaches has a huge weight, until a later proposal covers it too.

    The pool is kept small by dropping light points at random. Each survivor stands for `multiples` points.
    """

    proposals: tuple[tuple[float, Source], ...]
    points: Array
    values: Array
    log_density: Array
    log_coverage: Array  # Σ count × density over the proposals
    multiples: Array

    @staticmethod
    def of(batches: Sequence[Batch], room: int, least_size: float, rng: np.random.Generator) -> Pool:
        """From batches of one proposal, thinned if more than `room` of their points are possible."""
        log_weights = np.concatenate([batch.log_weights for batch in batches])
        kept = np.flatnonzero(log_weights > -np.inf)
        multiples = np.ones(len(kept))
        if len(kept) > room:
            survivors, multiples = _thinned(log_weights[kept], multiples, room, least_size, rng)
            kept = kept[survivors]
        points, values, log_density = (
            gathered([getattr(batch, name) for batch in batches], kept) for name in ("points", "values", "log_density")
        )
        log_coverage = log_density - log_weights[kept] + math.log(len(log_weights))
        return Pool(((len(log_weights), batches[0].proposal),), points, values, log_density, log_coverage, multiples)

    def joined(self, other: Pool) -> Pool:
        crossed = np.append(other._log_coverage_at(self.points), self._log_coverage_at(other.points))
        return Pool(
            self.proposals + other.proposals,
            np.hstack([self.points, other.points]),
            np.hstack([self.values, other.values]),
            np.append(self.log_density, other.log_density),
            log_add(np.append(self.log_coverage, other.log_coverage), crossed),
            np.append(self.multiples, other.multiples),
        )

    def weights(self, least_size: float = 0) -> Array:
        """The share of the posterior that each survivor stands for, tempered if few points would carry it all."""
        return _weights(self.log_density - self.log_coverage, self.multiples, least_size)

    def thinned(self, count: int, least_size: float, rng: np.random.Generator) -> Pool:
        kept, multiples = _thinned(self.log_density - self.log_coverage, self.multiples, count, least_size, rng)
        points, values = self.points.take(kept, 1), self.values.take(kept, 1)
        return Pool(self.proposals, points, values, self.log_density[kept], self.log_coverage[kept], multiples)

    def _log_coverage_at(self, points: Array) -> Array:
        return blended(self.proposals).log_pdf(points) + np.log(sum(count for count, _ in self.proposals))


def _weights(log_weights: Array, multiples: Array, least_size: float) -> Array:
    return tempered(log_weights, multiples, min(least_size, _MOST_TEMPERED * len(multiples)))


def _thinned(
    log_weights: Array, multiples: Array, count: int, least_size: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """About `count` points, and their multiples. Light ones stay more often than they weigh, for small peaks."""
    chance = np.sqrt(_weights(log_weights, multiples, least_size) * multiples)
    chance = np.minimum(chance * (count / chance.sum()), 1)
    kept = np.flatnonzero(copies(chance, rng))
    return kept, multiples[kept] / chance[kept]
