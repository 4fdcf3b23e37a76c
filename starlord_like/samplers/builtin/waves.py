"""Waves of scouts, until what they find suggests that little is left to find."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density, has_dear_points
from starlord_like.samplers.builtin.descent import CENTRED_FROM, descend
from starlord_like.samplers.builtin.peaks import Peaks
from starlord_like.samplers.builtin.starts import Scatter, along_each_axis, best_along_axes, best_starts, into_bends


class Wave(NamedTuple):
    """The first scouts, at unit breadth, and those that follow them."""

    scouts: float
    tries: float  # points that their starts are chosen from
    most_unseen: float  # past this share of mass seen by lone scouts, a second wave is sent,
    growth: int = 2  # this many times as large
    arms: int = 3  # of a late wave: so many start along each way of each axis, or if lone ones were many twice that
    twins: float = 1.5  # of it too: starts in other blocks, for each scout of the wave before
    components: float = 2.0  # of the first proposal, for each scout of an early wave, unless the peaks are intricate
    steps: int | None = None  # after which only the best scout is waited for
    late_steps: int | None = None  # the same for a late wave, whose starts are poorer
    centred_from: float = CENTRED_FROM
    # A match with less of a chance leaves room for a better one, far out in a prior or in a nuisance's tail.
    doubtful_chance: float = 0.0


OVER_PRIOR = Wave(scouts=256, tries=4096, most_unseen=0.55)
# Starts that follow a grid are much better than those from the prior, so fewer scouts go.
OVER_GRID = Wave(scouts=20, tries=700, most_unseen=0.75, growth=3, arms=2, steps=4, late_steps=6, doubtful_chance=0.02)
# With its nuisances integrated out a star has wider basins, and only doubt calls for a second early wave.
INTEGRATED = OVER_GRID._replace(
    tries=400, most_unseen=1.0, twins=1.25, components=1.4, steps=3, centred_from=3, doubtful_chance=0.12
)
SPARING = Wave(scouts=12, tries=1200, most_unseen=1.0, arms=1, steps=10, late_steps=10)
LEAST_SCOUTS = 8
FAR_OUT = 3.0  # in a prior's widths. A best point that lies further out is doubtful too.
DOUBTFUL_STEPS = 8  # of the second wave then, since the way into a tail is long
# Blocks do not show a second peak along a free coordinate, as a faint twin makes. So with them go more arms, each held
# in its place at first.
FREE_ARMS = 7
HELD, FROZEN = 1e4, 1e12  # the drag on a coordinate that gives way last, and on one that never does
# Where the peaks sprawl, thin branches are likely. So further late waves go, as large as a second early one.
# At a low ESS there are fewer.
MOST_SPRAWL, MOST_LATE_WAVES = 1.5, 3


class Twins(NamedTuple):
    """What blocks know of other peaks."""

    starts: Callable[[Array, int, np.random.Generator], Array]  # up to so many further ones, given the peaks
    spanned: Sequence[int]  # the coordinates along which these look


class Waves:
    """Early waves start from all over. Late ones start from what those found."""

    def __init__(self, density: Density, scatter: Scatter, wave: Wave, rng: np.random.Generator) -> None:
        """Sends the early ones."""
        self._density, self._wave, self._rng = density, wave, rng
        firm = density.firm() if wave.doubtful_chance else density  # only doubt would send scouts into the tails
        self.count, self._tries = int(wave.scouts) + LEAST_SCOUTS, int(wave.tries)
        self._first_count = self.count
        starts = best_starts(density, scatter, self._tries, self.count, rng)
        finds = descend(firm, starts, centred_from=wave.centred_from, enough_steps=wave.steps)
        self.peaks = peaks = Peaks.of(finds, density)
        is_doubtful = wave.doubtful_chance > 0 and _is_doubtful(firm, peaks.leader, wave.doubtful_chance)
        self._guides = [density, firm, density] if is_doubtful else [firm]  # each leads a late wave
        # After Good and Turing: the more that has been seen only once, the more is still unseen.
        self.is_intricate = wave.most_unseen < 1 and bool(peaks.solitude @ peaks.by_mass().weights > wave.most_unseen)
        if self.is_intricate or is_doubtful:
            self.count *= wave.growth
            starts = best_starts(density, scatter, wave.growth * self._tries, self.count, rng)
            steps = DOUBTFUL_STEPS if is_doubtful else wave.steps
            finds = descend(self._guides[0], starts, centred_from=wave.centred_from, enough_steps=steps)
            self.peaks = Peaks.of(peaks.finds.joined(finds), density)

    def send_late(self, twins: Twins | None, breadth: float) -> None:
        density, rng, is_dear = self._density, self._rng, has_dear_points(self._density)
        if twins and not is_dear:
            self._send_with_blocks(twins, min(breadth, 1))
            return
        starts = along_each_axis(self.peaks.by_mass(), self._wave.arms * (1 + self.is_intricate), rng).starts
        if is_dear:
            scanned = best_along_axes(density, self.peaks.leader, self._tries, LEAST_SCOUTS // 2, rng)
            starts = np.vstack([scanned, rng.permutation(starts)[: LEAST_SCOUTS // 2]])
        self._send(self._guides[0], np.vstack([starts, self._in_blocks(twins, self.count)]) if twins else starts)

    def _send_with_blocks(self, twins: Twins, breadth: float) -> None:
        turns, count = math.ceil(FREE_ARMS * breadth**0.5), self.count
        for number in range(1, math.ceil(MOST_LATE_WAVES * breadth) + 1):
            arms = into_bends(self._density, self.peaks.by_mass(), turns, twins.spanned, self._rng)
            starts = self._in_blocks(twins, count)
            drag = np.ones(starts.shape)
            if number == MOST_LATE_WAVES:  # since scouts may slide off a thin branch
                drag[:, twins.spanned] = FROZEN
            guided = self._guides[(number - 1) % len(self._guides)]
            self._send(guided, np.vstack([arms.starts, starts]), np.vstack([HELD**arms.is_moved, drag]))
            if self.peaks.sprawl > MOST_SPRAWL:
                self.is_intricate, count = True, self._wave.growth * self._first_count
            elif number < len(self._guides):
                count = self._first_count
            else:
                return

    def _in_blocks(self, twins: Twins, scouts: int) -> Array:
        return twins.starts(self.peaks.heaviest_first, int(self._wave.twins * scouts), self._rng)

    def _send(self, guided: Density, starts: Array, drag: Array | None = None) -> None:
        finds = descend(guided, starts, drag=drag, centred_from=guided.size, enough_steps=self._wave.late_steps)
        self.peaks = Peaks.of(self.peaks.finds.joined(finds), self._density)


def _is_doubtful(density: Density, point: Array, least_chance: float) -> bool:
    return bool(np.abs(point).max() > FAR_OUT) or chance_of_miss(density, point) < least_chance


def chance_of_miss(density: Density, point: Array) -> float:
    """That data would miss by as much as they do at this point."""
    residuals = density.guides(point[:, None])[1]
    return float(special.chdtrc(len(residuals), np.square(residuals).sum())) if len(residuals) else 1.0
