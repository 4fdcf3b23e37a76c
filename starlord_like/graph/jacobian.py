"""Exact derivatives on the graph, for the Jacobian of a prior that is placed on a computed value."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from starlord_like.arrays import Values
from starlord_like.distributions.transforms import LN10, exp10
from starlord_like.errors import InputError
from starlord_like.graph.functions import choose
from starlord_like.graph.nodes import Graph, Interpolation, Node, Parameter, ancestry

# For each function, its partial derivative by each argument, given the arguments.
_PARTIALS: dict[object, Sequence[Callable[..., Values]]] = {
    np.add: [lambda a, b: 1.0, lambda a, b: 1.0],
    np.subtract: [lambda a, b: 1.0, lambda a, b: -1.0],
    np.multiply: [lambda a, b: b, lambda a, b: a],
    np.divide: [lambda a, b: 1 / b, lambda a, b: -a / b**2],
    np.power: [lambda a, b: b * a ** (b - 1), lambda a, b: a**b * np.log(a)],
    np.hypot: [lambda a, b: a / np.hypot(a, b), lambda a, b: b / np.hypot(a, b)],
    np.logaddexp: [lambda a, b: special.expit(a - b), lambda a, b: special.expit(b - a)],
    np.negative: [lambda x: -1.0],
    np.positive: [lambda x: 1.0],
    np.abs: [np.sign],
    np.square: [lambda x: 2 * x],
    np.floor: [lambda x: 0.0],
    np.sqrt: [lambda x: 0.5 / np.sqrt(x)],
    np.cbrt: [lambda x: 1 / (3 * np.cbrt(x) ** 2)],
    np.exp: [np.exp],
    np.expm1: [np.exp],
    exp10: [lambda x: LN10 * exp10(x)],
    np.log: [np.reciprocal],
    np.log1p: [lambda x: 1 / (1 + x)],
    np.log2: [lambda x: 1 / (np.log(2) * x)],
    np.log10: [lambda x: 1 / (LN10 * x)],
    np.sin: [np.cos],
    np.cos: [lambda x: -np.sin(x)],
    np.tan: [lambda x: np.cos(x) ** -2],
    np.tanh: [lambda x: np.cosh(x) ** -2],
    special.expit: [lambda x: special.expit(x) * special.expit(-x)],
    special.logit: [lambda x: 1 / (x - x * x)],
    choose: [lambda *_: 0.0, lambda test, *_: choose(test, 1.0, 0.0), lambda test, *_: choose(test, 0.0, 1.0)],
}


def log_jacobian(graph: Graph, values: Sequence[Node], parameters: Sequence[str]) -> Node:
    """log |det ∂values/∂parameters|."""
    entries = [derivative(graph, value, parameter) for value in values for parameter in parameters]
    return graph.call(_log_abs_determinant, *entries)


def derivative(graph: Graph, value: Node, parameter: str) -> Node:
    slopes: dict[Node, Node] = {}
    for node in _smooth_ancestry(value, parameter):
        if isinstance(node.operation, Parameter):
            slopes[node] = graph.fixed(1.0)
            continue
        links = [(_partial(graph, node, i), slopes[x]) for i, x in enumerate(node.arguments) if x in slopes]
        slopes[node] = graph.total(
            outer if graph.known.get(inner) == 1 else graph.call(np.multiply, outer, inner) for outer, inner in links
        )
    return slopes.get(value, graph.fixed(0.0))


def _smooth_ancestry(value: Node, parameter: str) -> list[Node]:
    """The nodes through which the value moves with the parameter. The test of a condition only picks a branch."""
    needed = {value}
    for node in reversed(nodes := ancestry([value])):
        if node in needed:
            needed.update(node.arguments[node.operation is choose :])
    return [node for node in nodes if node in needed and parameter in node.parameters]


def _partial(graph: Graph, node: Node, position: int) -> Node:
    operation = node.operation
    if isinstance(operation, Interpolation):
        along = list(operation.grid.inputs)[position]
        return graph.call(replace(operation, slope_along=along), *node.arguments)
    if operation not in _PARTIALS:
        name = getattr(operation, "__name__", "").strip("<>_").replace("lambda", "") or "one of its functions"
        raise InputError(f"the derivative of {name} is not known. Put the prior on a simpler value.")
    return graph.call(_PARTIALS[operation][position], *node.arguments)


def _log_abs_determinant(*entries: Values) -> Values:
    if len(entries) == 1:
        return np.log(np.abs(entries[0]))
    if len(entries) == 4:
        return np.log(np.abs(entries[0] * entries[3] - entries[1] * entries[2]))
    size = round(len(entries) ** 0.5)
    matrices = np.stack(np.broadcast_arrays(*entries), axis=-1)
    return np.linalg.slogdet(matrices.reshape(*matrices.shape[:-1], size, size))[1]
