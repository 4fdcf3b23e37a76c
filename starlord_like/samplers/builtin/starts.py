"""Where scouts start: among the best of many points from all over the prior, or all over a grid."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density, NoSupportError
from starlord_like.samplers.builtin.proposal import Proposal

SPREAD = 1.1  # in units of the prior's width,
EASY_SIZE = 8  # and closer to 1 in more dimensions than these
CANDIDATES_PER_SCOUT = 2  # more would spread the scouts wider, and fewer start them closer
NEAREST_ARM, FARTHEST_ARM, NEAREST_MOVE = 1.2, 2.7, 0.003
NO_DIFFERENCE = 1.0  # in the log likelihood
MOST_POINTS = 1 << 20  # where most of the prior is ruled out

type Scatter = Callable[[int, np.random.Generator], Array]  # about so many points, with one row per coordinate


def over_prior(size: int, count: int, rng: np.random.Generator) -> Array:
    return (1 + (SPREAD - 1) * min(1, EASY_SIZE / size)) * rng.standard_normal((size, count))


class Arms(NamedTuple):
    """Peaks, one to a row, each with one coordinate moved far out in its prior.

    A ridge may well reach that far, or another peak lie there.
    """

    starts: Array
    is_moved: Array
    peaks: Array  # that they were moved from

    def taken(self, which: Array) -> Arms:
        return Arms(*(field[which] for field in self))


def along_each_axis(peaks: Proposal, turns: int, rng: np.random.Generator) -> Arms:
    size = peaks.means.shape[1]
    places = NEAREST_ARM + (np.arange(turns) + rng.random((2, size, turns))) * ((FARTHEST_ARM - NEAREST_ARM) / turns)
    places[1] *= -1
    origins = peaks.means[peaks.weights[:-1].cumsum().searchsorted(rng.random(places.size))]
    is_moved = np.arange(places.size)[:, None] // turns % size == np.arange(size)
    return Arms(np.where(is_moved, places.reshape(-1, 1), origins), is_moved, origins)


def into_bends(
    density: Density, peaks: Proposal, turns: int, left_out: Sequence[int], rng: np.random.Generator
) -> Arms:
    """The arms on which a scout has something to find: where the move makes a difference to the likelihood."""
    arms = along_each_axis(peaks, turns, rng)
    arms = arms.taken(~arms.is_moved[:, left_out].any(axis=1))
    both = np.vstack([arms.starts, arms.peaks]).T
    after, before = (density.log_density(both) + 0.5 * np.square(both).sum(axis=0)).reshape(2, -1)
    return arms.taken(~(np.abs(after - before) < NO_DIFFERENCE))


def best_along_axes(density: Density, point: Array, tries: int, count: int, rng: np.random.Generator) -> Array:
    """The best places on a few of the lines through a point. A scout may have stopped on a ripple beside the peak."""
    size = len(point)
    moves = rng.choice([-1, 1], tries // size) * np.geomspace(NEAREST_MOVE, FARTHEST_ARM, tries // size)
    lines = point + np.eye(size)[:, None] * moves[:, None]
    values = density.log_density(lines.reshape(-1, size).T).reshape(size, -1)
    return lines[np.arange(size), values.argmax(axis=1)][np.argsort(-values.max(axis=1))[:count]]


def best_starts(density: Density, scatter: Scatter, tries: int, count: int, rng: np.random.Generator) -> Array:
    """About `count` points, one to a row, from the better part of at least so many tries."""
    points, log_density = np.empty((density.size, 0)), np.empty(0)
    for _ in range(max(MOST_POINTS // tries, 1)):
        drawn = scatter(tries, rng)
        values = density.log_density(drawn)
        best = np.argsort(-values)[: min(CANDIDATES_PER_SCOUT * count, np.count_nonzero(values > -np.inf))]
        points, log_density = np.hstack([points, drawn[:, best]]), np.append(log_density, values[best])
        if len(log_density) >= count / 2:
            break
    if not len(log_density):
        raise NoSupportError
    return points.T[:: max(len(log_density) // count, 1)]
