"""Integrating out the nuisances that only shift the residuals, as a star's errors of scale do.

Given the other parameters, their posterior is nearly a normal that least squares finds. So each point draws them from
that by itself, and its density is divided by the draw's. On average this is exactly the density of the others alone,
and a sampler has fewer and straighter dimensions to learn.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from operator import add, mul
from typing import NamedTuple

import numpy as np
from scipy import special

from starlord_like.arrays import Array, Values
from starlord_like.graph.jacobian import derivative
from starlord_like.graph.lowering import lowered
from starlord_like.graph.nodes import Graph, Node, ancestry
from starlord_like.graph.tracing import Traced
from starlord_like.model.bound import BoundTarget
from starlord_like.model.lists import Named

MOST_INTEGRATED = 6  # since the work for each point grows as the cube
_NOISE_LEVELS = 1 << 16
_SYMMETRIC = ("normal", "student_t")

type Entry = Traced | None  # None where it is zero for every point


class Nuisance(NamedTuple):
    leaf: Node
    noise: Node  # a draw from its prior
    dof: Node | None  # if that is a Student t


class Conditional(NamedTuple):
    """The nuisances' fit at a point of the other parameters."""

    best: list[Node]
    residuals: list[Node]  # that are left at the best values
    drawn: list[Node]
    log_width: Node  # of the draws, against the noise that they are made from


def unit_nuisances(target: BoundTarget) -> frozenset[str]:
    """Those whose priors are bells of centre 0 and scale 1, and on which no other prior depends."""
    leaned_on = frozenset[str]().union(*(origin.parameters for origin in target.origins.values()))
    return frozenset(
        prior.label
        for prior in target.priors
        if prior.on_parameter and prior.label in target.model.nuisances and prior.label not in leaned_on
        if isinstance(listed := prior.listed, Named) and listed.family.name in _SYMMETRIC
        if not prior.distribution.parameters and tuple(listed.arguments[-2:]) == (0, 1)
    )


def only_shifting(target: BoundTarget, names: frozenset[str], residuals: Sequence[Node]) -> frozenset[str]:
    """Those that reach the residuals only through sums, factors and exponentials, so that a slope describes them."""
    bent = set[str]()
    for node in ancestry(lowered(target.graph, residuals, target.known)):
        moved = [x.parameters & names for x in node.arguments]
        if node.operation is np.divide:
            bent |= moved[1]
        elif node.operation not in (np.add, np.subtract, np.exp) and not (
            node.operation is np.multiply and not all(moved)
        ):
            bent.update(*moved)
    return names - bent


def conditional(target: BoundTarget, residuals: Sequence[Node], nuisances: Sequence[Nuisance]) -> Conditional:
    """Each prior counts as a normal that is as wide as its tails are at a first estimate."""
    graph, zero = target.graph, {x.leaf: target.graph.fixed(0.0) for x in nuisances}
    residuals = lowered(graph, residuals, target.known)
    misses = [Traced(graph, node) for node in graph.substitute(residuals, zero)]
    slopes = [[_slope(graph, residual, leaf, zero) for residual in residuals] for leaf in zero]

    # Cholesky's method, in which the pull of the misses as a last row comes out divided by the factor.
    rows, widths = [*slopes, misses], list[Traced]()
    factor: list[list[Entry]] = [[] for _ in rows]
    for j, nuisance in enumerate(nuisances):
        stiffness, *below = (_less(_dot(rows[i], slopes[j]), _dot(factor[i], factor[j])) for i in range(j, len(rows)))
        prior = 1.0
        if nuisance.dof:
            dof = Traced(graph, nuisance.dof)
            prior = dof / (dof + np.square(below[-1] / (1.0 + stiffness)))
        widths.append(1.0 / np.sqrt(prior + stiffness))
        for row, entry in zip(factor[j + 1 :], below, strict=True):
            row.append(None if entry is None else entry * widths[j])

    def solved(right: Sequence[Values]) -> list[Traced]:
        later: list[Traced] = []
        for i in reversed(range(len(widths))):
            later.insert(0, _less(right[i], _dot((row[i] for row in factor[i + 1 : -1]), later)) * widths[i])
        return later

    best = solved([_less(None, pull) for pull in factor[-1]])
    left = [_less(miss, _less(None, _dot(row, best))) for miss, *row in zip(misses, *slopes, strict=True)]
    drawn = solved([_less(Traced(graph, x.noise), pull) for x, pull in zip(nuisances, factor[-1], strict=True)])
    log_width = graph.call(np.log, reduce(mul, widths).node)
    return Conditional([x.node for x in best], [x.node for x in left], [x.node for x in drawn], log_width)


def standard_noise(rows: int, count: int, rng: np.random.Generator | None) -> list[Array]:
    """Rows of standard normal numbers, or without `rng` of zeros. Each is a random stretch of one shuffled table."""
    if rng is None:
        return [np.zeros(count)] * rows
    if count > _NOISE_LEVELS:
        return list(rng.standard_normal((rows, count)))
    return [_noise_table()[start : start + count] for start in rng.integers(_NOISE_LEVELS, size=rows).tolist()]


@cache
def _noise_table() -> Array:
    levels = special.ndtri((np.random.default_rng(0).permutation(_NOISE_LEVELS) + 0.5) / _NOISE_LEVELS)
    return np.tile(levels, 2)


def _slope(graph: Graph, residual: Node, leaf: Node, at: Mapping[Node, Node]) -> Entry:
    if not leaf.parameters <= residual.parameters:
        return None
    return Traced(graph, *graph.substitute([derivative(graph, residual, *leaf.parameters)], at))


def _dot(row: Iterable[Entry], column: Iterable[Entry]) -> Values:
    products = [a * b for a, b in zip(row, column, strict=False) if a is not None and b is not None]
    return reduce(add, products) if products else None


def _less(a: Entry, b: Entry) -> Values:
    return a if b is None else -b if a is None else a - b
