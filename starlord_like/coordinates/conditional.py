"""The least-squares fit of some `nuisances` at each point of the other parameters, as nodes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import add, mul
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Values
from starlord_like.graph.jacobian import derivative
from starlord_like.graph.lowering import lowered
from starlord_like.graph.nodes import Graph, Node
from starlord_like.graph.tracing import Traced
from starlord_like.model.bound import BoundTarget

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

    def at(self, graph: Graph, values: Mapping[Node, Node]) -> Conditional:
        """With these nodes in place of the parameters."""
        best, residuals, drawn = (graph.substitute(x, values) for x in (self.best, self.residuals, self.drawn))
        return Conditional(best, residuals, drawn, *graph.substitute([self.log_width], values))


def conditional(target: BoundTarget, residuals: Sequence[Node], nuisances: Sequence[Nuisance]) -> Conditional:
    """Each prior counts as a normal that is as wide as its tails are at a first estimate."""
    graph, zero = target.graph, {x.leaf: target.graph.fixed(0.0) for x in nuisances}
    residuals = lowered(graph, residuals, target.known)
    misses = [Traced(graph, node) for node in graph.substitute(residuals, zero)]
    slopes = [[_slope(graph, residual, leaf, zero) for residual in residuals] for leaf in zero]

    # Cholesky's method, in which the pull of the misses as a last row comes out divided by the factor.
    rows: list[Sequence[Entry]] = [*slopes, misses]
    widths: list[Traced] = []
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


def _slope(graph: Graph, residual: Node, leaf: Node, at: Mapping[Node, Node]) -> Entry:
    if not leaf.parameters <= residual.parameters:
        return None
    return Traced(graph, *graph.substitute([derivative(graph, residual, *leaf.parameters)], at))


def _dot(row: Iterable[Entry], column: Iterable[Entry]) -> Values:
    products = [a * b for a, b in zip(row, column, strict=False) if a is not None and b is not None]
    return reduce(add, products) if products else None


def _less(a: Entry, b: Entry) -> Values:
    return a if b is None else -b if a is None else a - b
