"""Interval arithmetic on a lowered graph: nodes that bound other nodes, wherever in a box the parameters lie.

Bounds hold for the points at which a value is a number. A bound that is NaN says that there is no such point.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import special

from starlord_like.arrays import Values
from starlord_like.graph.functions import LinearMap
from starlord_like.graph.nodes import Extreme, Graph, Interpolation, Node, ancestry
from starlord_like.graph.piecewise import piece_value
from starlord_like.graph.tape import times
from starlord_like.graph.tracing import Traced, applied


class Span(NamedTuple):
    low: Values
    high: Values


def bounds(graph: Graph, nodes: Sequence[Node], given: Mapping[Node, Span]) -> list[Span | None]:
    """The nodes at each one's ends, from those of the `given` nodes. None where a function has no rule."""
    spans: dict[Node, Span | None] = {x: Span(*(Traced(graph, end) for end in span)) for x, span in given.items()}
    for node in ancestry(nodes, given):
        if not node.parameters:
            spans[node] = Span(*[Traced(graph, node)] * 2)
        elif node not in spans:
            arguments = [spans[argument] for argument in node.arguments]
            rule = _rule(graph, node.operation)
            spans[node] = rule(*arguments) if rule and None not in arguments else None
    return [span and Span(span.low.node, span.high.node) for span in map(spans.get, nodes)]


def _rule(graph: Graph, operation: object) -> Callable[..., Span] | None:
    if isinstance(operation, Interpolation):
        return partial(_looked_up, graph, operation)
    if isinstance(operation, LinearMap):
        return partial(_mapped, operation)
    if isinstance(operation, itemgetter):
        return partial(_rising, operation)
    return _RULES.get(operation)


def _looked_up(graph: Graph, what: Interpolation, *point: Span) -> Span:
    box = [span.low.node for span in point] + [span.high.node for span in point]
    return Span(*(Traced(graph, graph.call(Extreme(what, is_greatest), *box)) for is_greatest in (False, True)))


def _mapped(linear: LinearMap, *values: Span) -> Span:
    low, high = zip(*values, strict=True)
    by_sign = LinearMap(np.hstack([np.maximum(linear.matrix, 0), np.minimum(linear.matrix, 0)]))
    return Span(applied(by_sign, *low, *high), applied(by_sign, *high, *low))


def _rising(function: Callable[..., Values], *arguments: Span) -> Span:
    return Span(*(applied(function, *ends) for ends in zip(*arguments, strict=True)))


def _rising_from(function: Callable[..., Values], start: float, end: float, x: Span) -> Span:
    """Of a function that has values only between `start` and `end`."""
    return _rising(function, Span(np.maximum(x.low, start), np.minimum(x.high, end) if end < np.inf else x.high))


def _reversed(x: Span) -> Span:
    return Span(x.high, x.low)


def _hull(*values: Values) -> Span:
    return Span(reduce(np.fmin, values), reduce(np.fmax, values))


def _ends(x: Span) -> Sequence[Values]:
    return x[:1] if x.low is x.high else x


def _product(a: Span, b: Span) -> Span:
    for number, x in ((a, b), (b, a)):
        if factor := number.low.graph.known.get(number.low.node) if number.low is number.high else None:
            return Span(*(factor * end for end in (x if factor > 0 else _reversed(x))))
    return _hull(*(applied(times, x, y) for x in _ends(a) for y in _ends(b)))


def _quotient(a: Span, b: Span) -> Span:
    if b.low is b.high:
        return _product(a, Span(*[1.0 / b.low] * 2))
    # A divisor that only reaches zero keeps its sign.
    low = np.where((b.low < 0) & (b.high >= 0), -np.inf, 1.0 / b.high)
    return _product(a, Span(low, np.where((b.low <= 0) & (b.high > 0), np.inf, 1.0 / b.low)))


def _size(x: Span) -> Span:
    return Span(np.maximum(np.maximum(x.low, -x.high), 0.0), np.maximum(-x.low, x.high))


def _power(base: Span, exponent: Span) -> Span:
    """A negative base has only whole powers, of either sign."""
    corners = _hull(*(np.power(x, y) for x in _size(base) for y in _ends(exponent)))
    return Span(np.where(base.low < 0, -corners.high, corners.low), corners.high)


