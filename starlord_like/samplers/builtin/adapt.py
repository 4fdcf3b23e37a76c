"""Adapting a proposal to the posterior: each round draws from it, and reshapes it to all the points so far."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from starlord_like.samplers.base import Density, has_dear_points
from starlord_like.samplers.blocks.cover import Cover
from starlord_like.samplers.builtin.blend import Source, blended
from starlord_like.samplers.builtin.pool import Batch, Pool
from starlord_like.samplers.builtin.proposal import Proposal
from starlord_like.samplers.builtin.regression import regressed
from starlord_like.samplers.builtin.reshaping import reshaped
from starlord_like.samplers.builtin.search import Survey
from starlord_like.samplers.builtin.waves import chance_of_miss
from starlord_like.samplers.weights import effective_size, normalised


class Manner(NamedTuple):
    round_size: int  # draws
    rounds_per_stage: int
    most_stages: int
    ready_size: int  # the pool's effective size at which a final pass is likely to succeed
    components: int
    widening: float  # of the proposal against the fit
    scout_share: float  # of a final pass, so that a peak that the adaptation lost would still show
    scouts: float = 1.0  # that share it, for each fitted component
    whole_share: float = 0.0  # of it too: one component over all the pool, for the gaps between the others
    normal_share: float = 0.0  # until the pool is ready: of one normal that is fitted to its densities


# Sizes are at unit effort, in few dimensions.
SIMPLE = Manner(  # where the first scouts covered the posterior
    round_size=1600,
    rounds_per_stage=4,
    most_stages=8,
    ready_size=145,
    components=11,
    widening=1.3,
    scout_share=0.12,
    scouts=0.5,
)
# Where nuisances are integrated out few scouts went. If their first rounds fall short, they may have missed a branch.
WARY = SIMPLE._replace(rounds_per_stage=2, most_stages=16)
INTRICATE = Manner(
    round_size=1600,
    rounds_per_stage=3,
    most_stages=11,
    ready_size=350,
    components=14,
    widening=1.45,
    scout_share=0.2,
    scouts=1.5,
)
SPARING = Manner(  # for dear points
    round_size=600,
    rounds_per_stage=8,
    most_stages=8,
    ready_size=400,
    components=14,
    widening=1.2,
    scout_share=0.05,
    whole_share=0.25,
    normal_share=0.8,
)
POOL = 1200  # points that the proposal is reshaped to
# In a final pass, scouts count by their share of the density at their own centres, to this power, and at least so much.
LACK_POWER, LEAST_LACK = 4, 0.01
LEAST_TRAINING_SIZE = 100  # the pool's weights are tempered until they have this effective size
READY_SHARE = 0.05  # a pool is not ready while one point carries more of it
HOPELESS_CHANCE = 1e-8
NOISE_PLACES, NOISE_REPEATS, LEAST_NOISE_EFFICIENCY = 8, 32, 0.4
POOL_ROOM = 2  # a batch over this many times the pool is thinned first, which makes joining them cheap

# A covariance has size² entries to learn. So past these dimensions more points are needed, and fewer components fit.
MORE_POINTS_FROM, FEWER_COMPONENTS_FROM = 10, 10

# Draws come from a proposal that is wider than the fit and more even in its weights, so that weights stay bounded.
# It is widened most where the data hold it tight, since there a ridge bends away from its components.
WIDEST = 1.04  # in the prior's widths
ROUND_EVENNESS, FINAL_EVENNESS = 0.5, 0.6  # powers on the components' weights
TAIL_POWER = 0.4  # a mean is most in doubt from the tails, so points count by their squared distance to this power
_MOST_SQUARE = 50.0

# After each stage without success, effort grows up to a limit, and new scouts get a share of the next round.
GROWTH = 1.35
MOST_EFFORT = 5.0
NEW_SCOUT_SHARE = 0.3


class Adaptation:
    """The proposal so far, and the pool of weighted points behind it. A cover has a part in every proposal."""

    def __init__(
        self, density: Density, found: Survey, cover: Cover | None, breadth: float, rng: np.random.Generator
    ) -> None:
        self._density, self._cover, self._rng = density, cover, rng
        usual = WARY if density.is_noisy else SIMPLE
        self.manner = SPARING if has_dear_points(density) else INTRICATE if found.is_intricate else usual
        self.is_wary = self.manner is WARY  # until more scouts have gone
        self._bulk = max(1, density.size / MORE_POINTS_FROM) ** 3
        self._variety = min(1, FEWER_COMPONENTS_FROM / density.size) ** 2
        scale = self._bulk * min(breadth, 1) ** 0.5
        self._ready_size, self._round_size = self.manner.ready_size * scale, self.manner.round_size * scale
        self._least = LEAST_TRAINING_SIZE * self._bulk
        self._scouts = self._fitted = found.proposal
        self.effort = min(max(breadth, 1) ** 0.5 * (GROWTH if found.is_intricate else 1), MOST_EFFORT)
        # The scouts' own resting places count as draws, so that a peak stays in view even if no draw hits it.
        count, source = self.covered(self._round, self._scouts)
        batch = Batch.at(np.hstack([source.draw(count, rng), found.places]), source, density)
        self._pool = Pool.of([batch], batch.count, self._least, rng)

    def reshape(self) -> None:
        share = self.manner.normal_share
        normal = regressed(self._pool.points, self._pool.log_density) if share and not self.is_ready() else None
        pool = self._pool = self._pool.thinned(int(POOL * self.effort * self._bulk), self._least, self._rng)
        weights, count = pool.weights(self._least), int(self.manner.components * self.effort * self._variety) + 2
        squares = np.square(pool.values - (pool.values @ weights)[:, None])
        farthest = np.fmin(np.fmax.reduce(squares / (squares @ weights)[:, None]), _MOST_SQUARE)
        weights *= (1 + farthest) ** TAIL_POWER
        self._fitted = reshaped(self._fitted, pool, weights / weights.sum(), count, self._density, self._rng)
        if normal:
            self._fitted = Proposal.joined([(1 - share, self._fitted), (share, normal)])

    def is_ready(self) -> bool:
        weights = self._pool.weights()
        size = effective_size(weights, self._pool.multiples)
        return size > self._ready_size and weights.max() < READY_SHARE

    def is_hopeless(self) -> bool:
        """Whether even the best point misses the data by far more than chance could."""
        return chance_of_miss(self._density, self._pool.points[:, self._pool.log_density.argmax()]) < HOPELESS_CHANCE

    def is_held_back_by_noise(self) -> bool:
        """Whether repeated evaluations at the heaviest points differ so much that no proposal could be efficient."""
        places = self._pool.points[:, np.argsort(-self._pool.weights())[:NOISE_PLACES]]
        logs = self._density.evaluated(np.repeat(places, NOISE_REPEATS, axis=1))[0].reshape(-1, NOISE_REPEATS)
        sizes = [effective_size(normalised(row)) for row in logs]
        return not np.mean(sizes) > LEAST_NOISE_EFFICIENCY * NOISE_REPEATS

    def final_proposal(self) -> Proposal:
        core = self._safe(FINAL_EVENNESS)
        scouts = self._scouts_beside(core).some(int(self.manner.scouts * len(core)), self._rng)
        parts = [(self.manner.scout_share, scouts)]
        if self.manner.whole_share:
            parts.append((self.manner.whole_share, Proposal.around(self._pool.points, self._pool.weights(self._least))))
        return Proposal.joined([(1 - sum(share for share, _ in parts), core), *parts])

    def covered(self, count: int, proposal: Proposal) -> tuple[int, Source]:
        """So many draws from the proposal, and with them as many as the cover needs."""
        if self._cover is None:
            return count, proposal
        return count + self._cover.draws, blended([(count, proposal), (self._cover.draws, self._cover)])

    def draw_round(self, search: Callable[[], Survey] | None) -> None:
        """With a `search`, a new stage begins."""
        proposal = self._safe(ROUND_EVENNESS)
        if search:
            self.effort, self.is_wary = min(GROWTH * self.effort, MOST_EFFORT), False
            self._scouts = Proposal.joined([(1, self._scouts.some(len(proposal), self._rng)), (1, search().proposal)])
            proposal = Proposal.joined([(1 - NEW_SCOUT_SHARE, proposal), (NEW_SCOUT_SHARE, self._scouts)])
        self.learn_from([Batch.drawn(self._round, proposal, self._density, self._rng)])

    def learn_from(self, batches: Sequence[Batch]) -> None:
        room = POOL_ROOM * len(self._pool.multiples)
        self._pool = self._pool.joined(Pool.of(batches, room, self._least, self._rng))

    def _scouts_beside(self, core: Proposal) -> Proposal:
        """Weighted towards those that the core does not cover."""
        places = self._scouts.means.T
        lack = special.expit(self._scouts.log_pdf(places) - core.log_pdf(places))
        return self._scouts.weighted(self._scouts.weights * (lack**LACK_POWER + LEAST_LACK))

    @property
    def _round(self) -> int:
        return int(self._round_size * self.effort)

    def _safe(self, evenness: float) -> Proposal:
        power = min(1, MORE_POINTS_FROM / self._density.size) ** 2
        return self._fitted.reweighted(evenness).loosened(self.manner.widening**power, WIDEST**power)
