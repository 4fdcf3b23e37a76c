"""The points of all rounds so far, weighted as draws from all their proposals together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.samplers.base import Density
from starlord_like.samplers.builtin.blend import Source, blended
from starlord_like.samplers.builtin.weights import copies, log_add, tempered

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

    @staticmethod
    def joined(batches: Sequence[Batch], chosen: Array | None = None) -> Batch:
        """Of batches from one proposal: all their points, or those for which `chosen` holds."""
        ends = np.cumsum([batch.count for batch in batches])
        is_kept = np.ones(ends[-1], bool) if chosen is None else chosen
        places = [np.flatnonzero(is_kept[end - batch.count : end]) for batch, end in zip(batches, ends, strict=True)]
        fields = (
            np.concatenate([getattr(batch, name).take(own, -1) for batch, own in zip(batches, places, strict=True)], -1)
            for name in ("points", "values", "log_density", "log_weights")
        )
        return Batch(batches[0].proposal, *fields)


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
    def of(batch: Batch) -> Pool:
        log_coverage = batch.log_density - batch.log_weights + np.log(batch.count)
        whole = Pool(
            ((batch.count, batch.proposal),),
            batch.points,
            batch.values,
            batch.log_density,
            log_coverage,
            np.ones(batch.count),
        )
        return whole._taken(np.flatnonzero(batch.log_density > -np.inf))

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
        return tempered(
            self.log_density - self.log_coverage, self.multiples, min(least_size, _MOST_TEMPERED * len(self.multiples))
        )

    def thinned(self, count: int, least_size: float, rng: np.random.Generator) -> Pool:
        """About `count` points. Light ones are kept more often than their weight says, so small peaks stay."""
        chance = np.sqrt(self.weights(least_size) * self.multiples)
        chance = np.minimum(chance * (count / chance.sum()), 1)
        kept = np.flatnonzero(copies(chance, rng))
        return self._taken(kept, chance[kept])

    def _taken(self, kept: Array, chance: Values = 1.0) -> Pool:
        points, values, multiples = self.points.take(kept, 1), self.values.take(kept, 1), self.multiples[kept] / chance
        return Pool(self.proposals, points, values, self.log_density[kept], self.log_coverage[kept], multiples)

    def _log_coverage_at(self, points: Array) -> Array:
        return blended(self.proposals).log_pdf(points) + np.log(sum(count for count, _ in self.proposals))
