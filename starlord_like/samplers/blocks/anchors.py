"""Judging blocks where some coordinates are free, by least-squares fits at a few *anchors* that the scouts found.

The likelihood sees a block only through its rough values. So a fit at one place of a grid judges every other place
that gives similar values, however far away it is and however narrow.
"""

from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Blocked
from starlord_like.samplers.blocks.refining import Appraisal
from starlord_like.samplers.blocks.tree import Tree
from starlord_like.samplers.student import log_student_peak

TAIL = 40.0  # χ² counts in full up to about this, and as its logarithm beyond: a straight line only holds so far
DOF = 5  # of the Student t that the free coordinates are drawn from
_STRONGEST = 3
_STEP = 1e-3  # in the prior's widths
_LEAST_STIFFNESS = 0.1
_MOST_LOOSE, _SPREAD = 1.2, 1.3  # in the prior's stiffness, and in its widths
_TRUSTED, _LONGEST_STEP = 0.7, 1.5  # of a step along a straight line, and in the prior's widths
_MOST_PRIOR_RANGE = 5.0  # in log, that a block's estimate allows for


class Spans(NamedTuple):
    """All that anchors need to know of blocks."""

    middle: Array  # of the rough values, in their scales
    half: Array
    most: Array  # of the bounded factors, as in an `Appraisal`
    likely: Array

    @staticmethod
    def of(tree: Tree, scales: Array, precision: type = np.float64) -> Spans:
        least, greatest = tree.least[1:], tree.greatest[1:]
        middle, half = (x * (0.5 / scales[:, None]) for x in (greatest + least, greatest - least))
        loss = np.log1p(np.fmin(tree.greatest[0] - tree.least[0], _MOST_PRIOR_RANGE))
        return Spans(middle.astype(precision), half.astype(precision), tree.greatest[0], tree.greatest[0] - loss)

    def taken(self, which: Array) -> Spans:
        return Spans(*(field.take(which, axis=-1) for field in self))


