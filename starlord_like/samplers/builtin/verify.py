"""The final pass, on which alone the result rests.

Its points had no say in the proposal. So the estimates carry no bias from adaptation, and their weights test it.
"""

import math
from dataclasses import replace

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density, Sample, has_dear_points
from starlord_like.samplers.blocks.cover import Cover
from starlord_like.samplers.builtin.blend import Source
from starlord_like.samplers.builtin.pool import Batch, gathered
from starlord_like.samplers.weights import copies, effective_size, normalised, size_for_means

FIRST_POINTS, LEAST_POINTS = 2.5, 2000  # for each effective draw that is asked for, and in all
DEAR_POINTS, CHEAP_POINTS = 2, 4  # in place of the first, where points are dear or cheap
COPIES, LEAST_COPIES = 2, 1000  # equally weighted draws, likewise
# Where points cost next to nothing, the first batch is made for this many times the ESS, up to a limit.
CHEAP_OPERATIONS, CHEAP_SURPLUS, MOST_SURPLUS = 40, 5, 10_000
# A few heavy points add more noise than they are worth. So no point counts for more than this many effective draws,
MOST_DRAWS_PER_POINT = 5
MOST_TRIMMED = 0.5  # provided that what they lose is under this over √ESS, which is the error of a median.
RESAMPLING_MARGIN = 1.2  # on the weights' effective size, for what resampling and the tails lose
MARGIN = 1.04  # on the draws that seem to be lacking, so that one more batch is usually enough


def first_count(density: Density, ess: int) -> int:
    if has_dear_points(density):
        return max(DEAR_POINTS * ess, LEAST_POINTS // 2)
    aim = _aim(density, ess)
    return max(CHEAP_POINTS * aim if aim > ess else int(FIRST_POINTS * ess), LEAST_POINTS)


def _aim(density: Density, ess: int) -> int:
    return max(ess, min(CHEAP_SURPLUS * ess, MOST_SURPLUS)) if density.operations <= CHEAP_OPERATIONS else ess


def verify(
    density: Density, source: Source, count: int, ess: int, most_points: float, rng: np.random.Generator
) -> tuple[list[Batch], Sample | None]:
    """Draw at least `count` points, and go on as long as `most_points` for each effective draw would be enough."""
    size = max(ess, LEAST_COPIES // COPIES)
    cap, allowed, budget = MOST_DRAWS_PER_POINT / size, MOST_TRIMMED / math.sqrt(size), most_points * size
    batches = [Batch.drawn(max(count, first_count(density, ess)), source, density, rng)]
    while (log_weights := np.concatenate([batch.log_weights for batch in batches])).max() > -np.inf:
        whole = normalised(log_weights)
        weights = np.minimum(whole, cap)
        trimmed = 1 - weights.sum()
        weights /= 1 - trimmed
        lacking = (trimmed + cap) / (allowed + cap)
        growth = max(RESAMPLING_MARGIN * ess / effective_size(weights), lacking)
        if growth <= 1 or growth * len(weights) > budget:
            counts = _resampled(weights * COPIES * max(_aim(density, ess), size), source, rng)
            kept = np.flatnonzero(counts)
            values, counts = gathered([batch.values for batch in batches], kept), counts[kept]
            reached = _reached(values, counts / counts.sum())
            growth = max(ess / reached, lacking)
            if growth <= 1 or growth * len(weights) > budget:
                problems = {
                    f"it reached {reached:,.0f} effective draws of the {ess:,} asked for": reached < ess,
                    f"a few points carry {trimmed:.1%} of the posterior, so part of it may be missed": lacking > 1,
                }
                draws = rng.permutation(np.repeat(np.arange(len(counts)), counts))[None]
                sample = Sample(gathered([batch.points for batch in batches], kept), values, draws, reached)
                return batches, _with_evidence(sample, whole, log_weights.max(), [x for x in problems if problems[x]])
        batches.append(Batch.drawn(int((MARGIN * growth - 1) * len(weights)), source, density, rng))
    return batches, None


def _resampled(expected: Array, source: Source, rng: np.random.Generator) -> Array:
    """A cover's draws are sorted by place. Taken in that order, they would be worth more than can be estimated."""
    if not isinstance(source, Cover):
        return copies(expected, rng)
    order, counts = rng.permutation(len(expected)), np.empty(len(expected), np.intp)
    counts[order] = copies(expected[order], rng)
    return counts


def _reached(values: Array, shares: Array) -> float:
    """The effective size. A parameter may vary too widely for its variance to be a number."""
    return float(np.fmin.reduce(size_for_means(values, shares), initial=effective_size(shares)))


def _with_evidence(sample: Sample, weights: Array, log_largest: float, problems: list[str]) -> Sample:
    """The evidence rests on all the weights as they were, and on the largest before they were normalised."""
    size, largest = effective_size(weights), float(weights.max())
    return replace(
        sample,
        log_evidence=float(log_largest - math.log(largest * len(weights))),
        log_evidence_err=math.sqrt(max(1 / size - 1 / len(weights), 0)),
        diagnostics={"efficiency": size / len(weights), "largest_share": largest},
        problems=tuple(problems),
    )
