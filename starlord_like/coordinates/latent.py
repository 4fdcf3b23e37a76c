"""The posterior in the coordinates that samplers work in."""

import copy
from functools import cached_property

import numpy as np

from starlord_like.arrays import Array
from starlord_like.coordinates.blocks import Blocks, blocks_of
from starlord_like.coordinates.chart import chart_of, coordinates_of
from starlord_like.coordinates.choosing import choose_layout
from starlord_like.coordinates.noise import standard_noise
from starlord_like.coordinates.ruler import RIPPLE, rippling
from starlord_like.coordinates.tables import table_products
from starlord_like.graph.fused import FusedProgram
from starlord_like.model.bound import BoundTarget, finite_or_impossible


class LatentSpace:
    """Coordinates z without bounds, in which a standard normal covers the prior.

    The model's graph shapes them so that a sampler has less to learn. Terms on one parameter alone, such as a
    parallax, count as part of its prior, and an offset is measured from its best value (see `offset`). Every
    map enters with its exact slope, so the density still integrates to the evidence.
    """

    guides_show_support = False

    def __init__(self, target: BoundTarget, *, pin: bool = True, noise: np.random.Generator | None = None) -> None:
        """With a source of `noise`, for a sampler that can take it, some `nuisances` may be integrated out."""
        self._target, self._noise = target, noise
        self._layout, self._known = choose_layout(target, pin=pin, may_integrate=noise is not None)
        chart, self._coordinates = chart_of(target, self._layout), coordinates_of(target, self._layout)
        self.size, self.is_noisy = len(self._coordinates), bool(self._layout.integrated)
        blind, residuals = [factor.log for factor in chart.factors if factor.is_blind], chart.residuals
        # A lone residual may be a whole log likelihood in disguise, whose slope says nothing of its curvature.
        self._tables = [factor.rows for factor in chart.factors if factor.rows]
        if len(residuals) == 1 and not chart.scores and not self._tables:
            blind, residuals = [factor.log for factor in chart.factors], []
        self.is_partly_blind, self.is_opaque = bool(blind), chart.is_opaque or any(x.is_blind for x in chart.factors)
        self.operations, self.has_tables = chart.operations, bool(self._tables)
        ages = rippling(target, self._layout.ruled)
        self.ripples = np.array([RIPPLE if leaf.parameters <= ages else 0.0 for leaf in self._coordinates])
        self._guiding = target.graph.total(blind), *residuals, *chart.scores.values()
        self._firm_guiding = chart.firm_guides
        inputs = [*self._coordinates, *(leaf for leaf in target.leaves if leaf not in self._coordinates)]
        self._values, self._inputs = chart.values, inputs
        possible = target.graph.call(finite_or_impossible, chart.log_density)
        self._density = FusedProgram(target.graph, [possible, *chart.values], inputs, self._known)

    def log_density(self, z: Array) -> Array:
        return self._density(z, slice(1), self._noise_for(z, None))[0]

    def evaluated(self, z: Array) -> tuple[Array, Array]:
        rows = self._density(z, more=self._noise_for(z, self._noise))
        return rows[0], rows[1:]

    def guides(self, z: Array) -> tuple[Array, Array]:
        rows = self._guides(z)
        return rows[0], rows[1:]

    def table_products(self, stencils: Array) -> Array:
        points = self.to_parameters(stencils.reshape(self.size, -1)).reshape(stencils.shape)
        return table_products(self._tables, self._target.parameters, points)

    def to_parameters(self, z: Array) -> Array:
        return self._parameters(z, more=self._noise_for(z, None))

    def firm(self) -> LatentSpace:
        if not self.is_noisy:
            return self
        other = copy.copy(self)
        other.guides_show_support = True
        other._guides = FusedProgram(self._target.graph, self._firm_guiding, self._coordinates, self._known)
        return other

    def blocks(self) -> Blocks | None:
        return blocks_of(self._target, self._layout, self._known)

    @cached_property
    def _parameters(self) -> FusedProgram:
        return FusedProgram(self._target.graph, self._values, self._inputs, self._known)

    @cached_property
    def _guides(self) -> FusedProgram:
        return FusedProgram(self._target.graph, self._guiding, self._coordinates, self._known)

    def _noise_for(self, z: Array, rng: np.random.Generator | None) -> list[Array]:
        return standard_noise(len(self._inputs) - self.size, z.shape[1], rng) if self.is_noisy else []
