"""Blocks over which a grid's values change little. They hold for any data, so all objects of a model share them.

Treating the blocks alike gives every part of the grid its turn, however little of the prior it holds.
"""

from collections import OrderedDict
from collections.abc import Hashable

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Blocked
from starlord_like.samplers.blocks import cube
from starlord_like.samplers.blocks.anchors import Spans
from starlord_like.samplers.blocks.refining import Appraisal, refined
from starlord_like.samplers.blocks.tree import Tree, first_tree

STAGES = (1000, 3000)  # blocks. The first stage shows how far each rough value ranges.
FINE_STAGES = (1000, 6000)  # for a whole bundled grid. With fewer, scouts miss narrow crossings of blue loops.
# A block is halved by its prior and the spread of its values, to these powers. So rare parts get small blocks too.
PRIOR_POWER, SPREAD_POWER = 0.35, 2.5
RESOLUTION = 20.0  # how many sigma the whole range of a rough value counts for
SPREAD = 1.1  # of the free coordinates, in units of the prior's width
MOST_KEPT = 256


class Atlas:
    def __init__(self, blocks: Blocked) -> None:
        tree = first_tree(blocks)
        for count in FINE_STAGES if blocks.is_bundled and not blocks.is_narrowed else STAGES:
            found = refined(blocks, tree, _BySpread(tree.scales(PRIOR_POWER)), lambda *_: False, count)
            tree = Tree(*map(np.ascontiguousarray, found.tree)) if found else tree
        self.tree = tree
        # In order of place, so that taking them at even steps gives every region its share.
        leaves = tree.possible_leaves()
        self.leaves = tree.taken(leaves[np.lexsort(tree.low[::-1, leaves])])
        self.block_count = self.leaves.low.shape[1]
        self.scales = tree.scales(PRIOR_POWER)
        self.spans = Spans.of(self.leaves, self.scales, np.float32)  # precise enough for blocks as large as these

    def scatter(self, blocks: Blocked, count: int, rng: np.random.Generator) -> Array:
        """Points that are spread evenly over the blocks."""
        which = ((np.arange(count) + rng.random()) * (self.block_count / count)).astype(np.intp)
        points = np.empty((len(blocks.boxed) + len(blocks.free), count))
        points[blocks.boxed] = cube.from_cube(self.leaves.drawn_in(which, rng))
        points[blocks.free] = SPREAD * rng.standard_normal((len(blocks.free), count))
        return blocks.to_density(points)


_KEPT: OrderedDict[Hashable, Atlas] = OrderedDict()


def atlas_of(blocks: Blocked) -> Atlas | None:
    """None if the bounds rule out everything."""
    key = blocks.identity, tuple(blocks.boxed), len(blocks.free)
    earlier = _KEPT.pop(key, None)
    atlas = _KEPT[key] = earlier or Atlas(blocks)
    if len(_KEPT) > MOST_KEPT:
        _KEPT.popitem(last=False)
    return atlas if atlas.block_count else None


class _BySpread:
    def __init__(self, scales: Array) -> None:
        self._scales = scales[:, None]

    def __call__(self, tree: Tree) -> Appraisal:
        spread = np.square((tree.greatest[1:] - tree.least[1:]) / self._scales).sum(axis=0)
        priority = np.fmax(PRIOR_POWER * tree.most_prior + SPREAD_POWER / 2 * np.log(spread + 1e-6), -np.inf)
        return Appraisal(priority, priority - 1, np.zeros(len(priority), np.int8))

    def sensitivities(self, anchors: Array) -> Array:
        return RESOLUTION / self._scales
