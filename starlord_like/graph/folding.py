"""Folding the constant factors and shifts of a graph into its sums and products, which shortens a tape.

The order of the operations stays. Any other would round otherwise, and could turn an exact 0 into the root of -1e-17.
"""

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
        return graph.call(product, first, second, one, zero)
    (x, x_scale), (y, y_scale) = _unscaled(graph, first), _unscaled(graph, second)
    return graph.call(linear, x, y, x_scale, _times(graph, y_scale, sign), zero)


def _unscaled(graph: Graph, node: Node) -> tuple[Node, Node]:
    is_scaled = node.operation is affine and graph.known.get(node.arguments[2]) == 0
    return (node.arguments[0], node.arguments[1]) if is_scaled else (node, graph.fixed(1.0))


def _moved(graph: Graph, node: Node, scale: Node, shift: Node) -> Node:
    """node × scale + shift."""
    if node.operation in (affine, linear, product):
        *rest, own_shift = node.arguments
        has_no_scale = node.operation is not linear and graph.known.get(rest[-1]) in (1, -1)
        if graph.known.get(own_shift) == 0 and (has_no_scale or graph.known.get(scale) in (1, -1)):
            return graph.like(node, [*(x if x.parameters else _times(graph, x, scale) for x in rest), shift])
    return graph.call(affine, node, scale, shift)


def _times(graph: Graph, a: Node, b: Node) -> Node:
    return a if graph.known.get(b) == 1 else b if graph.known.get(a) == 1 else graph.call(np.multiply, a, b)
