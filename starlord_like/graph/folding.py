"""Folding the constant factors and shifts of a graph into its sums and products, which halves a tape's length."""

from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Values
from starlord_like.graph.nodes import Graph, Node


# In these three, the scales and the shift depend on no parameter.
def affine(x: Values, scale: Values, shift: Values) -> Values:
    return x * scale + shift


def linear(x: Values, y: Values, x_scale: Values, y_scale: Values, shift: Values) -> Values:
    return x * x_scale + y * y_scale + shift


def product(x: Values, y: Values, scale: Values, shift: Values) -> Values:
    return x * y * scale + shift


class _Scaled(NamedTuple):
    bare: Node
    scale: Node
    shift: Node


def folded(graph: Graph, node: Node) -> Node:
    """The node as one of those three, if it is arithmetic. Its arguments are folded already."""
    operation, one, zero = node.operation, graph.fixed(1.0), graph.fixed(0.0)
    if operation not in (np.add, np.subtract, np.multiply, np.divide):
        return node
    first, second = node.arguments
    sign = graph.fixed(-1.0) if operation is np.subtract else one
    if operation is np.divide:
        return node if second.parameters else _moved(graph, first, graph.call(np.divide, one, second), zero)
    if not second.parameters:
        scale, shift = (second, zero) if operation is np.multiply else (one, _times(graph, second, sign))
        return _moved(graph, first, scale, shift)
    if not first.parameters:
        return _moved(graph, second, *((first, zero) if operation is np.multiply else (sign, first)))
    if operation is np.multiply:
        x, y = (_scaled(graph, side, may_shift=False) for side in (first, second))
        return graph.call(product, x.bare, y.bare, _times(graph, x.scale, y.scale), zero)
    x, y = _scaled(graph, first), _scaled(graph, second)
    shift = _plus(graph, x.shift, _times(graph, y.shift, sign))
    return graph.call(linear, x.bare, y.bare, x.scale, _times(graph, y.scale, sign), shift)


def _scaled(graph: Graph, node: Node, *, may_shift: bool = True) -> _Scaled:
    if node.operation is affine and (may_shift or graph.known.get(node.arguments[2]) == 0):
        return _Scaled(*node.arguments)
    return _Scaled(node, graph.fixed(1.0), graph.fixed(0.0))


def _moved(graph: Graph, node: Node, scale: Node, shift: Node) -> Node:
    """node × scale + shift."""
    if node.operation not in (affine, linear, product):
        return graph.call(affine, node, scale, shift)
    *rest, own_shift = node.arguments
    scaled = [x if x.parameters else _times(graph, x, scale) for x in rest]
    return graph.like(node, [*scaled, _plus(graph, _times(graph, own_shift, scale), shift)])


def _times(graph: Graph, a: Node, b: Node) -> Node:
    if graph.known.get(a) == 0 or graph.known.get(b) == 1:
        return a
    return b if graph.known.get(a) == 1 else graph.call(np.multiply, a, b)


def _plus(graph: Graph, a: Node, b: Node) -> Node:
    return a if graph.known.get(b) == 0 else b if graph.known.get(a) == 0 else graph.call(np.add, a, b)
