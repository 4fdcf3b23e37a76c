"""The rows of a model's tables as nodes: columns, which rows count, and sums over them."""

from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError, counted, listing, located
from starlord_like.graph.known import Known
from starlord_like.graph.nodes import Column, Graph, Interpolation, Node, Parameter, ancestry, row_sum
from starlord_like.graph.rows import RowProgram, RowSum, row_columns
from starlord_like.model.data import DataTable, find_name
from starlord_like.model.declarations import Declarations


class Rows:
    """A model with tables is compiled for its own numbers, so all that depends on no parameter is known at once."""

    def __init__(self, model: Declarations, graph: Graph, resolve: Callable[[str], Node]) -> None:
        self._graph, self._resolve = graph, resolve
        self._owners = {constant: table for table in model.tables for constant in table.constants}
        self._tables: dict[str, DataTable] = {}
        self.data: dict[str, Array] = {}
        self.known = Known(ChainMap(self.data, model.constants))
        self.used: dict[DataTable, set[str]] = {}  # the columns of each table
        self.spelled_out: dict[Node, Node] = {}  # for each sum that runs as one operation, the same in plain nodes
        self.notes: list[str] = []

    @property
    def constants(self) -> Collection[str]:
        return self._owners.keys()

    def constant(self, name: str) -> Node | None:
        """The column that is called so, if one is."""
        if (found := find_name(name, self._owners)) is None:
            return None
        return self.column(self._owners[found], self._owners[found].constants[found])

    def column(self, table: DataTable, name: str) -> Node:
        if name in table.faults:
            raise InputError(table.faults[name])
        title = table.title
        while self._tables.setdefault(title, table) is not table:
            title += " again"
        self.used.setdefault(table, set()).add(name)
        self.data[key := f"{name} of {title}"] = table.columns[name][:, None]
        return self._graph.leaf(Column(key, title))

    def table_of(self, node: Node) -> DataTable:
        return self._tables[node.table]

    def masked(self, table: DataTable) -> Array:
        is_masked = np.zeros(len(table.places), bool)
        for text in table.masks:
            with located(f"the mask of {table.title}"):
                if (mask := self._resolve(text)).parameters or not mask.table or self.table_of(mask) is not table:
                    raise InputError(f"{text!r} must depend on that table's columns, and on no parameter.")
            is_masked |= np.nan_to_num(self.known[mask][:, 0]) != 0
        return is_masked

    def kept(self, nodes: Sequence[Node], user: str) -> Array:
        """The rows that are not masked, and that have a value in each column behind these nodes."""
        table = self.table_of(next(node for node in nodes if node.table))
        is_masked = self.masked(table)
        own = [node for node in ancestry(nodes, self.spelled_out) if isinstance(node.operation, Column)]
        is_missing = ~is_masked & ~np.all([np.isfinite(self.known[node][:, 0]) for node in own], axis=0)
        if not len(kept := np.flatnonzero(~is_masked & ~is_missing)):
            empty = [x.operation.name for x in own if isinstance(x.operation, Column) and np.isnan(self.known[x]).all()]
            if empty:
                raise InputError(f"the column {empty[0]} is empty.")
            raise InputError(f"every row of {table.title} is masked or lacks a value. A mask names those to leave out.")
        if is_missing.any():
            lines = f"{table.source} {listing(table.places[is_missing], 6)}"
            rows = counted(int(is_missing.sum()), "row")
            self.notes.append(f"{user} leaves out {rows} with a missing value: {lines}.")
        return kept

    def taken(self, nodes: Sequence[Node], rows: Array) -> list[Node]:
        """The nodes for these rows alone, all of which must lie on the grids."""
        take = partial(np.take, indices=rows, axis=0)
        everything = ancestry(nodes, self.spelled_out)
        columns = {node: self._graph.call(take, node) for node in everything if isinstance(node.operation, Column)}
        nodes = self._graph.substitute(nodes, columns | {node: node for node in self.spelled_out})
        for node in ancestry(nodes, self.spelled_out):
            if node.table and isinstance(node.operation, Interpolation):
                self._check_on_grid(node.operation, node.arguments, rows)
        return nodes

    def total(self, node: Node) -> Node:
        """The sum over all of a node's rows, as one operation that is quick to run."""
        graph, plain = self._graph, self._graph.call(row_sum, node)
        if not node.parameters:
            return self.spelled_out.setdefault(plain, plain)
        program = self.program([node])
        # So that the checks of edges and holes see its lookups, those of the outermost rows are arguments too.
        lookups = [x for x in ancestry([node], self.spelled_out) if isinstance(x.operation, Interpolation)]
        shown = [x for row in (0, -1) for x in self.at_row(lookups, row) if x.parameters]
        fused = graph.call(RowSum(program), *map(graph.leaf, map(Parameter, program.parameters)), *dict.fromkeys(shown))
        self.spelled_out[fused] = plain
        return fused

    def program(self, nodes: Sequence[Node]) -> RowProgram:
        return RowProgram(self._graph, nodes, self.known, self.count(nodes))

    def count(self, nodes: Sequence[Node]) -> int:
        return next(len(value) for node in row_columns(nodes) if np.ndim(value := self.known[self._numbers(node)[0]]))

    def at_row(self, nodes: Sequence[Node], row: int) -> list[Node]:
        """Nodes with one value each: that in this row."""
        columns = [number for node in row_columns(nodes) for number in self._numbers(node)]
        return self._graph.substitute(nodes, {node: self._graph.fixed(self.known[node][row, 0]) for node in columns})

    def _numbers(self, node: Node) -> list[Node]:
        """The node, or for a distribution the columns that it is made from."""
        if isinstance(self.known[node], np.ndarray):
            return [node]
        return [number for argument in node.arguments if argument.table for number in self._numbers(argument)]

    def _check_on_grid(self, what: Interpolation, point: Sequence[Node], rows: Array) -> None:
        for (axis, nodes), place in zip(what.grid.inputs.items(), point, strict=True):
            if place.table and not place.parameters:
                x = self.known[place][:, 0]
                if len(off := np.flatnonzero(~((x >= nodes[0]) & (x <= nodes[-1])))):
                    raise InputError(
                        f"{what.grid.name}.{axis} runs from {nodes[0]:.6g} to {nodes[-1]:.6g}, but {len(off):,} of "
                        f"{counted(len(x), 'row')} lie outside, as {x[off[0]]:.6g} does in "
                        f"{self.table_of(place).where(rows[off[0]])}. Check the units, or leave such rows out with "
                        "`mask` under [data]."
                    )
