"""Refining blocks until they fit the posterior closely enough to draw from, or the budget is spent."""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import DEFAULT_ESS, Blocked
from starlord_like.samplers.blocks import cube
from starlord_like.samplers.blocks.anchors import Anchors
from starlord_like.samplers.blocks.atlas import Atlas
from starlord_like.samplers.blocks.cover import TIGHT, Cover
from starlord_like.samplers.blocks.refining import Appraisal, Appraiser, refined
from starlord_like.samplers.blocks.tree import Tree, first_tree

MOST_BLOCKS = 1_500_000  # for a model of up to so many operations; fewer for a longer one, or with free coordinates
FEW_OPERATIONS, FREE_COST = 30, 6
LEAST_BLOCKS = 2000
POINTS_PER_BLOCK = 8  # that cost about as much as one more block
CLOSE = 4.0  # a looseness that no refining is worth lowering
ANCHORS = 4


def cover_by_bounds(blocks: Blocked, ess: int, rng: np.random.Generator) -> Cover | None:
    """Where every coordinate is boxed. None if the bounds are of no use."""
    return _cover(blocks, first_tree(blocks), _ByBounds(blocks, rng), ess)


def cover_by_anchors(blocks: Blocked, atlas: Atlas, peaks: Array, ess: int) -> Cover | None:
    """Where some are free. `peaks` are points of good fit, the best first."""
    return _cover(blocks, atlas.tree, Anchors(blocks, peaks, ANCHORS, atlas.scales), ess)


def _cover(blocks: Blocked, tree: Tree, appraiser: Appraiser, ess: int) -> Cover | None:
    def is_enough(looseness: float, count: int) -> bool:
        """Once the draws that the looseness wastes cost less than the blocks did."""
        return looseness <= min(max(POINTS_PER_BLOCK * count / max(ess, DEFAULT_ESS), CLOSE), TIGHT)

    cost = max(blocks.operations / FEW_OPERATIONS, 1) * (FREE_COST if blocks.free else 1)
    found = refined(blocks, tree, appraiser, is_enough, len(tree.first_child) + int(MOST_BLOCKS / cost) + LEAST_BLOCKS)
    return found and Cover(blocks, found, appraiser if isinstance(appraiser, Anchors) else None)


class _ByBounds:
    """The bound is certain. The estimate comes from one random point."""

    def __init__(self, blocks: Blocked, rng: np.random.Generator) -> None:
        self._blocks, self._rng = blocks, rng

    def __call__(self, tree: Tree) -> Appraisal:
        most, likely = tree.greatest[0].copy(), np.full(len(tree.first_child), -np.inf)
        able = np.flatnonzero(most > -np.inf)
        shares, volumes = tree.drawn_in(able, self._rng), tree.width.take(able, axis=1).prod(axis=0)
        values = self._blocks.at_point(cube.from_cube(shares))[0] + cube.log_prior(shares) + np.log(volumes)
        likely[able] = np.where(values < np.inf, np.minimum(values, most[able]), -np.inf)
        return Appraisal(most, likely, np.zeros(len(most), np.int8))

    def sensitivities(self, anchors: Array) -> Array:
        return np.ones((1, 1))  # the rough values are the residuals
