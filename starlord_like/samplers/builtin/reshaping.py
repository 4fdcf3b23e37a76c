"""Improving a mixture on weighted points: replace its least useful components, then take a step of EM."""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density
from starlord_like.samplers.builtin import kernels
from starlord_like.samplers.builtin.curvature import quadratic_at
from starlord_like.samplers.builtin.pool import Pool
from starlord_like.samplers.builtin.proposal import Proposal
from starlord_like.samplers.weights import guardians, pick

NEWBORN_SHARE = 0.3  # of the components, replaced in each round
NEWBORN_REACH = 0.8  # their largest width, in units of the prior's
FULL_REACH_FROM = 10  # dimensions, in which narrower ones would cover too little
LEAST_NEWBORN_WEIGHT = 0.2  # of an average component's, so that each gets to claim some points
LEAST_MASS = 1e-4  # a component that covers less is dropped
EASY_SIZE = 6  # in more dimensions a shape needs more points, and the inertia grows as the square
EVENNESS = 0.85  # the power on the weights while points are shared out; below 1, small components keep theirs
INERTIA = 10.0  # how many points a component's present shape counts for
_OVER_ALL = 1.15  # so that share / (this - share) is about -log(1 - share), but finite where a component is alone
_TINY = 1e-300


def reshaped(
    mixture: Proposal, pool: Pool, weights: Array, count: int, density: Density, rng: np.random.Generator
) -> Proposal:
    """A mixture of about `count` components, whose weights are the posterior mass that each covers."""
    shares, log_pdf = mixture.reweighted(EVENNESS).shares(pool.points)

    # New components go where the importance weights would vary most, and are shaped by the model itself.
    sites = pick(np.log(weights + _TINY) + pool.log_density - log_pdf, int(NEWBORN_SHARE * count) + 1, rng)
    centres = pool.points.T[sites]
    stiffness = np.square(mixture.whiteners[shares[:, sites].argmax(axis=0)]).sum(axis=1)
    reach = NEWBORN_REACH if density.size < FULL_REACH_FROM else 1.0
    curvatures = quadratic_at(density, centres, stiffness)[:, :-1, :-1]
    born = np.maximum(weights[sites], LEAST_NEWBORN_WEIGHT / count)

    # An old component is needed as far as the density would fall without it.
    need = (shares / (_OVER_ALL - shares) @ np.sqrt(weights).astype(shares.dtype)).astype(float)
    kept = pick(2 * np.log(need + _TINY), count - len(sites), rng)
    kept = np.union1d(kept, guardians(shares, kept, weights))
    masses = shares[kept] @ weights + 1e-9
    newborn = Proposal.of_curvatures(born, centres, curvatures, reach)
    parts = [(masses.sum(), mixture.chosen(kept, masses)), (born.sum(), newborn)]
    return _em_step(Proposal.joined(parts), pool.points, weights)


def _em_step(mixture: Proposal, points: Array, weights: Array) -> Proposal:
    shares = mixture.reweighted(EVENNESS).shares(points)[0].astype(np.float32, copy=False)  # one kernel for both
    sums, firsts, seconds = map(np.zeros, [(2, len(mixture)), mixture.means.shape, mixture.factors.shape])
    kernels.add_moments(mixture.axes, points, weights, shares, mixture.means, sums, firsts, seconds)
    alive = np.flatnonzero(sums[0] > LEAST_MASS)
    if not len(alive):
        return mixture
    mass, old = sums[0, alive], mixture.factors[alive]
    shift = firsts[alive] / mass[:, None]
    scatter = seconds[alive] / mass[:, None, None] - shift[:, :, None] * shift[:, None, :]
    evidence = mass**2 / sums[1, alive]
    trust = (evidence / (evidence + INERTIA * max(1, len(points) / EASY_SIZE) ** 2))[:, None, None]
    spreads = trust * scatter + (1 - trust) * old @ old.transpose(0, 2, 1)
    # A move of very many widths leaves a rounding error in the scatter, which this outweighs.
    spreads += 1e-12 * np.square(shift)[:, :, None] * np.eye(len(points))
    return Proposal.of(mass, mixture.means[alive] + shift, spreads)