def _cosine(x: Span, shift: float = 0.0) -> Span:
    start, end = ((angle - shift) / (2 * np.pi) for angle in x)
    ends = _hull(np.cos(x.low - shift), np.cos(x.high - shift))
    has_trough, has_crest = np.floor(end - 0.5) >= start - 0.5, np.floor(end) >= start
    return Span(np.where(has_trough, -1.0, ends.low), np.where(has_crest, 1.0, ends.high))


def _tangent(x: Span) -> Span:
    has_pole = np.floor(x.high / np.pi - 0.5) >= x.low / np.pi - 0.5
    return Span(np.where(has_pole, -np.inf, np.tan(x.low)), np.where(has_pole, np.inf, np.tan(x.high)))


def _chosen(test: Span, if_true: Span, if_false: Span) -> Span:
    may_hold, may_fail = (test.low != 0) | (test.high != 0), (test.low <= 0) & (test.high >= 0)
    low, high = (
        (np.where(may_hold, a, np.nan), np.where(may_fail, b, np.nan)) for a, b in zip(if_true, if_false, strict=True)
    )
    return Span(np.fmin(*low), np.fmax(*high))


def _equal(a: Span, b: Span) -> Span:
    return Span((a.low == b.high) & (a.high == b.low), (a.low <= b.high) & (b.low <= a.high))


def _either_truth(x: Span) -> Span:
    """Part of any box may be a hole."""
    return Span(*(Traced(x.low.graph, x.low.graph.fixed(truth)) for truth in (0.0, 1.0)))


def _remainder(a: Span, b: Span) -> Span:
    turns = _rising(np.floor, _quotient(a, b))
    within_a_turn = _RULES[np.subtract](a, _product(turns, b))
    return Span(np.fmax(within_a_turn.low, np.minimum(b.low, 0)), np.fmin(within_a_turn.high, np.maximum(b.high, 0)))


_RISING = "add maximum minimum logaddexp exp exp2 expm1 cbrt sinh tanh arctan arcsinh floor ceil trunc rint sign"
_DOMAINS = {
    **dict.fromkeys([np.log, np.log2, np.sqrt], (0.0, np.inf)),
    **dict.fromkeys([np.arcsin, np.arctanh, special.erfinv], (-1.0, 1.0)),
    **dict.fromkeys([special.logit, special.ndtri], (0.0, 1.0)),
    np.log1p: (-1.0, np.inf),
    np.arccosh: (1.0, np.inf),
}
_RULES: dict[object, Callable[..., Span]] = {
    **{
        function: partial(_rising, function)
        for function in [getattr(np, name) for name in _RISING.split()]
        + [special.erf, special.expit, special.log_expit, special.ndtr, special.log_ndtr, piece_value]
    },
    **{function: partial(_rising_from, function, *domain) for function, domain in _DOMAINS.items()},
    np.subtract: lambda a, b: _rising(np.subtract, a, _reversed(b)),
    np.multiply: _product,
    np.divide: _quotient,
    np.floor_divide: lambda a, b: _rising(np.floor, _quotient(a, b)),
    np.mod: _remainder,
    np.power: _power,
    np.abs: _size,
    np.square: lambda x: _rising(np.square, _size(x)),
    np.cosh: lambda x: _rising(np.cosh, _size(x)),
    np.cos: _cosine,
    np.sin: partial(_cosine, shift=np.pi / 2),
    np.tan: _tangent,
    np.arccos: lambda x: _reversed(_rising_from(np.arccos, -1.0, 1.0, x)),
    special.erfc: lambda x: _rising(special.erfc, _reversed(x)),
    special.xlogy: lambda a, b: _product(a, _RULES[np.log](b)),
    special.xlog1py: lambda a, b: _product(a, _RULES[np.log1p](b)),
    np.less: lambda a, b: _rising(np.less, _reversed(a), b),
    np.less_equal: lambda a, b: _rising(np.less_equal, _reversed(a), b),
    np.equal: _equal,
    np.where: _chosen,
    np.isnan: _either_truth,
    np.isfinite: _either_truth,
}
