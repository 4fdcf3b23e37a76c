"""Turning simple nodes into instructions for the tape's kernel."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.graph import tape_kernel as kernel
from starlord_like.graph.folding import affine, folded, linear, product
from starlord_like.graph.nodes import Graph, Node, ancestry
from starlord_like.graph.piecewise import piece_log_slope, piece_value
from starlord_like.graph.spellings import SPELLINGS
from starlord_like.graph.tracing import Traced


def times(a: Values, b: Values) -> Values:
    """A product in which zero beats infinity."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


_BY_NUMPY_NAME = "divide sqrt abs maximum fmax minimum fmin less less_equal equal where "
_BY_NUMPY_NAME += "exp expm1 log log1p logaddexp"
_OWN = affine, linear, product, times, piece_value, piece_log_slope
CODES: dict[object, int] = {
    **{getattr(np, name): getattr(kernel, name.upper()) for name in _BY_NUMPY_NAME.split()},
    **{own: getattr(kernel, own.__name__.upper()) for own in _OWN},
}
# The arguments that an instruction reads from the numbers, and not from a register.
_NUMBER_ARGUMENTS = {kernel.AFFINE: (1, 2), kernel.LINEAR: (2, 3, 4), kernel.PRODUCT: (2, 3)}
_NUMBER_ARGUMENTS |= {kernel.PIECE_VALUE: (0,), kernel.PIECE_LOG_SLOPE: (0,)}
_FIELDS = 7


class Tape(NamedTuple):
    instructions: Array
    registers: int


def as_instructions(graph: Graph, nodes: Sequence[Node]) -> list[Node]:
    """Lowered nodes, with all that the tape can do spelled as it does it."""
    done: dict[Node, Node] = graph.once(as_instructions, dict)
    for node in ancestry(nodes, done):
        if node in done:
            continue
        if node.parameters and (spelling := SPELLINGS.get(node.operation)):
            (done[node],) = as_instructions(graph, [spelling(*(Traced(graph, x) for x in node.arguments)).node])
        else:
            new = graph.like(node, [done[argument] for argument in node.arguments])
            done[node] = folded(graph, new) if node.parameters else new
    return [done[node] for node in nodes]


def assembled(
    nodes: Sequence[Node], rows: Mapping[Node, int], first_register: int, number: Callable[[Node], int]
) -> Tape:
    """Computes the nodes in this order, each in its row of the board or, if it has none, in a register.

    `number` gives the place, among the numbers, of a node that depends on no parameter.
    """
    uses = Counter(argument for node in nodes if node.parameters for argument in node.arguments)
    lines: list[tuple[int, ...]] = []
    held: dict[Node, int] = {}
    free: list[int] = []

    def written(node: Node, code: int, *operands: int) -> int:
        if node not in rows:
            held[node] = free.pop() if free else first_register + len(held)
        lines.append((code, row := held[node] if node in held else rows[node], *operands))
        return row

    def operand(node: Node) -> int:
        return rows[node] if node in rows else held[node] if node in held else written(node, kernel.FILL, number(node))

    for node in nodes:
        if not node.parameters:
            written(node, kernel.FILL, number(node))
            continue
        code = CODES[node.operation]
        direct = _NUMBER_ARGUMENTS.get(code, ())
        # The result gets its register while the arguments still hold theirs: a loop in place would not vectorise.
        written(node, code, *(number(x) if i in direct else operand(x) for i, x in enumerate(node.arguments)))
        uses.subtract(node.arguments)
        free += [held.pop(x) for x in (*node.arguments, node) if x in held and not (uses[x] and x.parameters)]
    padded = [line + (0,) * (_FIELDS - len(line)) for line in lines]
    return Tape(np.array(padded, np.uint32), len(held) + len(free))
