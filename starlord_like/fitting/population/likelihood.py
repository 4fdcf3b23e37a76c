"""The likelihood of a whole population: its rows' integrals, with outliers, selection and a correction."""

from collections.abc import Callable
from concurrent.futures import Executor
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.fitting.population.integrals import Integrals, alike
from starlord_like.fitting.population.objects import Objects
from starlord_like.fitting.population.proposals import Proposals
from starlord_like.graph.nodes import Node
from starlord_like.graph.objects import ObjectLikelihood
from starlord_like.graph.program import Program

_LEAST_SPLIT = 200_000  # values that are worth a thread of their own
_FARTHEST = 4.0  # sigma, past which a correction stays as it is


class Crew(NamedTuple):
    threads: Executor
    size: int


class RowSums:
    """The log integrals of all rows, or of every so many, shaped (point, row)."""

    def __init__(
        self, objects: Objects, log_like: Node, proposals: Proposals, draws: int, seed: list[int], every: int = 1
    ) -> None:
        rng, rows = np.random.default_rng(seed), np.arange(0, len(proposals.is_score), every)
        groups = (rows[x] for x in alike(proposals.taken(rows), draws))
        self._parts = [Integrals(objects, log_like, x, proposals.taken(x), draws, rng) for x in groups]
        self._count, self._every, self.size = len(rows), every, len(rows) * draws

    def __call__(self, points: Array) -> Array:
        logs = np.empty((points.shape[1], self._count))
        with np.errstate(all="ignore"):  # each thread has its own setting
            for part in self._parts:
                logs[:, part.rows // self._every] = part(points)
        return logs


def selection_sums(objects: Objects, draws: int, seed: list[int], every: int = 1) -> RowSums | None:
    """The log of the chance that an object of the population is selected: for each row, if that has a say."""
    if objects.selection is None:
        return None
    origins = [objects.target.origins[name] for name in objects.own]
    count = len(objects.rows) if objects.constants_of(objects.selection, *origins) else 1
    own, shared = len(objects.own), len(objects.shared)
    mixture = np.ones((count, 1)), np.zeros((count, 1, own)), np.tile(1.3 * np.eye(own), (count, 1, 1, 1))
    prior = Proposals(
        np.ones((count, own), bool),
        np.zeros((count, own, shared)),
        np.zeros((count, shared)),
        *mixture,
        np.zeros(count),
    )
    log_chance = objects.graph.call(np.log, objects.selection)
    return RowSums(objects, log_chance, prior, draws * min(len(objects.rows) // count, 64), seed, every)


class Combined(NamedTuple):
    """How a row's own integral becomes its likelihood."""

    objects: Objects
    log_alone: Array  # each row's evidence, were the shared parameters its own

    def __call__(self, points: Array, logs: Array, log_selected: Array | float) -> tuple[Array, Array]:
        """Each row's log likelihood, and the chance that it belongs."""
        objects, inside = self.objects, logs - log_selected
        if objects.outliers is None:
            return inside, np.ones_like(inside)
        share = Program([objects.outliers], objects.shared, objects.target.known)(points).T
        inside += np.log1p(-share)
        total = np.logaddexp(inside, np.log(share) + self.log_alone)
        return total, np.exp(inside - total)


class Correction(NamedTuple):
    """A quadratic in the shared parameters' scores: what a closer sum adds to the log likelihood."""

    to_scores: Callable[[Array], Array]
    centre: Array
    whitener: Array
    coefficients: Array

    @staticmethod
    def of(to_scores: Callable[[Array], Array], points: Array, values: Array) -> Correction:
        scores = to_scores(points)
        whitener = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(scores))))
        bare = Correction(to_scores, scores.mean(axis=1, keepdims=True), whitener, np.empty(0))
        return bare._replace(coefficients=np.linalg.lstsq(bare._terms(points), values)[0])

    def __call__(self, points: Array) -> Array:
        return self._terms(points) @ self.coefficients

    def _terms(self, points: Array) -> Array:
        whitened = np.clip(self.whitener @ (self.to_scores(points) - self.centre), -_FARTHEST, _FARTHEST)
        rows = [np.ones(points.shape[1]), *whitened]
        return np.transpose([a * b for a, b in combinations_with_replacement(rows, 2)])


class PopulationLikelihood(ObjectLikelihood):
    def __init__(
        self,
        combined: Combined,
        sums: RowSums,
        selected: RowSums | None,
        crew: Crew,
        correction: Correction | None = None,
    ) -> None:
        super().__init__(combined.objects.shared, len(combined.log_alone))
        self._combined, self._sums, self._selected, self._crew, self._correction = (
            combined,
            sums,
            selected,
            crew,
            correction,
        )

    def corrected(self, correction: Correction) -> PopulationLikelihood:
        return PopulationLikelihood(self._combined, self._sums, self._selected, self._crew, correction)

    def each(self, points: Array) -> Array:
        parts = min(self._crew.size, max(points.shape[1] * self._sums.size // _LEAST_SPLIT, 1), points.shape[1])
        logs = np.concatenate(list(self._crew.threads.map(self._sums, np.array_split(points, parts, axis=1))))
        logs = self._combined(points, logs, self._selected(points) if self._selected else 0.0)[0]
        return logs + self._correction(points)[:, None] / self.count if self._correction else logs

    def __str__(self) -> str:
        return f"{self.count:,} objects"
