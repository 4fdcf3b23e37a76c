"""Blocks that could match the data as well as the peaks that were found, but that no scout has reached."""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Blocked, Density
from starlord_like.samplers.blocks import cube
from starlord_like.samplers.blocks.anchors import Anchors
from starlord_like.samplers.blocks.atlas import Atlas

TRIES = 8  # points in each block, of which the best is the start
DEPTH = 6.5  # a block that is likely to hold less than this, in log, against the best block, is left alone
ANCHORS = 2
HOPEFUL = 8  # blocks that get a close look, for each start


def twin_starts(
    density: Density, blocks: Blocked, atlas: Atlas, peaks: Array, count: int, rng: np.random.Generator
) -> Array:
    """Up to `count` starts, one to a row, in the likeliest such blocks. `peaks` has the heaviest first."""
    peaks = blocks.from_density(peaks)
    leaves, anchors = atlas.leaves, Anchors(blocks, peaks, ANCHORS, atlas.scales)
    hopeful = anchors.hopeful(atlas.spans, HOPEFUL * count)
    appraisal = anchors.appraised(atlas.spans.taken(hopeful))
    promise = (appraisal.most + appraisal.likely) / 2
    best = np.flatnonzero(promise > promise.max() - DEPTH)
    best = best[np.argsort(-promise[best])]
    is_reached = np.zeros(len(atlas.tree.first_child), bool)
    is_reached[atlas.tree.leaves_at(cube.to_cube(peaks[blocks.boxed]))] = True
    chosen = best[~is_reached[atlas.numbers[hopeful[best]]]][:count]

    which, points = np.repeat(chosen, TRIES), np.empty((len(peaks), TRIES * len(chosen)))
    points[blocks.boxed] = cube.from_cube(leaves.drawn_in(hopeful[which], rng))
    points[blocks.free] = anchors.centres(appraisal.anchor[which])
    points = blocks.to_density(points)
    log_density = density.log_density(points).reshape(-1, TRIES)
    return points.T[(TRIES * np.arange(len(chosen)) + log_density.argmax(axis=1))[log_density.max(axis=1) > -np.inf]]
