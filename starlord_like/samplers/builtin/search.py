"""Finding the peaks: waves of scouts, until what they find suggests that little is left to find."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density, has_dear_points
from starlord_like.samplers.builtin import probes
from starlord_like.samplers.builtin.descent import CENTRED_FROM, DEPTH, Finds, descend
from starlord_like.samplers.builtin.proposal import Proposal
from starlord_like.samplers.builtin.starts import (
    Scatter,
    along_each_axis,
    best_along_axes,
    best_starts,
    into_bends,
    over_prior,
)
from starlord_like.samplers.builtin.weights import guardians, pick


class Wave(NamedTuple):
    """The first scouts, at unit breadth, and those that follow them."""

    scouts: int
    tries: int  # points that their starts are chosen from
    most_unseen: float  # past this share of mass seen by lone scouts, a second wave is sent,
    growth: int = 2  # this many times as large
    arms: int = 3  # of the last wave: so many start far out along each way of each axis, or after a second twice that
    steps: int | None = None  # after which only the best scout is waited for
    last_steps: int | None = None  # the same for the last wave, whose starts are poorer
    centred_from: float = CENTRED_FROM


OVER_PRIOR = Wave(scouts=256, tries=4096, most_unseen=0.55)
# Starts that follow a grid are much better than those from the prior, so fewer scouts go.
OVER_GRID = Wave(scouts=20, tries=700, most_unseen=0.75, growth=3, arms=2, steps=4, last_steps=6)
# With its nuisances integrated out a star has wider basins.
INTEGRATED = OVER_GRID._replace(most_unseen=0.93, centred_from=3)
SPARING = Wave(scouts=12, tries=1200, most_unseen=1.0, arms=1, steps=10, last_steps=10)
LEAST_SCOUTS = 8
DOUBTFUL_CHANCE = 0.01
TWINS = 1.5  # the most starts of the last wave in blocks that none has reached, for each scout of the wave before
# Blocks do not show a second peak along a free coordinate, as a faint twin makes. So with them go more arms, each held
# in its place at first.
FREE_ARMS = 9
FEWER_SCOUTS_FROM = 10  # dimensions, since a step costs more in each
# Without residuals nothing is known of the shape, so up to this many times more go, within a cost of size² each.
MOST_BLIND_FACTOR, BLIND_BUDGET = 2, 400
FAR_PROBES, NEAR_PROBES = 800_000, 350_000  # points, in each search of an opaque likelihood
# Past so many operations, as in a long table, fewer probes and scouts go, down to these shares.
COSTLY_FROM, LEAST_PROBE_SHARE, LEAST_SCOUT_SHARE = 2000, 0.01, 0.4
LEAST_SEARCHES, MOST_SEARCHES = 2, 5
MOST_NEW_MASS = 0.02  # a search that finds more than this share anew does not agree with those before

REACH = 1.0  # how far along a ridge one scout's component extends
COMPONENTS_PER_SCOUT, MOST_COMPONENTS, LEAST_COMPONENTS = 2.0, 200, 4
EASY_SIZE = 10  # in more dimensions, the number of components shrinks
DEPTH_PER_DIMENSION = 0.25  # room for the error of a peak's mass
UNSEEN_POWER, WEIGHT_POWER = 0.5, 0.4  # the masses are rough, so they count only to these powers
_MOST_HOPED = -2.0  # in log mass, against the best
_UNKNOWN_SHARE = 0.01  # a peak is new if less of the density there comes from those found before
_SCOUTS_PER_BASIN, _PROBES_PER_BASIN = 3, 10  # that must fall in it, on average, for it to be found nearly always


type Twins = Callable[[Array, int, np.random.Generator], Array]  # up to so many further starts, given the peaks


class Survey(NamedTuple):
    proposal: Proposal  # with components on every peak and ridge that was found, the heaviest first
    places: Array  # where their scouts came to rest. The density is positive there, as it may not be at the means.
    is_intricate: bool  # whether the first wave of scouts was too few to cover them
    least_basin: float  # as a share of the prior. A peak with a smaller one is easily missed.
    problems: tuple[str, ...]

    def joined(self, other: Survey) -> Survey:
        proposal = Proposal.joined([(1, self.proposal), (1, other.proposal)])
        return other._replace(proposal=proposal, places=np.hstack([self.places, other.places]))


class _Peaks(NamedTuple):
    """The finds that are of any account, as components."""

    kept: Array  # their numbers among all the finds
    finds: Finds
    components: Proposal
    log_mass: Array  # relative to the largest
    shares: Array  # of each component at each one's centre

    @property
    def solitude(self) -> Array:
        """1 for a scout on its own, 1/n for each of n that came to the same place."""
        return np.diagonal(self.shares)

    @property
    def leader(self) -> Array:
        return self.finds.points[self.finds.log_density.argmax()]

    def by_mass(self) -> Proposal:
        return self.components.weighted(np.exp(UNSEEN_POWER * self.log_mass) * self.solitude)

    def chosen(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """About so many that cover them all, with their weights."""
        weights = np.exp(WEIGHT_POWER * self.log_mass) * self.solitude
        kept = pick(np.log(weights), count, rng)
        kept = np.union1d(kept, guardians(self.shares, kept, weights))
        return kept, weights[kept]


def survey(
    density: Density, over_grid: Scatter | None, twins: Twins | None, breadth: float, rng: np.random.Generator
) -> Survey:
    """`over_grid` and `twins` give starts that follow what is known of a grid. `breadth` scales the whole search."""
    size, scatter = density.size, over_grid or partial(over_prior, density.size)
    is_dear = has_dear_points(density)
    wave = SPARING if is_dear else OVER_GRID if over_grid and not density.is_opaque else OVER_PRIOR
    wave = INTEGRATED if wave is OVER_GRID and density.is_noisy else wave
    factor = min(MOST_BLIND_FACTOR, BLIND_BUDGET / size**2) if density.is_partly_blind else 1
    if wave is OVER_PRIOR and not density.is_opaque:
        factor *= max(min(1, COSTLY_FROM / density.operations), LEAST_SCOUT_SHARE)
    count = int(wave.scouts * breadth**0.5 * min(1, FEWER_SCOUTS_FROM / size) * factor) + LEAST_SCOUTS
    tries = int(wave.tries * breadth**0.5)

    send = partial(descend, density, centred_from=wave.centred_from, enough_steps=wave.steps)
    peaks = _peaks(send(best_starts(density, scatter, tries, count, rng)))
    # After Good and Turing: the more that has been seen only once, the more is still unseen.
    is_intricate = bool(peaks.solitude @ peaks.by_mass().weights > wave.most_unseen)
    if wave is INTEGRATED:  # a poor match may be a local one in an error's tail, and would mislead the anchors
        is_intricate |= chance_of_miss(density, peaks.leader) < DOUBTFUL_CHANCE
    if is_intricate:
        count *= wave.growth
        peaks = _peaks(peaks.finds.joined(send(best_starts(density, scatter, wave.growth * tries, count, rng))))
    holds_arms = twins is not None and not is_dear
    if holds_arms:
        starts, is_moved, _ = into_bends(density, peaks.by_mass(), math.ceil(FREE_ARMS * min(breadth, 1) ** 0.5), rng)
    else:
        starts, is_moved, _ = along_each_axis(peaks.by_mass(), wave.arms * (1 + is_intricate), rng)
    if is_dear:
        scanned = best_along_axes(density, peaks.leader, tries, LEAST_SCOUTS // 2, rng)
        starts = np.vstack([scanned, rng.permutation(starts)[: LEAST_SCOUTS // 2]])
    if twins:
        starts = np.vstack([starts, twins(peaks.finds.points[np.argsort(-peaks.log_mass)].T, int(TWINS * count), rng)])
    more = send(starts, held=is_moved if holds_arms else None, centred_from=size, enough_steps=wave.last_steps)
    peaks = _peaks(peaks.finds.joined(more))

    wanted = int(min(COMPONENTS_PER_SCOUT * count, MOST_COMPONENTS) * min(1, EASY_SIZE / size) ** 2) + LEAST_COMPONENTS
    least_basin, problems = _SCOUTS_PER_BASIN / count, list[str]()
    if density.is_opaque:
        breadth *= max(min(1, COSTLY_FROM / density.operations), LEAST_PROBE_SHARE)
        peaks, searches, agrees = _searched_until_agreed(density, peaks, wanted, count, breadth, rng)
        least_basin = _PROBES_PER_BASIN / (searches * FAR_PROBES * breadth)
        problems += [] if agrees else [f"the last of {searches} searches still found new peaks"]
    kept, weights = peaks.chosen(wanted, rng)
    order = np.argsort(-peaks.log_mass[kept])
    proposal, places = peaks.components.chosen(kept[order], weights[order]), peaks.finds.points[kept[order]].T
    return Survey(proposal, places, is_intricate, least_basin, tuple(problems))


def chance_of_miss(density: Density, point: Array) -> float:
    """That data would miss by as much as they do at this point."""
    residuals = density.guides(point[:, None])[1]
    return float(special.chdtrc(len(residuals), np.square(residuals).sum())) if len(residuals) else 1.0


def _searched_until_agreed(
    density: Density, peaks: _Peaks, wanted: int, count: int, breadth: float, rng: np.random.Generator
) -> tuple[_Peaks, int, bool]:
    """The peaks, the number of searches, and whether the last agreed with those before it."""
    for searches in range(1, MOST_SEARCHES + 1):
        known = peaks.finds.taken(peaks.chosen(wanted, rng)[0])
        peaks = _peaks(known.joined(_probed(density, peaks.by_mass(), count, breadth, rng)))
        is_new = peaks.shares[peaks.kept < len(known.points)].sum(axis=0) < _UNKNOWN_SHARE
        is_little = np.average(is_new, weights=np.exp(peaks.log_mass) * peaks.solitude) < MOST_NEW_MASS
        if is_little and searches >= LEAST_SEARCHES:
            return peaks, searches, True
    return peaks, MOST_SEARCHES, False


def _peaks(finds: Finds) -> _Peaks:
    found = Proposal.of_curvatures(np.ones(len(finds.points)), finds.points, finds.curvature, REACH)
    log_mass = finds.log_density + found.log_volumes
    log_mass -= np.fmax.reduce(log_mass)
    # A scout that was stopped early counts for where its next step would lead, but not as much as one that got there.
    whitened = found.factors.transpose(0, 2, 1) @ finds.slope[:, :, None]
    log_mass = np.maximum(log_mass, np.minimum(log_mass + 0.5 * np.square(whitened).sum(axis=(1, 2)), _MOST_HOPED))
    found = replace(found, means=found.means - (found.factors @ whitened)[:, :, 0])
    kept = np.flatnonzero(log_mass > -DEPTH - finds.points.shape[1] * DEPTH_PER_DIMENSION)
    found = found.chosen(kept, np.ones(len(kept)))
    return _Peaks(kept, finds.taken(kept), found, log_mass[kept], found.shares(found.means.T)[0])


def _probed(density: Density, known: Proposal, count: int, breadth: float, rng: np.random.Generator) -> Finds:
    """One search of an opaque likelihood, which owes nothing to the others' scouts."""
    size = density.size
    prior = Proposal.of(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
    far = probes.sharpest_bends(density, prior, probes.FAR_STEPS, int(FAR_PROBES * breadth), count // 2, rng)
    near = known.widened(probes.NEAR_WIDENING ** min(1, 6 / size))
    close = probes.sharpest_bends(density, near, probes.NEAR_STEPS, int(NEAR_PROBES * breadth), count // 4, rng)
    return descend(density, *map(np.concatenate, zip(far, close, strict=True)))
