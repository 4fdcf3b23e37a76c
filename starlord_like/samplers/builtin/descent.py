"""Scouts: many short Levenberg-Marquardt descents at once.

A scout reaches a peak if it starts anywhere in the peak's basin, however narrow the peak itself is. Each is
tied loosely to its start, so the scouts come to rest spread out along a ridge instead of at its summit.
"""

from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.compiling import compiled
from starlord_like.samplers.base import Density
from starlord_like.samplers.builtin.curvature import quadratic_at

TETHER = 0.45  # the stiffness of the tie to the start
CENTRED_FROM = 5  # in more dimensions a random start lies far out in every direction, so the tie leads inwards
DEPTH = 16.0  # a peak this far below the best in log mass is of no account

_LEAST_STEPS, _MOST_STEPS = 4, 60
_FIRST_DAMPING = 20.0
_EASING, _UPHILL_DAMPING = 6.0, 2.0  # factors on the damping: after a gain or a recall, and after a step uphill
_SETTLED = 0.5  # a scout stops when a step would gain less than this in χ²
_PATIENCE = 3  # or when this many such steps would not bring it near the best
_STRAGGLERS = 0.25  # all stop once the best has settled and less than this share still moves


class Finds(NamedTuple):
    """Where scouts came to rest, one to a row."""

    points: Array
    log_density: Array
    curvature: Array
    slope: Array  # half that of the cost where scouts were hurried, and else zero

    def taken(self, which: Array) -> Finds:
        return Finds(*(field[which] for field in self))

    def joined(self, more: Finds) -> Finds:
        return Finds(*map(np.concatenate, zip(self, more, strict=True)))


def descend(
    density: Density,
    starts: Array,
    bends: Array | None = None,
    *,
    drag: Array | None = None,
    centred_from: float = CENTRED_FROM,
    enough_steps: int | None = None,
) -> Finds:
    """The best place that each scout reaches, from starts with one row each.

    `bends` is the curvature at starts that lie on a sharp bend. Any one of those may matter, so all get to finish.
    `drag` has factors on the damping, by scout and coordinate. With a large one, the others adapt first.
    After `enough_steps` all stop if the best has settled.
    """
    (count, size), starts = starts.shape, np.ascontiguousarray(starts)
    anchors, points = starts * min(1, centred_from / size) ** 2, starts.copy()
    best = Finds(starts.copy(), np.full(count, -np.inf), np.zeros((count, size, size)), np.zeros((count, size)))
    costs, stiffness = np.full(count, np.inf), np.zeros((count, size))
    if bends is not None:
        stiffness += bends[:, None]
    drag = np.ones((count, size)) if drag is None else drag
    damping, last_step = np.full(count, _FIRST_DAMPING), np.zeros((count, 2))
    active, promises, scratch = np.arange(count), np.zeros(count), np.empty((size + 1, size))
    leader, zeros = np.inf, np.zeros(count)
    for turn in range(_MOST_STEPS + 1):
        here = points.take(active, axis=0)
        log_density = zeros if density.guides_show_support else density.log_density(here.T)
        shape = log_density, quadratic_at(density, here, stiffness.take(active, axis=0))
        _advance(active, *shape, anchors, drag, *best, costs, damping, last_step, points, stiffness, promises, scratch)
        active, last_leader, leader = active[promises[active] > _SETTLED], leader, costs.item(costs.argmin())
        if turn >= min(_LEAST_STEPS, enough_steps or _MOST_STEPS):
            active = active[(costs - _PATIENCE * promises)[active] < leader + 2 * DEPTH]
            has_had_enough = len(active) < _STRAGGLERS * count or turn >= (enough_steps or _MOST_STEPS)
            if bends is None and last_leader - leader < 1 and has_had_enough:
                break
        if not len(active):
            break
    if density.guides_show_support:
        best.log_density[:] = np.where(costs < np.inf, density.log_density(best.points.T), -np.inf)
    return best if enough_steps else best._replace(slope=np.zeros_like(best.slope))


@compiled()
def _advance(
    active: Array,
    log_density: Array,
    quadratics: Array,
    anchors: Array,
    drag: Array,
    best_points: Array,
    best_log_density: Array,
    best_curvature: Array,
    best_slopes: Array,
    best_costs: Array,
    damping: Array,
    last_step: Array,
    points: Array,
    stiffness: Array,
    promises: Array,
    factor: Array,
) -> None:
    """Judge the place of each active scout, and move it on. `promises` gets what each new step should gain.

    A long step along a curved valley ends up on its wall, from where the next step comes down again. So a scout may go
    uphill once, and is called back to its best place only if that leads nowhere. `last_step` holds whether it went
    uphill, and the curvature along it.
    """
    size = points.shape[1]
    for k in range(len(active)):
        s, here, slope = np.uint64(active[k]), quadratics[k], factor[size]
        cost = here[size, size]
        for i in range(size):
            stretch = points[s, i] - anchors[s, i]
            cost, slope[i] = cost + TETHER * stretch * stretch, here[size, i] + TETHER * stretch
        cost = cost if log_density[k] > -np.inf else np.inf
        was_uphill, is_better = last_step[s, 0] > 0, cost < best_costs[s]
        is_uphill = not is_better and not was_uphill and cost < np.inf
        if is_better:
            damping[s] /= _EASING if best_costs[s] < np.inf else 1.0
            best_costs[s], best_log_density[s] = cost, log_density[k]
        elif is_uphill or was_uphill:
            damping[s] *= _UPHILL_DAMPING if is_uphill else _EASING
        else:
            damping[s] += 2 * last_step[s, 1]  # which cuts the step to a third
        for i in range(size):
            if is_better:
                best_points[s, i], best_slopes[s, i] = points[s, i], slope[i]
            elif not is_uphill:
                points[s, i], slope[i] = best_points[s, i], best_slopes[s, i]
            for j in range(size):
                if is_better:
                    best_curvature[s, i, j] = here[i, j]
                factor[i, j] = here[i, j] if is_uphill else best_curvature[s, i, j]
            stiffness[s, i] = factor[i, i]
            factor[i, i] = factor[i, i] * (1 + 1e-12) + TETHER + damping[s] * drag[s, i]

        # Cholesky's method, with the diagonal inverted. The slope as a last row comes out divided by the factor.
        promise, length = 0.0, 0.0
        for i in range(size + 1):
            for j in range(i + 1 if i < size else size):
                total = factor[i, j]
                for m in range(j):
                    total -= factor[i, m] * factor[j, m]
                factor[i, j] = 1 / np.sqrt(total) if i == j else total * factor[j, j]
        for i in range(size - 1, -1, -1):
            promise += slope[i] * slope[i]
            for m in range(np.uint64(i + 1), np.uint64(size)):
                slope[i] -= factor[m, i] * slope[m]
            slope[i] *= factor[i, i]
            points[s, i] -= slope[i]
            length += slope[i] * slope[i]
        promises[s], last_step[s, 0], last_step[s, 1] = promise, is_uphill, promise / length
