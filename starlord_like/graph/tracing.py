"""A stand-in for an array, which records as nodes what NumPy code does to it.

So a formula that is written once, for NumPy, also runs on a tape and has bounds.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from starlord_like.arrays import Values
from starlord_like.distributions.transforms import LN10
from starlord_like.graph.nodes import Graph, Node


class UntraceableError(Exception):
    """The code looks at its values, or does more than arithmetic point by point."""


class Traced(NDArrayOperatorsMixin):
    def __init__(self, graph: Graph, node: Node) -> None:
        self.graph, self.node = graph, node

    @property
    def ndim(self) -> int:
        return 1 if self.node.parameters or self.node.table else 0

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Values, **options: Any) -> Traced:
        if method != "__call__" or options:
            raise UntraceableError
        return applied(function, *operands)

    def __array_function__(self, function: Any, _types: Any, operands: Any, options: Any) -> Traced:
        if function not in (np.where, np.clip, np.round) or options:
            raise UntraceableError
        return applied(function, *operands)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise UntraceableError

    __array__ = __bool__ = __float__ = __getitem__ = sum = _refuse
    log_pdf = normal_score = quantile = search_residual = _refuse  # it may be a distribution that was not traced


def applied(function: Callable[..., Values], *operands: Values) -> Values:
    """The function of these operands, as one node or as its spelling in simpler ones."""
    traced = [operand for operand in operands if isinstance(operand, Traced)]
    if not traced:
        return function(*operands)
    if any(np.ndim(operand) for operand in operands if not isinstance(operand, Traced)):
        raise UntraceableError
    graph = traced[0].graph
    nodes = [operand.node if isinstance(operand, Traced) else graph.fixed(float(operand)) for operand in operands]
    if function in _SPELLINGS:
        return _SPELLINGS[function](*operands)
    if function is np.power and (exponent := graph.known.get(nodes[1])) in _POWERS:
        return _POWERS[exponent](operands[0])
    return Traced(graph, graph.call(function, *nodes))


_SPELLINGS: dict[object, Callable[..., Values]] = {
    np.positive: lambda x: x,
    np.negative: lambda x: -1.0 * x,
    np.reciprocal: lambda x: 1.0 / x,
    np.log10: lambda x: np.log(x) * (1 / LN10),
    np.round: np.rint,
    np.hypot: lambda a, b: np.sqrt(np.square(a) + np.square(b)),
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    np.greater: lambda a, b: np.less(b, a),
    np.greater_equal: lambda a, b: np.less_equal(b, a),
    np.not_equal: lambda a, b: 1.0 - (a == b),
    # Truth is 0 or 1.
    np.logical_and: np.minimum,
    np.bitwise_and: np.minimum,
    np.bitwise_or: np.maximum,
    np.invert: lambda x: 1.0 - x,
}
_POWERS: dict[object, Callable[[Values], Values]] = {
    2: np.square,
    3: lambda x: np.square(x) * x,
    4: lambda x: np.square(np.square(x)),
    0.5: np.sqrt,
    -1: np.reciprocal,
    -2: lambda x: 1.0 / np.square(x),
}
