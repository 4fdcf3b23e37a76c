"""The points of all rounds so far, weighted as draws from all their proposals together."""

from dataclasses import dataclass

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density
from starlord_like.samplers.builtin.blend import Source, blended
from starlord_like.samplers.builtin.weights import copies, log_add, tempered

_MOST_TEMPERED = 0.25  # of a small pool, so that tempering never makes its weights all equal


@dataclass(frozen=True)
class Batch:
    """`count` draws from a proposal, less those whose density is zero."""

    proposal: Source
    count: int
    points: Array
    log_density: Array
    log_weights: Array

    @staticmethod
    def at(points: Array, proposal: Source, density: Density) -> "Batch":
        log_density = density.log_density(points)
        valid = np.flatnonzero(log_density > -np.inf)
        kept, log_density = points.take(valid, axis=1), log_density[valid]
        return Batch(proposal, points.shape[1], kept, log_density, log_density - proposal.log_pdf(kept))

    @staticmethod
    def drawn(count: int, proposal: Source, density: Density, rng: np.random.Generator) -> "Batch":
        return Batch.at(proposal.draw(count, rng), proposal, density)

    def extended(self, more: "Batch") -> "Batch":
        """With more draws from the same proposal."""
        return Batch(
            self.proposal,
            self.count + more.count,
            np.hstack([self.points, more.points]),
            np.append(self.log_density, more.log_density),
            np.append(self.log_weights, more.log_weights),
        )


@dataclass(frozen=True)
class Pool:
    """A point that one proposal rarely reaches has a huge weight, until a later proposal covers it too.

    The pool is kept small by dropping light points at random. Each survivor stands for `multiples` points.
    """

    proposals: tuple[tuple[float, Source], ...]
    points: Array
    log_density: Array
    log_coverage: Array  # Σ count × density over the proposals
    multiples: Array

    @staticmethod
    def of(batch: Batch) -> "Pool":
        log_coverage = batch.log_density - batch.log_weights + np.log(batch.count)
        proposals = ((batch.count, batch.proposal),)
        return Pool(proposals, batch.points, batch.log_density, log_coverage, np.ones(len(log_coverage)))

    def joined(self, other: "Pool") -> "Pool":
        crossed = np.append(other._log_coverage_at(self.points), self._log_coverage_at(other.points))
        return Pool(
            self.proposals + other.proposals,
            np.hstack([self.points, other.points]),
            np.append(self.log_density, other.log_density),
            log_add(np.append(self.log_coverage, other.log_coverage), crossed),
            np.append(self.multiples, other.multiples),
        )

    def weights(self, least_size: float = 0) -> Array:
        """The share of the posterior that each survivor stands for, tempered if few points would carry it all."""
        return tempered(
            self.log_density - self.log_coverage, self.multiples, min(least_size, _MOST_TEMPERED * len(self.multiples))
        )

    def thinned(self, count: int, least_size: float, rng: np.random.Generator) -> "Pool":
        """About `count` points. Light ones are kept more often than their weight says, so small peaks stay."""
        chance = np.sqrt(self.weights(least_size) * self.multiples)
        chance = np.minimum(chance * (count / chance.sum()), 1)
        kept = np.flatnonzero(copies(chance, rng))
        points, multiples = self.points.take(kept, axis=1), self.multiples[kept] / chance[kept]
        return Pool(self.proposals, points, self.log_density[kept], self.log_coverage[kept], multiples)

    def _log_coverage_at(self, points: Array) -> Array:
        return blended(self.proposals).log_pdf(points) + np.log(sum(count for count, _ in self.proposals))
