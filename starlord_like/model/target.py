"""The `Target`: a model's graph, compiled once for all objects whose data it will take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from starlord_like.graph.nodes import Graph, Node
from starlord_like.grid.grid import Grid
from starlord_like.model.lists import Argument, DistributionList, Named
from starlord_like.model.python_parts import PythonTerm
from starlord_like.model.syntax import Reference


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

    @property
    def label(self) -> str:
        return self.key.label

    @property
    def measured(self) -> float | None:
        """Once data are bound, the value of a term that is a measurement with an error."""
        if not isinstance(self.listed, Named) or self.listed.family.measured is None:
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
