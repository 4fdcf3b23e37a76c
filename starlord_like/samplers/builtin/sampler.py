"""The builtin sampler's main loop: search, adapt, verify. docs/statistics.md has the method."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from starlord_like.errors import FitError
from starlord_like.samplers.base import DEFAULT_ESS, Blocked, Density, Progress, Sample, TooNoisyError, no_progress
from starlord_like.samplers.blocks.atlas import atlas_of
from starlord_like.samplers.blocks.cover import HITS, Cover
from starlord_like.samplers.blocks.covering import cover_by_anchors, cover_by_bounds
from starlord_like.samplers.blocks.twins import twin_starts
from starlord_like.samplers.builtin.adapt import Adaptation
from starlord_like.samplers.builtin.blend import Source
from starlord_like.samplers.builtin.search import Survey, survey
from starlord_like.samplers.builtin.starts import Scatter
from starlord_like.samplers.builtin.verify import first_count, verify
from starlord_like.samplers.builtin.waves import Twins
from starlord_like.stages import next_stage

EASY_SIZE = 8  # parameters, past which the budget of rounds grows in proportion. It grows as the root of the ESS too.
LEAST_BREADTH, MOST_BREADTH = 0.25, 25  # of the search, which grows with the ESS
COVER_SURPLUS = 1.5  # on the ESS, since draws from a cover cost little next to its blocks
# Points in a final pass for each effective draw: past the first, adapting further is cheaper than drawing more.
WORTH_POINTS, MOST_POINTS = 14, 150
WARY_POINTS = 8  # in place of the first, after few scouts: such heavy weights may be the edge of a branch they missed
HOPELESS_SHARE = 0.25  # of the rounds, for a model that cannot match its data. No more would make it worth quoting.
# Where a cover is to serve alone: its looseness, and the share of the scouts' mass that it lacks.
MOST_LOOSENESS, MOST_UNCOVERED = 1500, 0.005
_UNCOVERED_FROM = 1000  # times the largest weight that a cover should give


def sample(density: Density, rng: np.random.Generator, ess: int, progress: Progress = no_progress) -> Sample:
    return explore(density, rng, ess, progress)[0]


def explore(density: Density, rng: np.random.Generator, ess: int, progress: Progress) -> tuple[Sample, Source]:
    """The sample, and the proposal that it was drawn from."""
    next_stage()
    breadth, blocks = min(max(ess / DEFAULT_ESS, LEAST_BREADTH), MOST_BREADTH), density.blocks()
    known = _charted(density, blocks, breadth, ess, rng) if blocks else _Charted()
    if blocks and known.cover and (result := _from_cover(density, blocks, known.cover, known.found, ess, rng)):
        return result, known.cover

    search = partial(survey, density, known.scatter, known.twins, breadth, rng)
    found = known.found.joined(search()) if known.found else search()
    next_stage()
    adaptation = Adaptation(density, found, known.cover, breadth, rng)
    next_stage()
    result, source = _adapted(density, adaptation, search, breadth, ess, rng, progress)
    result.diagnostics.update(known.reach or {"least_basin": found.least_basin})
    return replace(result, problems=(*found.problems, *result.problems)), source


class _Charted(NamedTuple):
    """What a model's blocks give to the search."""

    cover: Cover | None = None
    found: Survey | None = None  # the scouts that the cover rests on
    scatter: Scatter | None = None
    twins: Twins | None = None
    reach: dict[str, float] | None = None  # if these starts alone are known to search the whole grid


def _charted(density: Density, blocks: Blocked, breadth: float, ess: int, rng: np.random.Generator) -> _Charted:
    if not blocks.free:
        cover = cover_by_bounds(blocks, ess, rng)
        return _Charted(cover, scatter=cover.draw) if cover else _Charted()
    if not (atlas := atlas_of(blocks)):
        return _Charted()
    scatter, twins = partial(atlas.scatter, blocks), Twins(partial(twin_starts, density, blocks, atlas), blocks.spanned)
    if blocks.is_bundled:
        is_searched = blocks.is_whole and not density.is_opaque
        return _Charted(scatter=scatter, twins=twins, reach={"blocks": atlas.block_count} if is_searched else None)
    found = survey(density, scatter, None, breadth, rng)
    cover = cover_by_anchors(blocks, atlas, found.proposal.means.T, ess)
    return _Charted(cover, found, cover.draw) if cover else _Charted(found=found, scatter=scatter, twins=twins)


def _from_cover(
    density: Density, blocks: Blocked, cover: Cover, found: Survey | None, ess: int, rng: np.random.Generator
) -> Sample | None:
    """None unless the cover serves alone."""
    if not (blocks.is_whole and cover.looseness <= MOST_LOOSENESS):
        return None
    count, most_points = int(HITS * cover.looseness), MOST_POINTS + 2 * cover.looseness
    _, result = verify(density, cover, count, int(COVER_SURPLUS * ess), most_points, rng)
    if not result or result.problems or (found and _finds_more(found, cover, result, density)):
        return None
    result.diagnostics.update(blocks=cover.block_count, proved=int(not blocks.free))
    return result


def _finds_more(found: Survey, cover: Cover, result: Sample, density: Density) -> bool:
    """Whether scouts reached peaks that the cover lacks, as when a free parameter has two solutions."""
    places = found.proposal.means.T
    log_density = density.log_density(places)
    log_weights = log_density - cover.log_pdf(places) - result.log_evidence
    log_masses = log_density + found.proposal.log_volumes
    masses = np.exp(log_masses - log_masses.max())
    return bool(masses @ (log_weights > np.log(_UNCOVERED_FROM * cover.looseness)) > MOST_UNCOVERED * masses.sum())


def _adapted(
    density: Density,
    adaptation: Adaptation,
    search: Callable[[], Survey],
    breadth: float,
    ess: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Sample, Source]:
    stage = adaptation.manner.rounds_per_stage
    most_rounds = int(adaptation.manner.most_stages * stage * max(1, density.size / EASY_SIZE) * breadth**0.5)
    for rounds in range(1, most_rounds + 1):
        progress(rounds, most_rounds)
        adaptation.reshape()
        is_last = rounds == most_rounds or (rounds >= HOPELESS_SHARE * most_rounds and adaptation.is_hopeless())
        if is_tried := is_last or adaptation.is_ready():
            count, proposal = adaptation.covered(first := first_count(density, ess), adaptation.final_proposal())
            worth = (WARY_POINTS if adaptation.is_wary else WORTH_POINTS) * adaptation.effort
            points = (MOST_POINTS if is_last else worth) * count / first
            batches, result = verify(density, proposal, count, ess, points, rng)
            if is_last and density.is_noisy and (not result or result.problems) and not adaptation.is_hopeless():
                raise TooNoisyError
            if result and (not result.problems or is_last):
                result.diagnostics["rounds"] = rounds
                return result, proposal
            adaptation.learn_from(batches)
        is_stage_over = rounds % stage == 0 or (is_tried and adaptation.is_wary)
        if not is_tried or is_stage_over:
            if density.is_noisy and rounds > 1 and adaptation.is_held_back_by_noise():
                raise TooNoisyError
            adaptation.draw_round(search if is_stage_over else None)
    raise FitError("the posterior fills too small a region to be sampled. Check for a constraint that is too tight.")
