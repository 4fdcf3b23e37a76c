"""What scouts have found, as components of a proposal, each with a rough mass."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density
from starlord_like.samplers.builtin.descent import DEPTH, Finds
from starlord_like.samplers.builtin.proposal import Proposal
from starlord_like.samplers.weights import guardians, pick

REACH = 1.0  # how far along a ridge one scout's component extends
DEPTH_PER_DIMENSION = 0.25  # room for the error of a peak's mass
UNSEEN_POWER, WEIGHT_POWER = 0.5, 0.4  # the masses are rough, so they count only to these powers
# A scout that was stopped early counts for what its next step promises. In log mass, that is at most the first of these
# against the best, and the second over what the step really gives.
_MOST_HOPED, _MOST_OVERRATED = -2.0, 8.0


class Peaks(NamedTuple):
    """The finds that are of any account."""

    kept: Array  # their numbers among all the finds
    finds: Finds
    components: Proposal
    log_mass: Array  # relative to the largest
    shares: Array  # of each component at each one's centre

    @staticmethod
    def of(finds: Finds, density: Density) -> Peaks:
        found = Proposal.of_curvatures(np.ones(len(finds.points)), finds.points, finds.curvature, REACH)
        log_volumes = found.log_volumes - np.fmax.reduce(finds.log_density + found.log_volumes)
        log_mass = finds.log_density + log_volumes
        if finds.slope.any():
            whitened = finds.slope[:, None] @ found.factors
            found = replace(found, means=found.means - (found.factors @ whitened.transpose(0, 2, 1))[:, :, 0])
            hoped = np.minimum(log_mass + 0.5 * np.square(whitened).sum(axis=(1, 2)), _MOST_HOPED)
            reached = density.log_density(found.means.T) + log_volumes
            log_mass = np.maximum(log_mass, np.minimum(hoped, reached + _MOST_OVERRATED))
        kept = np.flatnonzero(log_mass > -DEPTH - density.size * DEPTH_PER_DIMENSION)
        found = found.chosen(kept, np.ones(len(kept)))
        return Peaks(kept, finds.taken(kept), found, log_mass[kept], found.shares(found.means.T)[0])

    @property
    def solitude(self) -> Array:
        """1 for a scout on its own, 1/n for each of n that came to the same place."""
        return np.diagonal(self.shares)

    @property
    def leader(self) -> Array:
        return self.finds.points[self.finds.log_density.argmax()]

    @property
    def heaviest_first(self) -> Array:
        """Their points, with one row per coordinate."""
        return self.finds.points[np.argsort(-self.log_mass)].T

    @property
    def sprawl(self) -> float:
        """The log of the volume that they lie in, against that of a usual one. It is large if there are branches."""
        mixture = self.by_mass()
        whole = Proposal.around(mixture.means.T, mixture.weights)
        return float(whole.log_volumes[0] - mixture.weights @ mixture.log_volumes)

    def by_mass(self) -> Proposal:
        return self.components.weighted(np.exp(UNSEEN_POWER * self.log_mass) * self.solitude)

    def chosen(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """About so many that cover them all, with their weights."""
        weights = np.exp(WEIGHT_POWER * self.log_mass) * self.solitude
        kept = pick(np.log(weights), count, rng)
        kept = np.union1d(kept, guardians(self.shares, kept, weights))
        return kept, weights[kept]
