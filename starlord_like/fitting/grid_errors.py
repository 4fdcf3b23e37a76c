"""Putting the error of smooth interpolation into the draws.

Each draw gets a plausible error of its own, taken from the cells around it, and moves to where it would have been with
that error: one step of Gauss-Newton. Unlike a fit of the errors, this does not trust their form in every output.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.coordinates.factors import factors_of
from starlord_like.coordinates.tables import table_products
from starlord_like.model.bound import BoundTarget
from starlord_like.model.lists import Named
from starlord_like.model.smooth_resolver import RESAMPLING
from starlord_like.samplers.builtin.curvature import quadratic_at

DOF = 6  # of the Student t that scales each error
MOST_BOW = 0.5  # the factor on an error, which in the middle of a cell is 0.25 unless the residuals ask for more
SEEN_SHARE = 0.2  # of an error's square, that stays in the residuals and is not fitted away
_BLOCK, _JUDGED = 2048, 32  # draws
_FARTHEST = 8.0  # score in a prior
_STEP = 1e-3  # of an error, so that the response is linear
_TRIES = 3  # at errors that stay clear of holes. The last is the cell's own.


class Moved(NamedTuple):
    """Points of `target`, whose last parameters choose the errors."""

    target: BoundTarget
    exact: Array  # the draws as they were, with no error
    off: Array  # the same, each with its error
    points: Array  # where they went


def moved_by_errors(erring: BoundTarget, points: Array, rng: np.random.Generator) -> Moved:
    """`erring` was compiled by the `ErringResolver`."""
    names = list(_choices(erring, points[:, :1], 0, 1, rng))
    target = replace(erring, parameters=(*erring.parameters, *names))
    is_size = np.array([name.startswith("size") for name in names], bool)
    boost = _boost(erring, target, points[:, :: max(points.shape[1] // _JUDGED, 1)], is_size, rng)
    density = target.fused(target.graph.total([target.log_prior_node, target.log_like_node]))

    def is_possible(own: Array, errors: Array) -> Array:
        return np.isfinite(density(np.vstack([own, errors]))[0])

    errors, pending = np.empty((len(names), points.shape[1])), np.arange(points.shape[1])
    for reach in [1] * (_TRIES - 1) + [0]:
        errors[:, pending] = np.reshape(
            [*_choices(erring, points[:, pending], reach, boost, rng).values()], (-1, len(pending))
        )
        if not len(pending := pending[~is_possible(points[:, pending], errors[:, pending])]):
            break
    errors[np.ix_(is_size, pending)] = 0
    none = np.where(is_size[:, None], 0, errors)
    exact, off = np.vstack([points, none]), np.vstack([points, errors])

    scores = np.clip(erring.to_scores(points), -_FARTHEST, _FARTHEST)
    parts = [slice(start, start + _BLOCK) for start in range(0, points.shape[1], _BLOCK)]
    steps = np.hstack([_steps(erring, target, scores[:, x], none[:, x], errors[:, x]) for x in parts])
    # A draw that would leave the grid takes the opposite error, or else none.
    moved, pending = exact.copy(), np.arange(points.shape[1])
    for sign in (1, -1):
        own = points[:, pending] + _moves(erring, scores[:, pending], sign * steps[:, pending])
        signed = np.where(is_size[:, None], sign, 1) * errors[:, pending]
        is_kept = is_possible(own, signed)
        moved[:, pending[is_kept]] = np.vstack([own, signed])[:, is_kept]
        if not len(pending := pending[~is_kept]):
            break
    return Moved(target, exact, off, moved)


def _boost(erring: BoundTarget, target: BoundTarget, points: Array, is_size: Array, rng: np.random.Generator) -> float:
    """How much larger the errors must be to explain the residuals.

    Data from the middle of a cell that the curves miss are often fitted best at a node, where no error is expected.
    """
    errors = np.reshape([*_choices(erring, points, 1, 1, rng).values()], (-1, points.shape[1]))
    nodes = [x for term in target.terms for x in ([term.rows.residual] if term.rows else term.residuals) if x]
    program = target.program(*(node for node in nodes if node.parameters))
    exact, off = (
        np.vstack([np.zeros(points.shape[1]), *program.run(np.vstack([points, own]))])
        for own in (np.where(is_size[:, None], 0, errors), errors)
    )
    count = len(exact) - 1
    excess = np.median(np.square(exact).sum(axis=0)) - count - np.sqrt(2 * count)
    expected = np.median(np.square(np.nan_to_num(off - exact)).sum(axis=0))
    return float(np.sqrt(np.fmax(excess / (SEEN_SHARE * expected + 1e-6), 1)))


def _moves(erring: BoundTarget, scores: Array, steps: Array) -> Array:
    """Along the prior's curve or along its tangent, whichever goes less far: each overshoots on one side."""
    start, near, far = (erring.from_scores(scores + share * steps) for share in (0, _STEP, 1))
    straight = (near - start) / _STEP
    return np.where(np.abs(far - start) < np.abs(straight), far - start, straight)


