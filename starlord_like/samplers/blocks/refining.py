"""Halving blocks wherever they could hold much more of the posterior than they are likely to.

No block is ever lost: those that are not halved keep their place, with the most that they could hold.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Blocked
from starlord_like.samplers.blocks.tree import UNBOUNDED, Tree, children_of

MOST_ROUNDS = 200
LEAST_ROUND, ROUND_SHARE = 64, 0.1  # a round halves up to this many blocks, or this share of them if that is more
MOST_WHILE_UNBOUNDED = 5000  # blocks. A density that has no bound by then has a pole.
NARROWEST = 2.0**-44  # of the cube. Floats could not tell the points of a narrower block apart.
DEPTH = 40.0  # a block whose bound is this far below the highest, in log, is not looked at


class Appraisal(NamedTuple):
    """The log of each block's mass, up to one constant: at most, and as estimated."""

    most: Array
    likely: Array
    anchor: Array  # the number of the fit that it was judged by, if there are several


class Appraiser(Protocol):
    def __call__(self, tree: Tree) -> Appraisal:
        """Of every block. What it says of those that are no leaves is not read."""

    def sensitivities(self, anchors: Array) -> Array:
        """How many sigma a unit of each rough value is worth, in blocks with these anchors."""


class Refined(NamedTuple):
    tree: Tree
    appraisal: Appraisal
    leaves: Array  # those that matter
    looseness: float  # their bounds over their estimates


def refined(
    blocks: Blocked, tree: Tree, appraiser: Appraiser, is_enough: Callable[[float, int], bool], most_blocks: int
) -> Refined | None:
    """`is_enough` is asked with the looseness and the number of blocks. None if the bounds rule out all, or nothing."""
    appraisal = appraiser(tree)
    appraisal.most[tree.first_child > 0] = -np.inf
    growing = _Growing([*tree, *appraisal])
    for rounds_left in reversed(range(MOST_ROUNDS)):
        if not (top := appraisal.most.max()) > -np.inf:
            return None
        if top >= UNBOUNDED / 2 and len(appraisal.most) > MOST_WHILE_UNBOUNDED:
            return None
        count, leaves = len(appraisal.most), np.flatnonzero(appraisal.most >= top - DEPTH)
        most, likely = np.exp(appraisal.most[leaves] - top), np.exp(appraisal.likely[leaves] - top)
        looseness = float(most.sum() / likely.sum())
        if is_enough(looseness, count) or count >= most_blocks or not rounds_left:
            break
        slack = most - likely
        parents = leaves[_slackest(slack, likely.sum() / len(slack), max(LEAST_ROUND, int(ROUND_SHARE * count)))]
        if not len(parents := parents[tree.width[:, parents].min(axis=0) > NARROWEST]):
            break
        sensitivities = appraiser.sensitivities(appraisal.anchor[parents])
        children, axes, starts = children_of(blocks, tree.taken(parents), sensitivities)
        fields = growing.extended([*children, *appraiser(children)])
        tree, appraisal = Tree(*fields[: len(tree)]), Appraisal(*fields[len(tree) :])
        tree.halved_axes[parents], tree.first_child[parents], appraisal.most[parents] = axes, count + starts, -np.inf
    return Refined(tree, appraisal, leaves, looseness)


def _slackest(slack: Array, least: float, most: int) -> Array:
    able = np.flatnonzero(slack > min(max(least, 0.01 * slack.mean()), slack.mean()))
    return able if len(able) <= most else able[np.argpartition(-slack[able], most)[:most]]


class _Growing:
    """Arrays that grow together along their last axis. The first ones may be shared, and are never written to."""

    def __init__(self, first: Sequence[Array]) -> None:
        self._arrays, self._length = first, first[0].shape[-1]

    def extended(self, more: Sequence[Array]) -> list[Array]:
        start, end = self._length, self._length + more[0].shape[-1]
        if end > self._arrays[0].shape[-1]:
            old, self._arrays = self._arrays, [np.empty((*x.shape[:-1], 2 * end), x.dtype) for x in more]
            for array, values in zip(self._arrays, old, strict=True):
                array[..., :start] = values[..., :start]
        for array, values in zip(self._arrays, more, strict=True):
            array[..., start:end] = values
        self._length = end
        return [array[..., :end] for array in self._arrays]