class Anchors:
    """Near each, the residuals are linear in the free coordinates and the rough values."""

    def __init__(self, blocks: Blocked, peaks: Array, count: int, scales: Array) -> None:
        """Up to `count` of the `peaks`, from the first on. `scales` says how far each rough value ranges."""
        points = peaks[:, :: -(-peaks.shape[1] // count)]
        free, self._blocks, self._scales = len(blocks.free), blocks, scales[:, None]
        places = np.vstack([points[blocks.free], blocks.at_point(points[blocks.boxed])[1:]])
        (size, count), units = places.shape, np.append(np.ones(free), scales)
        moved = places[:, None] + np.eye(size, size + 1)[:, :, None] * (_STEP * units)[:, None, None]
        rows = blocks.residuals(moved.reshape(size, -1)).reshape(-1, size + 1, count)
        rows[:, :-1] = (rows[:, :-1] - rows[:, -1:]) / _STEP
        rows[~np.isfinite(rows)] = 0
        weak = np.diag(np.append(np.full(free, _LEAST_STIFFNESS), np.zeros(size + 1 - free)))
        matrices = np.concatenate([rows.transpose(2, 0, 1), np.tile(weak, (count, 1, 1))], axis=1)
        factor = np.asarray(np.linalg.qr(matrices, "r"))
        self._centres, self._rough = places[:free].T[:, :, None], places[free:].T[:, :, None] / self._scales

        # Given the moves of the rough values, and 1, the first rows make the free coordinates standard normal.
        self._whiteners, self._pulls = factor[:, :free, :free], factor[:, :free, free:]
        self._log_stiffness = np.log(np.abs(np.diagonal(self._whiteners, axis1=1, axis2=2))).sum(axis=1)
        # With those at their best, what is left of the residuals lies along a few directions of the rough values.
        turns, strengths, directions = np.linalg.svd(factor[:, free:size, free:size])
        self._directions = strengths[:, :, None] * directions
        self._misses = turns.transpose(0, 2, 1) @ factor[:, free:size, -1:]
        widths = np.abs(rows[range(-free, 0), range(free)]).T + _STEP  # of the priors, where they are not 1
        self._levels = np.log(widths).sum(axis=1) - self._log_stiffness - 0.5 * np.square(factor[:, -1, -1])

    def __call__(self, tree: Tree) -> Appraisal:
        return self.appraised(Spans.of(tree, self._scales[:, 0]))

    def appraised(self, spans: Spans) -> Appraisal:
        """Each block goes by the anchor whose rough values are nearest to its own."""
        middle, half = spans.middle, spans.half
        rough, turned, offsets = (x.astype(half.dtype) for x in (self._rough, self._directions, self._misses))
        anchors, (most, likely) = _nearest(rough, middle), np.empty((2, half.shape[1]))
        for a, directions in enumerate(turned):
            own = np.flatnonzero(anchors == a)
            misses = np.abs(directions @ (middle.take(own, axis=1) - rough[a]) + offsets[a])
            halves = half.take(own, axis=1)
            sure = np.square(np.maximum(misses - np.abs(directions) @ halves, 0)).sum(axis=0)
            variances = 1 + (np.square(directions) / 3) @ np.square(halves)
            blurred = np.maximum((np.square(misses) / variances).sum(axis=0), sure)
            most[own] = self._levels[a] - TAIL / 2 * np.log(1 + sure / TAIL)
            likely[own] = self._levels[a] - TAIL / 2 * np.log(1 + blurred / TAIL) - 0.5 * np.log(variances).sum(axis=0)
        return Appraisal(np.fmax(spans.most + most, -np.inf), np.fmax(spans.likely + likely, -np.inf), anchors)

    def hopeful(self, spans: Spans, count: int) -> Array:
        """The numbers of the blocks that could hold most, by a quick look along each anchor's strongest directions."""
        if count >= len(spans.most):
            return np.arange(len(spans.most))
        turned, kind = self._directions[:, :_STRONGEST], spans.half.dtype
        offsets, directions = self._misses[:, :_STRONGEST] - turned @ self._rough, np.vstack(turned).astype(kind)
        misses = np.abs(directions @ spans.middle + np.vstack(offsets).astype(kind)) - np.abs(directions) @ spans.half
        sure = np.square(np.maximum(misses, 0)).reshape(*turned.shape[:2], len(spans.most)).sum(axis=1).min(axis=0)
        return np.argpartition(TAIL / 2 * np.log(1 + sure / TAIL) - spans.most, count)[:count]

    def sensitivities(self, anchors: Array) -> Array:
        return (np.sqrt(np.square(self._directions).sum(axis=1)).T / self._scales).take(anchors, axis=1)

    def starts(self, anchors: Array, middles: Array, repeats: Array, rng: np.random.Generator) -> Array:
        """The free coordinates for so many scouts in each of these blocks: most of the way to their best values there.

        Those that make no difference at the anchor may do elsewhere, and are random.
        """
        moves = np.linalg.solve(self._whiteners, self._pulls)[anchors]
        steps = moves[:, :, :-1] @ (middles.T[:, :, None] - self._rough[anchors]) + moves[:, :, -1:]
        best = self._centres[anchors] - np.minimum(np.maximum(_TRUSTED * steps, -_LONGEST_STEP), _LONGEST_STEP)
        is_loose = (np.square(self._whiteners).sum(axis=1) < _MOST_LOOSE)[anchors].T.repeat(repeats, axis=1)
        starts = best[:, :, 0].T.repeat(repeats, axis=1)
        starts[is_loose] = _SPREAD * rng.standard_normal(np.count_nonzero(is_loose))
        return starts

    def draw(self, anchors: Array, boxed: Array, rng: np.random.Generator) -> Array:
        """The free coordinates of points with these anchors and boxed coordinates."""
        free = rng.standard_normal((len(self._blocks.free), len(anchors)))
        free /= np.sqrt(rng.gamma(DOF / 2, 2 / DOF, len(anchors)))
        for a, own, pull in self._pulled(anchors, boxed):
            free[:, own] = self._centres[a] + np.linalg.inv(self._whiteners[a]) @ (free[:, own] - pull)
        return free

    def log_pdf(self, anchors: Array, boxed: Array, free: Array) -> Array:
        size, distances = len(free), np.empty(len(anchors))
        for a, own, pull in self._pulled(anchors, boxed):
            distances[own] = np.square(self._whiteners[a] @ (free[:, own] - self._centres[a]) + pull).sum(axis=0)
        return log_student_peak(DOF, size) + self._log_stiffness[anchors] - (DOF + size) / 2 * np.log1p(distances / DOF)

    def _pulled(self, anchors: Array, boxed: Array) -> list[tuple[int, Array, Array]]:
        """For each anchor, its points and how their rough values pull on the free coordinates."""
        rough, pulled = self._blocks.at_point(boxed)[1:] / self._scales, []
        for a, pulls in enumerate(self._pulls):
            moves = rough[:, own := np.flatnonzero(anchors == a)] - self._rough[a]
            pulled.append((a, own, pulls[:, :-1] @ np.where(np.isfinite(moves), moves, 0) + pulls[:, -1:]))
        return pulled


def _nearest(rough: Array, middles: Array) -> Array:
    """Of the anchors that have these rough values, to each block."""
    nearest, nearness = np.zeros(middles.shape[1], np.int8), 0.0
    for a in range(1, len(rough)):
        apart = (rough[a] - rough[0])[:, 0]
        own = apart @ (middles - rough[0]) - 0.5 * (apart @ apart)
        nearest[own > nearness], nearness = a, np.maximum(own, nearness)
    return nearest
