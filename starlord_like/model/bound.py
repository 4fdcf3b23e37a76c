"""A target with one object's data: its densities as functions of arrays."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from starlord_like.arrays import Array, Values
from starlord_like.errors import InputError, listing
from starlord_like.graph.fused import FusedProgram
from starlord_like.graph.known import Known
from starlord_like.graph.nodes import Interpolation, Node, Parameter, ancestry
from starlord_like.graph.program import Program
from starlord_like.grid.grid import Grid
from starlord_like.model.data import DataTable
from starlord_like.model.declarations import Declarations
from starlord_like.model.target import Target

type Lookups = dict[tuple[Grid, tuple[Node, ...]], list[Node]]


class Population(NamedTuple):
    table: DataTable
    columns: Mapping[str, str]  # behind the constants that the model uses
    row_model: Declarations


@dataclass(frozen=True)
class BoundTarget(Target):
    """Points are arrays with one row per parameter, in the order of `parameters`, and one column per point."""

    model: Declarations  # with these data, and with every grid that it uses named
    known: Known
    population: Population | None = None  # if so, this is the target of a row of medians

    def program(self, *results: Node) -> Program:
        """A function that gives these nodes' values at points."""
        return Program(results, self.parameters, self.known)

    def fused(self, *results: Node) -> FusedProgram:
        """The same, several times faster. It is worth its first compiling where it is used for every fit."""
        return FusedProgram(self.graph, results, self.leaves, self.known)

    @cached_property
    def leaves(self) -> list[Node]:
        """The parameters' nodes."""
        return [self.graph.leaf(Parameter(name)) for name in self.parameters]

    def log_prior(self, points: ArrayLike) -> Array:
        """The log of the prior's density at each point."""
        return finite_or_impossible(self._densities(self._checked(points))[0])

    def log_like(self, points: ArrayLike) -> Array:
        """The log likelihood at each point."""
        return finite_or_impossible(self._densities(self._checked(points))[1])

    def log_posterior(self, points: ArrayLike) -> Array:
        """Prior times likelihood, not divided by the evidence."""
        return finite_or_impossible(self._posterior(self._checked(points))[0])

    def evaluate(self, points: ArrayLike, *, fused: bool = False) -> tuple[Array, Array, dict[str, Array]]:
        """The log prior, the log likelihood and the outputs."""
        program = self.fused if fused else self.program
        everything = program(self.log_prior_node, self.log_like_node, *self.outputs.values())
        log_prior, log_like, *outputs = everything(self._checked(points))
        return (
            finite_or_impossible(log_prior),
            finite_or_impossible(log_like),
            dict(zip(self.outputs, outputs, strict=True)),
        )

    def outputs_at(self, points: Array) -> dict[str, Array]:
        """The outputs alone, by the fused program."""
        return dict(zip(self.outputs, self.fused(*self.outputs.values())(points), strict=True))

    def quantities(self, points: Array, outputs: dict[str, Array] | None = None) -> dict[str, Array]:
        """The parameters, then the outputs. Listing a parameter among the outputs sets its place."""
        if outputs is None:
            outputs = dict(zip(self.outputs, self.program(*self.outputs.values())(points), strict=True))
        return {name: row for name, row in zip(self.parameters, points, strict=True) if name not in outputs} | outputs

    def prior_transform(self, unit_points: ArrayLike) -> Array:
        """Points drawn from `origins`, given points in the unit cube."""
        return self.from_scores(special.ndtri(self._checked(unit_points)))

    def from_scores(self, scores: Array) -> Array:
        """The points that have these normal scores in their `origins`."""
        points = np.zeros_like(scores)
        with np.errstate(all="ignore"):
            for name, origin in self.origins.items():
                row = self.parameters.index(name)
                points[row] = self.program(origin).run(points)[0].quantile(scores[row])
        return points

    def to_scores(self, points: Array) -> Array:
        """The inverse of `from_scores`."""
        with np.errstate(all="ignore"):
            origins = self.program(*(self.origins[name] for name in self.parameters)).run(points)
            return np.array([origin.normal_score(row) for origin, row in zip(origins, points, strict=True)])

    @cached_property
    def log_prior_node(self) -> Node:
        """The sum of the priors, with the Jacobian of those on computed values."""
        return self.graph.total([*(prior.log_pdf for prior in self.priors), self.log_jacobian])

    @cached_property
    def log_like_node(self) -> Node:
        """The sum of the terms."""
        return self.graph.total(term.log_like for term in self.terms)

    @cached_property
    def lookups(self) -> Lookups:
        """The values interpolated at each point of each grid, in the order of evaluation."""
        return self.lookups_under(self.log_prior_node, self.log_like_node, *self.outputs.values())

    @cached_property
    def constraining_lookups(self) -> Lookups:
        """Those that the density depends on. A value that is only recorded may be undefined."""
        return self.lookups_under(self.log_prior_node, self.log_like_node)

    def grid_name(self, grid: Grid) -> str:
        """What this model calls the grid."""
        return next((name for name, known in self.grids.items() if known is grid), grid.name)

    def lookups_under(self, *results: Node) -> Lookups:
        """Those that these nodes depend on."""

        def find() -> Lookups:
            found = defaultdict(list)
            for node in ancestry(results):
                if node.parameters and isinstance(node.operation, Interpolation) and node.operation.slope_along is None:
                    found[node.operation.grid, node.arguments].append(node)
            return dict(found)

        return self.graph.once((Interpolation, results), find)

    @cached_property
    def _densities(self) -> Program:
        return self.program(self.log_prior_node, self.log_like_node)

    @cached_property
    def _posterior(self) -> Program:
        return self.program(self.graph.total([self.log_prior_node, self.log_like_node]))

    def _checked(self, points: ArrayLike) -> Array:
        array = np.asarray(points, float)
        if array.ndim not in (1, 2) or len(array) != len(self.parameters):
            raise InputError(f"points need one row for each of {listing(self.parameters)}, not shape {array.shape}.")
        return array.reshape(len(array), -1)


def finite_or_impossible(log_density: Values) -> Array:
    """Off a grid, in a hole or outside a function's domain, the density is zero."""
    return np.where(log_density < np.inf, log_density, -np.inf)
