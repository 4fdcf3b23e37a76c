"""The `Target`: a model's graph, compiled once for all objects whose data it will take."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from starlord_like.arrays import Array
from starlord_like.graph.nodes import Graph, Node
from starlord_like.graph.objects import ObjectLikelihood
from starlord_like.graph.rows import RowProgram
from starlord_like.grid.grid import Grid
from starlord_like.model.data import DataTable
from starlord_like.model.lists import Argument, DistributionList, Named
from starlord_like.model.python_parts import PythonTerm
from starlord_like.model.syntax import Reference

type Guide = RowProgram | ObjectLikelihood


class RowNoise(NamedTuple):
    """The parts of a `correlated_normal`."""

    sigma: Node
    size: Node
    step: Node


class TermRows(NamedTuple):
    """A term on a table. Each node has a value for each row that is kept."""

    table: DataTable
    kept: Array  # in the order of `along`
    along: str  # a column, or empty
    column: str  # that holds the measured values, if one does
    digest: str  # of the data
    value: Node
    distribution: Node
    residual: Node | None
    measured: Node | None
    noise: RowNoise | None


@dataclass(frozen=True)
class Term:
    """One factor of the likelihood."""

    key: Reference
    listed: DistributionList | PythonTerm
    log_like: Node
    values: tuple[Node, ...] = ()  # what the model predicts for it
    distribution: Node | None = None
    residuals: tuple[Node, ...] = ()  # measured - predicted, as independent normal scores
    is_single_peaked: bool = False  # whether making the residuals small leads to the term's only peak
    subject: str = ""  # what is measured, where that has a name which other models would share
    needs: tuple[Node, ...] = ()  # if one of these is missing, the term is left out
    rows: TermRows | None = None
    guide: Guide | None = None  # leads the search, where `residuals` would be too many

    @property
    def label(self) -> str:
        return self.key.label

    @property
    def measured(self) -> float | None:
        """Once data are bound, the value of a term that is a measurement with an error."""
        if not isinstance(self.listed, Named) or self.listed.family.measured is None or self.rows:
            return None
        value = self.listed.arguments[self.listed.family.measured]
        return value if isinstance(value, float) else None


@dataclass(frozen=True)
class Prior:
    key: Reference
    listed: DistributionList
    value: Node
    distribution: Node
    log_pdf: Node

    @property
    def label(self) -> str:
        return self.key.label

    @property
    def on_parameter(self) -> bool:
        """If not, it is on a computed value."""
        return self.key.kind == "p"


class ErrorSite(NamedTuple):
    """A point of a grid at which the interpolation's error can be switched on, through further parameters."""

    name: str
    places: Mapping[str, Node]  # along each input, counted in cells
    widths: Mapping[str, Array]  # of the cells

    def parameter(self, role: str, source: str) -> str:
        """`size` of each source of error, and the `cell` and `node` along each input that the errors are taken from."""
        return f"{role} {source} {self.name}"


@dataclass(frozen=True)
class Target:
    graph: Graph
    parameters: tuple[str, ...]
    priors: tuple[Prior, ...]
    # The distribution that each parameter is first drawn from, ordered so that each follows those it needs.
    # It is the prior, or the uniform one over a grid's axis where the prior is on a computed value.
    origins: Mapping[str, Node]
    log_jacobian: Node
    terms: tuple[Term, ...]
    arguments: Mapping[Argument, Node]  # of the priors' and terms' distributions
    variables: Mapping[str, Node]
    outputs: Mapping[str, Node]
    grids: Mapping[str, Grid]
    constants: tuple[str, ...]
    units: Mapping[str, str]
    notes: tuple[str, ...]
    by_data: Sequence[Node]  # the nodes that depend on no parameter, in order
    columns: Mapping[str, Array]  # the data of the nodes that are columns
    tables: Mapping[DataTable, Collection[str]]  # the columns that are used of each
    spelled_out: Mapping[Node, Node]  # see `Rows`
    sites: Sequence[ErrorSite]
