"""The immutable graph of a model's values. Equal subexpressions are one node, and fixed ones are folded."""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.distributions.transforms import exp10
from starlord_like.errors import InputError
from starlord_like.grid.grid import Grid

MOST_NODES = 100_000
_NUMBERS = (float, int, np.ndarray)


@dataclass(frozen=True)
class Fixed:
    value: Any


@dataclass(frozen=True)
class Data:
    """A value that is given after the graph is built, and anew for each object."""

    name: str


@dataclass(frozen=True)
class PriorNumber(Data):
    """Data that most objects have in common."""


@dataclass(frozen=True)
class Column(Data):
    """Data with a value for each row of a table. Points run along the last axis, so it is shaped (rows, 1)."""

    table: str


@dataclass(frozen=True)
class Parameter:
    name: str


@dataclass(frozen=True)
class Interpolation:
    """An output of a grid, or its slope along one input, at the point that the node's arguments give."""

    grid: Grid
    output: str
    slope_along: str | None = None


@dataclass(frozen=True)
class Extreme:
    """The least or greatest of those values in a box. The node's arguments are its lower ends, then its upper ends."""

    of: Interpolation
    is_greatest: bool


Operation = Fixed | Data | Parameter | Interpolation | Extreme | Callable[..., Values]


@dataclass(eq=False, slots=True)
class Node:
    operation: Operation
    arguments: tuple[Node, ...] = field(repr=False)
    parameters: frozenset[str]
    table: str  # of whose rows each has a value, if any
    is_common: bool  # whether it depends on nothing but fixed values and those of `PriorNumber`s


def row_sum(values: Array) -> Values:
    """The one operation that leads from rows back to a single value."""
    total = values.sum(axis=0)
    return total[0] if len(total) == 1 else total


class Graph:
    """Makes nodes. Asked twice for the same one, it returns the first. All objects of one model share its graph."""

    def __init__(self) -> None:
        self._nodes: dict[Hashable, Node] = {}
        self._sets: dict[frozenset[str], frozenset[str]] = {}
        self._made: dict[Hashable, Any] = {}
        self.known: dict[Node, Values] = {}  # of the nodes that wait for no parameter and no data
        self.interpolations: set[Interpolation] = set()  # all that were asked for, folded or not
        self.most_nodes: float = MOST_NODES

    def closed(self) -> list[Node]:
        """The nodes that depend on no parameter. Any that follow are our own, which the limit does not count."""
        self.most_nodes = np.inf
        return [node for node in self._nodes.values() if not node.parameters]

    def once[Made](self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What is made of the nodes alone, such as a program, is made once and serves every object."""
        made = self._made.get(key)
        return self._made.setdefault(key, make()) if made is None else made

    def fixed(self, value: Values) -> Node:
        value = as_numpy(value)
        node = self._node(value.hex() if isinstance(value, float) else id(value), Fixed(value), ())
        self.known[node] = value
        return node

    def leaf(self, what: Data | Parameter) -> Node:
        return self._node(what, what, ())

    def call(self, operation: Interpolation | Extreme | Callable[..., Values], *operands: Node | float) -> Node:
        arguments = tuple([item if isinstance(item, Node) else self.fixed(item) for item in operands])
        if isinstance(operation, Interpolation):
            self.interpolations.add(operation)
        if all(argument in self.known for argument in arguments):
            with np.errstate(all="ignore"):
                return self.fixed(computed(operation, [self.known[argument] for argument in arguments]))
        if operation is np.power and self.known.get(arguments[0]) == 10:
            operation, arguments = exp10, arguments[1:]
        return self._node((operation, arguments), operation, arguments)

    def like(self, node: Node, arguments: Sequence[Node]) -> Node:
        """The same operation on other arguments."""
        given = tuple(arguments)
        return node if given == node.arguments else self._node((node.operation, given), node.operation, given)

    def total(self, terms: Iterable[Node]) -> Node:
        nodes = tuple(terms)
        return self.once((sum, nodes), lambda: reduce(partial(self.call, np.add), nodes) if nodes else self.fixed(0.0))

    def substitute(self, nodes: Sequence[Node], values: Mapping[Node, Node]) -> list[Node]:
        """The nodes, with others in place of some that they depend on."""
        new = dict(values)
        for node in ancestry(nodes, values):
            if node not in new:
                new[node] = self.like(node, [new[argument] for argument in node.arguments])
        return [new[node] for node in nodes]

    def _node(self, key: Hashable, operation: Operation, arguments: tuple[Node, ...]) -> Node:
        node = self._nodes.get(key)
        if node is None:
            if len(self._nodes) >= self.most_nodes:
                raise InputError(f"a model is limited to {MOST_NODES:,} operations.")
            own = [operation.name] if isinstance(operation, Parameter) else []
            parameters = frozenset(own).union(*[argument.parameters for argument in arguments])
            # Copies of the few different sets would fill most of the memory.
            parameters = self._sets.setdefault(parameters, parameters)
            is_common = all(x.is_common for x in arguments) if arguments else isinstance(operation, Fixed | PriorNumber)
            new = Node(operation, arguments, parameters, _table(operation, arguments), is_common)
            node = self._nodes.setdefault(key, new)
        return node


def _table(operation: Operation, arguments: Sequence[Node]) -> str:
    tables = {argument.table for argument in arguments if argument.table}
    if not tables:
        return operation.table if isinstance(operation, Column) else ""
    if len(tables) > 1:
        raise InputError(f"this mixes the rows of {' and '.join(sorted(tables))}. Give each table its own term.")
    return "" if operation is row_sum else tables.pop()


def computed(operation: Any, values: Sequence[Values]) -> Values:
    """The operation's value where no parameter moves it."""
    if not isinstance(operation, Interpolation):
        return operation(*values)
    grid = operation.grid
    (value,) = grid.lookup([operation.output], [operation.slope_along])(*values)
    if value.ndim > 1:
        return value  # a row that is off the grid may be masked
    if not np.isfinite(value := value[0]):
        where = ", ".join(f"{name} = {x:g}" for name, x in zip(grid.inputs, values, strict=True))
        raise InputError(f"{grid.name} has no {operation.output} at {where}. Choose a point on the grid.")
    return value


def as_numpy(value: Values) -> Values:
    """Python's own floats raise where NumPy's give inf or NaN."""
    return np.float64(value) if type(value) is not np.float64 and isinstance(value, _NUMBERS) else value


def ancestry(nodes: Iterable[Node], ends: Container[Node] = ()) -> list[Node]:
    """These nodes and all that they depend on, each after its arguments. It does not look behind the `ends`.

    The order depends on the nodes alone, not on what else their graph has been asked for.
    """
    found: dict[Node, None] = {}
    pending = [(node, False) for node in reversed(list(nodes))]
    while pending:
        node, is_ready = pending.pop()
        if is_ready or not node.arguments or node in ends:
            found[node] = None
        elif node not in found:
            pending.append((node, True))
            pending += [(argument, False) for argument in reversed(node.arguments) if argument not in found]
    return list(found)
