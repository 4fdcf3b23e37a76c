"""Finding the peaks: many short Levenberg-Marquardt descents from all over the prior.

A scout reaches a peak if it starts anywhere in the peak's basin, however narrow the peak itself is. Each is
tied loosely to its start, so the scouts come to rest spread out along a ridge instead of at its summit.
"""

from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density, NoSupportError
from starlord_like.samplers.builtin.curvature import covariances, quadratic_at, stiffened
from starlord_like.samplers.builtin.mixture import Mixture
from starlord_like.samplers.builtin.weights import guardians, pick

SCOUTS = 256
FIRST_PASS = 4096
MOST_FIRST_PASSES = 256
SPREAD = 1.25  # of the first pass, in units of the prior's width
TETHER = 0.45  # the stiffness of the tie to the start
REACH = 1.0  # how far along a ridge one scout's component extends
COMPONENTS = 96
DEPTH = 16.0  # a peak this far below the best in log mass is dropped
MOST_UNSEEN = 0.62  # past this share of mass seen by lone scouts, twice as many more are sent

_LEAST_STEPS, _MOST_STEPS = 4, 60
_SETTLED = 0.5  # a scout stops when a step would gain less than this in χ²
_PATIENCE = 3  # or when this many such steps would not bring it near the best
_STRAGGLERS = 0.2


class Survey(NamedTuple):
    mixture: Mixture  # with components on every peak and ridge that was found
    is_intricate: bool  # whether the first wave of scouts was too few to cover them


def scout(density: Density, effort: float, rng: np.random.Generator) -> Survey:
    size = density.size
    # Without residuals nothing is known of the likelihood's shape, so the search is wider where that is cheap.
    count = int(SCOUTS * effort * min(1, 10 / size) * (1 if density.has_residuals else min(4, 400 / size**2))) + 8
    finds = []
    for wave in (1, 2):
        finds.append(_descend(density, _starts(density, wave * count, wave * effort, rng)))
        points, log_density, curvature = map(np.concatenate, zip(*finds, strict=True))
        found = Mixture.of(np.ones(len(points)), points, covariances(curvature, REACH))
        log_mass = log_density + found.log_volumes
        log_mass -= log_mass.max()
        kept = np.flatnonzero(log_mass > -DEPTH - size / 4)
        found, log_mass = found.chosen(kept, np.ones(len(kept))), log_mass[kept]
        # 1 for a scout on its own, 1/n for each of n that came to the same place.
        shares = found.shares(found.means.T)[0]
        solitude = np.diagonal(shares)
        # After Good and Turing: the more that has been seen only once, the more is still unseen.
        if np.average(solitude, weights=np.exp(0.5 * log_mass) * solitude) < MOST_UNSEEN:
            break
    weights = np.exp(0.3 * log_mass) * solitude  # the masses are rough, so they count for little
    kept = pick(np.log(weights), int(COMPONENTS * effort * wave * min(1, 8 / size) ** 2) + 4, rng)
    kept = np.union1d(kept, guardians(shares, kept, np.exp(log_mass) * solitude))
    return Survey(found.chosen(kept, weights[kept]), is_intricate=wave > 1)


def _starts(density: Density, count: int, effort: float, rng: np.random.Generator) -> Array:
    """Points from the better part of a first pass over the prior."""
    points, log_density = np.empty((density.size, 0)), np.empty(0)
    spread = 1 + (SPREAD - 1) * min(1, 8 / density.size)
    for _ in range(int(MOST_FIRST_PASSES / effort)):
        drawn = spread * rng.standard_normal((density.size, int(FIRST_PASS * effort)))
        values = density.log_density(drawn)
        valid = values > -np.inf
        points, log_density = np.hstack([points, drawn[:, valid]]), np.append(log_density, values[valid])
        if len(log_density) >= count / 2:
            break
    if not len(log_density):
        raise NoSupportError
    best = np.argsort(-log_density)[: 4 * count]
    return points.T[best[:: max(len(best) // count, 1)]]


def _descend(density: Density, points: Array) -> tuple[Array, Array, Array]:
    """Where the scouts come to rest, with the log density and the curvature there."""
    # In many dimensions a random start lies far out in every direction, so the tie leads towards the centre.
    anchors = points * min(1, 6 / density.size) ** 2
    shape = quadratic_at(density, points, np.zeros_like(points))
    cost = shape.misfit + TETHER * np.square(points - anchors).sum(axis=1)
    damping = np.ones(len(points))
    active = np.arange(len(points))
    leader_gain = np.inf
    for turn in range(_MOST_STEPS):
        curvature = shape.curvature[active]
        pull = shape.gradient[active] + TETHER * (points[active] - anchors[active])
        step = -np.linalg.solve(stiffened(curvature, TETHER + damping[active]), pull[..., None])[..., 0]
        promise = -(pull * step).sum(axis=1)
        moving = promise > _SETTLED
        if turn >= _LEAST_STEPS:
            moving &= cost[active] - _PATIENCE * promise < cost.min() + 2 * DEPTH
        only_stragglers = turn >= _LEAST_STEPS and leader_gain < 1 and moving.sum() < _STRAGGLERS * len(points)
        if only_stragglers or not moving.any():
            break
        active, step, promise = active[moving], step[moving], promise[moving]
        trial = points[active] + step
        reached = quadratic_at(density, trial, np.diagonal(curvature, axis1=1, axis2=2)[moving])
        trial_cost = reached.misfit + TETHER * np.square(trial - anchors[active]).sum(axis=1)
        better = trial_cost < cost[active]
        leader_gain = cost.min() - trial_cost.min()
        # promise / |step|² is the curvature along the step, so this much more damping cuts the step to a third.
        more_damping = damping[active] + 2 * promise / np.square(step).sum(axis=1)
        damping[active] = np.where(better, damping[active] / 4, more_damping)
        for old, new in zip((points, cost, *shape), (trial, trial_cost, *reached), strict=True):
            old[active[better]] = new[better]
    return points, shape.log_density, shape.curvature
