"""Runs part of a graph fast: its arithmetic on tapes, between which come the lookups and any other functions.

They pass values through a board, which has a row for each value and a column for each point.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array, Values, aligned
from starlord_like.graph.known import Known
from starlord_like.graph.lowering import lowered
from starlord_like.graph.nodes import Extreme, Graph, Interpolation, Node, ancestry
from starlord_like.graph.tape import CODES, Tape, as_instructions, assembled
from starlord_like.graph.tape_kernel import CHUNK, VECTOR, run_tape
from starlord_like.grid.grid import Grid

_BOARD_SIZE = 100_000  # values, so that the board stays in cache
_MOST_BLOCK = 16 * CHUNK
# All programs take turns on the same memory, which is then still in cache.
_SPARE: list[Array] = []
_SPARE_SIZE = 3 * _BOARD_SIZE

type Step = Callable[[Array, int], None]  # of the board, and the number of points on it


class _Site(NamedTuple):
    """All that is read of one grid at one point, or in one box."""

    grid: Grid
    outputs: tuple[str, ...]
    slopes_along: tuple[str | None, ...]
    sources: Array
    targets: Array  # for a box, two rows: of the least and of the greatest


class _Plan(NamedTuple):
    steps: list[Tape | _Site | Node]
    rows: dict[Node, int]
    results: Array
    are_results_adjacent: bool
    numbers: list[Node]
    tables: list[int]  # those of the numbers that are arrays
    constants: list[Node]  # all that must be known, in order
    identity: Hashable


class FusedProgram:
    """Computes `results` from the parameters `inputs`. It agrees with a `Program` up to rounding."""

    def __init__(self, graph: Graph, results: Sequence[Node], inputs: Sequence[Node], known: Known) -> None:
        plan = graph.once((_Plan, tuple(results), tuple(inputs)), lambda: _planned(graph, results, inputs, known))
        known.settle(plan.constants)
        self._results, first_register = plan.results, _first_register(plan.rows)
        self._height = first_register + max((x.registers for x in plan.steps if isinstance(x, Tape)), default=0)
        self._block = min(max(_BOARD_SIZE // first_register // CHUNK, 1) * CHUNK, _MOST_BLOCK)
        self._plan, self._known, self._numbers = plan, known, _numbers(plan, known)

    @cached_property
    def _steps(self) -> list[Step]:
        """Some programs are made only for their `identity`."""
        plan, first_register, objects = self._plan, _first_register(self._plan.rows), dict[Node, Values]()
        steps: list[Step] = []
        for step in plan.steps:
            if isinstance(step, Tape):
                steps.append(partial(run_tape, step.instructions, self._numbers, first_register))
            elif isinstance(step, _Site):
                read = step.grid.lookup if step.targets.ndim == 1 else step.grid.ranges
                steps.append(read(step.outputs, step.slopes_along).between(step.sources, step.targets))
            else:
                steps.append(partial(_call, step, plan.rows, self._known, objects))
        return steps

    @property
    def identity(self) -> Hashable:
        """Equal for two programs that do the same, also if they come from different models."""
        return self._plan.identity, self._numbers.tobytes()

    def __call__(self, points: Array, which: slice = slice(None), more: Sequence[Array] = ()) -> Array:
        """One row per result, or for some of them, at points with one row per input. `more` has further such rows."""
        (size, total), rows = points.shape, self._results[which]
        width, results = _width(min(total, self._block)), np.empty((len(rows), total))
        memory = _taken(self._height * width)
        board = memory[: self._height * width].reshape(-1, width)
        # A slice spares a copy.
        places = slice(rows[0], rows[-1] + 1) if self._plan.are_results_adjacent else rows
        for start in range(0, total, self._block):
            count = min(total - start, self._block)
            board[:size, :count] = points[:, start : start + count]
            for row, values in enumerate(more, size):
                board[row, :count] = values[start : start + count]
            for step in self._steps:
                step(board, count)
            results[:, start : start + count] = board[places, :count]
        if len(memory) == _SPARE_SIZE:  # and not more, as only a huge graph needs
            _SPARE.append(memory)
        return results

    def board(self, count: int) -> Array:
        """With room for so many points. Its first rows are for the inputs."""
        return aligned(self._height, _width(count))

    def run(self, board: Array, count: int) -> list[Array]:
        """The results as they lie on a board that the caller has filled, which spares two copies."""
        for step in self._steps:
            step(board, count)
        return [board[row, :count] for row in self._results]


def _width(count: int) -> int:
    """An odd number of vectors, which keeps the rows from competing for the same lines of the cache."""
    return (count // VECTOR + 1 | 1) * VECTOR


def _taken(size: int) -> Array:
    """Memory that no other call is using, whether of another thread or around this one."""
    if size <= _SPARE_SIZE:
        with suppress(IndexError):
            return _SPARE.pop()
    return aligned(max(size, _SPARE_SIZE))


def _first_register(rows: Mapping[Node, int]) -> int:
    return len(rows) + 1  # after a spare row


def _numbers(plan: _Plan, known: Known) -> Array:
    """In the place of a table stands the place where it follows."""
    numbers = [known[node] for node in plan.numbers]
    tables, end = [], len(numbers)
    for place in plan.tables:
        tables.append(numbers[place])
        numbers[place], end = end, end + len(tables[-1])
    return np.concatenate([np.array(numbers, float), *tables])


def _call(
    node: Node, rows: Mapping[Node, int], known: Known, objects: dict[Node, Values], board: Array, count: int
) -> None:
    assert callable(node.operation)
    arguments = [
        known[x] if not x.parameters else board[rows[x], :count] if x in rows else objects[x] for x in node.arguments
    ]
    with np.errstate(all="ignore"):
        value = node.operation(*arguments)
    if node in rows:
        board[rows[node], :count] = value
    else:
        objects[node] = value


def _planned(graph: Graph, results: Sequence[Node], inputs: Sequence[Node], known: Known) -> _Plan:
    results = as_instructions(graph, lowered(graph, results, known))
    everything = ancestry(results)
    stages = _stages([node for node in everything if node.parameters], inputs)
    rows = _rows(stages, inputs, results)
    numbers: dict[Node, int] = {}
    taped, others = defaultdict[int, list[Node]](list), defaultdict[int, list[Node]](list)
    taped[0] = [node for node in rows if not node.parameters]
    for node, stage in stages.items():
        if node not in inputs:
            (taped if node.operation in CODES else others)[stage].append(node)
    steps: list[Tape | _Site | Node] = []
    for stage in range(max(stages.values(), default=0) + 1):
        steps += _sites_and_calls(others[stage], rows)
        if taped[stage]:
            steps.append(
                assembled(
                    taped[stage], rows, _first_register(rows), lambda node: numbers.setdefault(node, len(numbers))
                )
            )
    tables = [place for node, place in numbers.items() if np.ndim(known[node])]
    constants = [node for node in everything if not node.parameters]
    places = [rows[node] for node in results]
    are_adjacent = bool(places) and places == [*range(places[0], places[0] + len(places))]
    identity = *map(_identity, steps), *places
    return _Plan(steps, rows, np.array(places, np.intp), are_adjacent, list(numbers), tables, constants, identity)


def _identity(step: Tape | _Site | Node) -> Hashable:
    if isinstance(step, Node):
        return object()  # it may read data that are no numbers
    if isinstance(step, Tape):
        return step.instructions.tobytes()
    return weakref.ref(step.grid), step.outputs, step.slopes_along, step.sources.tobytes(), step.targets.tobytes()


def _stages(nodes: Sequence[Node], inputs: Sequence[Node]) -> dict[Node, int]:
    """A stage is what no tape can do, and then one tape."""
    stages = dict.fromkeys(inputs, 0)
    for node in nodes:
        if node not in stages:
            stages[node] = max(stages.get(x, 0) for x in node.arguments) + (node.operation not in CODES)
    return stages


def _rows(stages: Mapping[Node, int], inputs: Sequence[Node], results: Sequence[Node]) -> dict[Node, int]:
    """The values that pass from one step to another. Those that only Python functions see need not be numbers."""
    passed = [*inputs, *results]
    for node, stage in stages.items():
        if node in inputs:
            continue
        if not callable(node.operation):
            passed += [*node.arguments, node]
        elif node.operation in CODES:
            passed += [x for x in node.arguments if x.parameters and (x.operation not in CODES or stages[x] < stage)]
        else:
            passed += [x for x in node.arguments if x.parameters and x.operation in CODES]
    return {node: row for row, node in enumerate(dict.fromkeys(passed))}


def _sites_and_calls(nodes: Sequence[Node], rows: Mapping[Node, int]) -> list[_Site | Node]:
    steps: list[_Site | Node] = [node for node in nodes if callable(node.operation)]
    sites: dict[tuple[Grid, tuple[Node, ...]], dict[Interpolation, list[int]]] = defaultdict(dict)
    for node in nodes:
        if isinstance(what := node.operation, Interpolation):
            sites[what.grid, node.arguments][what] = [rows[node]]
        elif isinstance(what, Extreme):
            # An end that nothing needs goes to the board's spare row.
            sites[what.of.grid, node.arguments].setdefault(what.of, [len(rows)] * 2)[what.is_greatest] = rows[node]
    for (grid, point), wanted in sites.items():
        outputs, slopes_along = zip(*((what.output, what.slope_along) for what in wanted), strict=True)
        sources, targets = np.array([rows[x] for x in point]), np.array(list(wanted.values())).T
        steps.append(_Site(grid, outputs, slopes_along, sources, targets[0] if len(targets) == 1 else targets))
    return steps
