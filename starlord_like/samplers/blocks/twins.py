"""Starts for scouts in all the blocks that could match the data about as well as the peaks that were found."""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Blocked, Density
from starlord_like.samplers.blocks import cube
from starlord_like.samplers.blocks.anchors import Anchors
from starlord_like.samplers.blocks.atlas import Atlas
from starlord_like.samplers.weights import copies, normalised

MANY = 50  # starts. For more, there are two anchors, and every block gets a close look.
HOPEFUL = 5  # for fewer: so many blocks for each start
PROMISE_POWER = 0.5  # below 1, since a straight line misjudges blocks that are far from its anchor
TRIES = 8  # points for each start, of which the best is taken


def twin_starts(
    density: Density, blocks: Blocked, atlas: Atlas, peaks: Array, count: int, rng: np.random.Generator
) -> Array:
    """Up to `count` starts, one to a row. `peaks` has the heaviest first."""
    anchors = Anchors(blocks, blocks.from_density(peaks), 1 + (count > MANY), atlas.scales)
    hopeful, spans = np.arange(atlas.block_count), atlas.spans
    if count <= MANY:
        spans = spans.taken(hopeful := np.sort(anchors.hopeful(spans, HOPEFUL * count)))
    appraisal = anchors.appraised(spans)
    # Each block gets its share. The likeliest alone might all lie around one peak.
    shares = np.fmax(normalised(PROMISE_POWER / 2 * (appraisal.most + appraisal.likely)), 0)
    tries = TRIES * copies(count * shares, rng)
    chosen = np.flatnonzero(tries)
    which = hopeful[chosen].repeat(tries := tries[chosen])

    points = np.empty((len(blocks.boxed) + len(blocks.free), len(which)))
    points[blocks.boxed] = cube.from_cube(atlas.leaves.drawn_in(which, rng))
    points[blocks.free] = anchors.starts(appraisal.anchor[chosen], spans.middle.take(chosen, axis=1), tries, rng)
    points = blocks.to_density(points)
    log_density = density.log_density(points).reshape(-1, TRIES)
    best = np.arange(0, len(which), TRIES) + log_density.argmax(axis=1)
    return points.T[best[log_density.max(axis=1) > -np.inf]]
