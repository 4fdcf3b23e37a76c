"""Finding the peaks: by waves of scouts and, where a likelihood is opaque, by probes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density, has_dear_points
from starlord_like.samplers.builtin import probes
from starlord_like.samplers.builtin.descent import Finds, descend
from starlord_like.samplers.builtin.peaks import Peaks
from starlord_like.samplers.builtin.proposal import Proposal
from starlord_like.samplers.builtin.starts import (
    Scatter,
    over_prior,
)
from starlord_like.samplers.builtin.waves import INTEGRATED, OVER_GRID, OVER_PRIOR, SPARING, Twins, Wave, Waves
from starlord_like.stages import next_stage

FEWER_SCOUTS_FROM = 10  # dimensions, since a step costs more in each
# Without residuals nothing is known of the shape, so up to this many times more go, within a cost of size² each.
MOST_BLIND_FACTOR, BLIND_BUDGET = 2, 400
FAR_PROBES, NEAR_PROBES = 800_000, 350_000  # points, in each search of an opaque likelihood
# Past so many operations, as in a long table, fewer probes and scouts go, down to these shares.
COSTLY_FROM, LEAST_PROBE_SHARE, LEAST_SCOUT_SHARE = 2000, 0.01, 0.4
LEAST_SEARCHES, MOST_SEARCHES = 2, 5
MOST_NEW_MASS = 0.02  # a search that finds more than this share anew does not agree with those before

INTRICATE_COMPONENTS = 2.5  # for each scout
MOST_COMPONENTS, LEAST_COMPONENTS = 200, 4
EASY_SIZE = 10  # in more dimensions, the number of components shrinks
_UNKNOWN_SHARE = 0.01  # a peak is new if less of the density there comes from those found before
_SCOUTS_PER_BASIN, _PROBES_PER_BASIN = 3, 10  # that must fall in it, on average, for it to be found nearly always


class Survey(NamedTuple):
    proposal: Proposal  # with components on every peak and ridge that was found, the heaviest first
    places: Array  # where their scouts came to rest. The density is positive there, as it may not be at the means.
    is_intricate: bool  # whether they sprawl, or the first scouts were too few to cover them
    least_basin: float  # as a share of the prior. A peak with a smaller one is easily missed.
    problems: tuple[str, ...]

    def joined(self, other: Survey) -> Survey:
        proposal = Proposal.joined([(1, self.proposal), (1, other.proposal)])
        return other._replace(proposal=proposal, places=np.hstack([self.places, other.places]))


def survey(
    density: Density, over_grid: Scatter | None, twins: Twins | None, breadth: float, rng: np.random.Generator
) -> Survey:
    """`over_grid` and `twins` give starts that follow what is known of a grid. `breadth` scales the whole search."""
    size, wave = density.size, _first_wave(density, breadth, is_over_grid=over_grid is not None)
    waves = Waves(density, over_grid or partial(over_prior, size), wave, rng)
    next_stage()
    waves.send_late(twins, breadth)
    peaks, count = waves.peaks, waves.count
    each = INTRICATE_COMPONENTS if waves.is_intricate else wave.components
    wanted = int(min(each * count, MOST_COMPONENTS) * min(1, EASY_SIZE / size) ** 2) + LEAST_COMPONENTS
    least_basin, problems = _SCOUTS_PER_BASIN / count, list[str]()
    if density.is_opaque:
        breadth *= max(min(1, COSTLY_FROM / density.operations), LEAST_PROBE_SHARE)
        peaks, searches, agrees = _searched_until_agreed(density, peaks, wanted, count, breadth, rng)
        least_basin = _PROBES_PER_BASIN / (searches * FAR_PROBES * breadth)
        problems += [] if agrees else [f"the last of {searches} searches still found new peaks"]
    kept, weights = peaks.chosen(wanted, rng)
    order = np.argsort(-peaks.log_mass[kept])
    proposal, places = peaks.components.chosen(kept[order], weights[order]), peaks.finds.points[kept[order]].T
    return Survey(proposal, places, waves.is_intricate, least_basin, tuple(problems))


def _first_wave(density: Density, breadth: float, *, is_over_grid: bool) -> Wave:
    size, factor = density.size, breadth**0.5 * min(1, FEWER_SCOUTS_FROM / density.size)
    factor *= min(MOST_BLIND_FACTOR, BLIND_BUDGET / size**2) if density.is_partly_blind else 1
    if has_dear_points(density):
        wave = SPARING
    elif density.is_opaque:
        wave = OVER_PRIOR
    elif is_over_grid:
        wave = INTEGRATED if density.is_noisy else OVER_GRID
    else:
        wave, factor = OVER_PRIOR, factor * max(min(1, COSTLY_FROM / density.operations), LEAST_SCOUT_SHARE)
    return wave._replace(scouts=wave.scouts * factor, tries=wave.tries * breadth**0.5)


def _searched_until_agreed(
    density: Density, peaks: Peaks, wanted: int, count: int, breadth: float, rng: np.random.Generator
) -> tuple[Peaks, int, bool]:
    """The peaks, the number of searches, and whether the last agreed with those before it."""
    for searches in range(1, MOST_SEARCHES + 1):
        known = peaks.finds.taken(peaks.chosen(wanted, rng)[0])
        peaks = Peaks.of(known.joined(_probed(density, peaks.by_mass(), count, breadth, rng)), density)
        is_new = peaks.shares[peaks.kept < len(known.points)].sum(axis=0) < _UNKNOWN_SHARE
        is_little = np.average(is_new, weights=np.exp(peaks.log_mass) * peaks.solitude) < MOST_NEW_MASS
        if is_little and searches >= LEAST_SEARCHES:
            return peaks, searches, True
    return peaks, MOST_SEARCHES, False


def _probed(density: Density, known: Proposal, count: int, breadth: float, rng: np.random.Generator) -> Finds:
    """One search of an opaque likelihood, which owes nothing to the others' scouts."""
    size = density.size
    prior = Proposal.of(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
    far = probes.sharpest_bends(density, prior, probes.FAR_STEPS, int(FAR_PROBES * breadth), count // 2, rng)
    near = known.widened(probes.NEAR_WIDENING ** min(1, 6 / size))
    close = probes.sharpest_bends(density, near, probes.NEAR_STEPS, int(NEAR_PROBES * breadth), count // 4, rng)
    return descend(density, *map(np.concatenate, zip(far, close, strict=True)))