def _choices(
    erring: BoundTarget, points: Array, reach: int, boost: float, rng: np.random.Generator
) -> dict[str, Array]:
    """Random values of the parameters of each site, from cells up to `reach` away."""
    chosen: dict[str, Values] = {}
    count = points.shape[1]
    for site in erring.sites:
        # One site may follow from another's values, which are taken without their errors.
        calm = {name: x * (not name.startswith("size")) for name, x in chosen.items()}
        so_far = replace(erring, parameters=(*erring.parameters, *calm))
        places = so_far.program(*site.places.values())(np.vstack([points, *calm.values()]))
        for (name, widths), place in zip(site.widths.items(), np.nan_to_num(places), strict=True):
            offsets, share = rng.integers(-reach, reach + 1, count), place % 1
            own, cell = (np.clip(place.astype(int) + x, 0, len(widths) - 1) for x in (0, offsets))
            narrower = np.minimum(widths[own] / widths[cell], 1) ** 2  # a wider cell's error would be too large
            size = np.minimum(boost * share * (1 - share), MOST_BOW) * narrower * rng.standard_t(DOF, count)
            node = np.clip(np.floor(place + rng.random(count)) + offsets, 0, len(widths))
            chosen |= {site.parameter(role, name): x for role, x in (("cell", cell), ("node", node), ("size", size))}
        chosen[site.parameter("size", RESAMPLING)] = rng.standard_t(DOF, count)
    return chosen


def _steps(erring: BoundTarget, target: BoundTarget, scores: Array, none: Array, errors: Array) -> Array:
    """In the scores, in which the prior's own curvature is 1."""
    stiffness = np.broadcast_to(1 / (scores.var(axis=1) + 1e-20), scores.T.shape)
    variants = (_WithErrors(erring, target, x) for x in (none, none + _STEP * (errors - none)))
    before, after = (quadratic_at(variant, scores.T, stiffness)[:, free := _free(erring)] for variant in variants)
    steps, pulls = np.zeros_like(scores), (after - before)[:, :, -1:] / _STEP
    steps[free] = -np.linalg.solve(before[:, :, free] + np.eye(len(free)), pulls)[:, :, 0].T
    return steps


def _free(erring: BoundTarget) -> list[int]:
    """Parameters of the noise alone stay: they describe the residuals as they are, with the true error in them."""
    moving = set().union(*(prior.value.parameters for prior in erring.priors if not prior.on_parameter))
    for term in erring.terms:
        listed, values = term.listed, [term.rows.value] if term.rows else term.values or [term.log_like]
        others = [term.log_like]
        if isinstance(listed, Named) and listed.family.measured is not None:
            measured = listed.arguments[listed.family.measured]
            others = [erring.arguments[measured]] if isinstance(measured, str) else []
        moving = moving.union(*(node.parameters for node in (*values, *others)))
    return [row for row, name in enumerate(erring.parameters) if name in moving]


class _WithErrors:
    """See `Guided`. The coordinates are scores in the priors, and each point has its own fixed errors."""

    guides_show_support = False

    def __init__(self, erring: BoundTarget, target: BoundTarget, errors: Array) -> None:
        factors = factors_of(target)
        blind = [factor.log for factor in factors if factor.is_blind and not factor.residuals]
        self.is_partly_blind, self._tables = bool(blind), [factor.rows for factor in factors if factor.rows]
        self.has_tables, self.ripples = bool(self._tables), np.zeros(len(erring.parameters))
        self._program = target.fused(target.graph.total(blind), *(x for factor in factors for x in factor.residuals))
        self._from_scores, self._names, self._errors = erring.from_scores, target.parameters, errors

    def guides(self, z: Array) -> tuple[Array, Array]:
        rows = self._program(
            np.vstack([self._from_scores(z), np.tile(self._errors, z.shape[1] // self._errors.shape[1])])
        )
        return rows[0], rows[1:]

    def table_products(self, stencils: Array) -> Array:
        points = self._from_scores(stencils.reshape(len(stencils), -1)).reshape(stencils.shape)
        errors = np.repeat(self._errors[:, :, None], stencils.shape[2], axis=2)
        return table_products(self._tables, self._names, np.concatenate([points, errors]))
