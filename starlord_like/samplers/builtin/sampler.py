"""The builtin sampler's main loop: search, adapt, verify. docs/statistics.md has the method."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from starlord_like.errors import FitError
from starlord_like.samplers.base import DEFAULT_ESS, Density, Progress, Sample, no_progress
from starlord_like.samplers.blocks.atlas import atlas_of
from starlord_like.samplers.blocks.cover import Cover
from starlord_like.samplers.blocks.covering import cover_by_anchors, cover_by_bounds
from starlord_like.samplers.blocks.twins import twin_starts
from starlord_like.samplers.builtin.adapt import ROUNDS_PER_STAGE, Adaptation
from starlord_like.samplers.builtin.blend import Source
from starlord_like.samplers.builtin.search import Survey, survey
from starlord_like.samplers.builtin.verify import first_count, verify

# The budget at the default ESS. It grows in proportion past EASY_SIZE parameters, and as the root of the ESS.
MOST_ROUNDS = 16
EASY_SIZE = 8
LEAST_BREADTH, MOST_BREADTH = 0.25, 25  # of the search, which grows with the ESS
COVER_SURPLUS = 1.5  # on the ESS, since draws from a cover cost little next to its blocks
# Points in a final pass for each effective draw: past the first, adapting further is cheaper than drawing more.
WORTH_POINTS, MOST_POINTS = 12, 150
MOST_UNCOVERED = 0.005  # of the scouts' mass, where a cover is to serve alone
_UNCOVERED_FROM = 1000  # times the largest weight that a cover should give


def sample(density: Density, rng: np.random.Generator, ess: int, progress: Progress = no_progress) -> Sample:
    return explore(density, rng, ess, progress)[0]


def explore(density: Density, rng: np.random.Generator, ess: int, progress: Progress) -> tuple[Sample, Source]:
    """The sample, and the proposal that it was drawn from."""
    breadth = min(max(ess / DEFAULT_ESS, LEAST_BREADTH), MOST_BREADTH)
    blocks, atlas, cover, found = density.blocks(), None, None, None
    if blocks and not blocks.free:
        cover = cover_by_bounds(blocks, ess, rng)
    elif blocks and (atlas := atlas_of(blocks)) and not blocks.is_bundled:
        found = survey(density, atlas.scatter, None, breadth, rng)
        cover = cover_by_anchors(blocks, atlas, found.proposal.means.T, ess)

    if blocks and blocks.is_whole and cover and cover.is_tight:
        _, result = verify(
            density, cover, cover.draws, int(COVER_SURPLUS * ess), MOST_POINTS + 2 * cover.looseness, rng
        )
        if result and not result.problems and not (found and _finds_more(found, cover, result, density)):
            result.diagnostics.update(blocks=cover.block_count, proved=int(not blocks.free))
            return result, cover

    twins = partial(twin_starts, density, blocks, atlas) if blocks and atlas and not cover else None
    search = partial(survey, density, cover.draw if cover else atlas.scatter if atlas else None, twins, breadth, rng)
    found = found.joined(search()) if found else search()
    most_rounds = int(MOST_ROUNDS * max(1, density.size / EASY_SIZE) * breadth**0.5)
    result, source = _adapted(
        density, Adaptation(density, found, cover, breadth, rng), search, most_rounds, ess, rng, progress
    )
    if atlas and blocks and blocks.is_whole and blocks.is_bundled and not density.is_opaque:
        result.diagnostics["blocks"] = atlas.block_count
    else:
        result.diagnostics["least_basin"] = found.least_basin
    return replace(result, problems=(*found.problems, *result.problems)), source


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
    most_rounds: int,
    ess: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Sample, Source]:
    for rounds in range(1, most_rounds + 1):
        progress(rounds, most_rounds)
        adaptation.reshape()
        is_last = rounds == most_rounds
        if is_tried := is_last or adaptation.is_ready():
            count, proposal = adaptation.covered(first := first_count(density, ess), adaptation.final_proposal())
            points = (MOST_POINTS if is_last else WORTH_POINTS * adaptation.effort) * count / first
            batch, result = verify(density, proposal, count, ess, points, rng)
            if result and (not result.problems or is_last):
                result.diagnostics["rounds"] = rounds
                return result, proposal
            adaptation.learn_from(batch)
        if not is_tried or rounds % ROUNDS_PER_STAGE == 0:
            adaptation.draw_round(rounds, search)
    raise FitError("the posterior fills too small a region to be sampled. Check for a constraint that is too tight.")
