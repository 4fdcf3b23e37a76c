"""A tree of blocks that fill the cube, each with bounds on the model's values in it."""

import math
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.compiling import compiled
from starlord_like.samplers.base import Blocked
from starlord_like.samplers.blocks import cube

FIRST_BLOCKS = 256
UNBOUNDED = 1e300
MOST_AXES = 3  # that a block is halved along at once,
LEAST_VARIATION = 0.5  # if along each it varies by this share of the most
_HOLE_VARIATION = 3.0  # the least that a face in a hole counts for, in sigma
_MOST_PRIOR_VARIATION = 2.0
_WIDEST_BONUS = 0.05


class Tree(NamedTuple):
    """Blocks run along the last axis. The children of one are numbered from its `first_child` on; a leaf has 0."""

    low: Array
    width: Array
    least: Array  # of the log of the prior times the bounded factors, as a mass in the block; then the rough values
    greatest: Array
    halved_axes: Array  # as bits
    first_child: Array

    @property
    def most_prior(self) -> Array:
        """In log. No block holds more than all of it, however loose its bound."""
        return np.minimum(self.greatest[0], 0)

    def taken(self, which: Array) -> Tree:
        return Tree(*(field.take(which, axis=-1) for field in self))

    def possible_leaves(self) -> Array:
        return np.flatnonzero((self.first_child == 0) & (self.greatest[0] > -np.inf))

    def scales(self, power: float) -> Array:
        """How far each rough value ranges, where blocks count by their prior to this power."""
        leaves = self.taken(self.possible_leaves())
        weights = np.exp(power * (leaves.most_prior - leaves.most_prior.max(initial=-np.inf)))
        ends, weights = np.hstack([leaves.least[1:], leaves.greatest[1:]]), np.tile(weights, 2) / (2 * weights.sum())
        ends = np.where(np.isfinite(ends), ends, 0)
        return np.sqrt(np.square(ends - (ends @ weights)[:, None]) @ weights) + 1e-100

    def drawn_in(self, which: Array, rng: np.random.Generator) -> Array:
        """A random point of the cube in each of these blocks."""
        width = self.width.take(which, axis=1)
        return self.low.take(which, axis=1) + width * rng.random(width.shape)

    def leaves_at(self, shares: Array) -> Array:
        leaves = np.empty(shares.shape[1], np.intp)
        _descend(shares.copy(), self.halved_axes, self.first_child, leaves)
        return leaves


def first_tree(blocks: Blocked) -> Tree:
    """Halved along every axis, until there are about `FIRST_BLOCKS` leaves."""
    size = len(blocks.boxed)
    levels = [(np.zeros((size, 1)), np.ones((size, 1)))]
    for _ in range(round(math.log2(FIRST_BLOCKS) / size)):
        levels.append(_halves(*levels[-1], np.ones(levels[-1][0].shape, bool)))
    tree = _bounded(blocks, *map(np.hstack, zip(*levels, strict=True)))
    parents = np.arange(len(tree.first_child) - levels[-1][0].shape[1])
    tree.halved_axes[parents], tree.first_child[parents] = (1 << size) - 1, 1 + (parents << size)
    return tree


def children_of(blocks: Blocked, parents: Tree, sensitivities: Array) -> tuple[Tree, Array, Array]:
    """The children, each parent's halved axes, and where its children start among them.

    `sensitivities` says how many sigma a unit of each rough value is worth.
    """
    axes = _axes_to_halve(blocks, parents, sensitivities)
    counts = 1 << axes.sum(axis=0)
    children = _bounded(blocks, *_halves(parents.low, parents.width, axes))
    return children, (1 << np.arange(len(axes))) @ axes, np.cumsum(counts) - counts


def _bounded(blocks: Blocked, low: Array, width: Array) -> Tree:
    least, greatest = blocks.in_block(cube.from_cube(np.vstack([low, low + width])))
    log_volume, nearest = np.log(width.prod(axis=0)), np.minimum(np.maximum(0.5, low), low + width)
    least[0] += log_volume + cube.log_prior(np.where(low < 0.5, low, low + width))
    most = np.minimum(greatest[0], UNBOUNDED) + log_volume + cube.log_prior(nearest)
    greatest[0] = np.where(np.isnan(most) | np.isnan(greatest[1:] - least[1:]).any(axis=0), -np.inf, most)
    return Tree(low, width, least, greatest, *np.zeros((2, len(log_volume)), np.intp))


def _axes_to_halve(blocks: Blocked, parents: Tree, sensitivities: Array) -> Array:
    """Those along which the density changes most, from the middle of a block to the middles of its faces."""
    size = len(parents.low)
    stencil = 0.5 + 0.49 * np.hstack([np.zeros((size, 1)), np.eye(size), -np.eye(size)])
    z = cube.from_cube(parents.low[:, None] + parents.width[:, None] * stencil[:, :, None])
    values = blocks.at_point(z.reshape(size, -1)).reshape(-1, *z.shape[1:])
    changes = values[:, 1:] - values[:, :1]
    # A log density is like the square of a residual.
    squares = np.abs(changes[0]) + np.square(changes[1:] * sensitivities[:, None]).sum(axis=0)
    is_known = squares < 1e200
    squares = np.where(is_known, squares, np.max(squares, axis=0, where=is_known, initial=_HOLE_VARIATION**2))
    prior = np.minimum(0.5 * np.ptp(np.square(z), axis=1), _MOST_PRIOR_VARIATION**2)
    variation = np.sqrt(squares[:size] + squares[size:] + prior)
    # No axis stays whole for ever: what the faces miss may lie between them.
    variation += _WIDEST_BONUS * variation.max(axis=0) * parents.width / parents.width.max(axis=0)
    ranked = np.sort(variation, axis=0)
    return variation >= np.maximum(LEAST_VARIATION * ranked[-1], ranked[-min(size, MOST_AXES)])


def _halves(low: Array, width: Array, axes: Array) -> tuple[Array, Array]:
    counts = 1 << axes.sum(axis=0)
    parent = np.repeat(np.arange(len(counts)), counts)
    number, axes = np.arange(len(parent)) - (np.cumsum(counts) - counts)[parent], axes.take(parent, axis=1)
    # The first axis that is halved sets the lowest bit of a child's number.
    is_upper = (number >> (np.cumsum(axes, axis=0) - axes)) & axes
    width = width.take(parent, axis=1) / (1 + axes)
    return low.take(parent, axis=1) + is_upper * width, width


@compiled()
def _descend(shares: Array, halved_axes: Array, first_child: Array, leaves: Array) -> None:
    """Follow each point down the tree. Its `shares` are used up on the way."""
    for p in range(len(leaves)):
        block = 0
        while first_child[block]:
            axes, block, bit = halved_axes[block], first_child[block], 1
            for axis in range(len(shares)):
                if axes >> axis & 1:
                    is_upper = shares[axis, p] >= 0.5
                    shares[axis, p] = 2 * shares[axis, p] - is_upper
                    block, bit = block + bit * is_upper, 2 * bit
        leaves[p] = block
