"""The posterior in the coordinates that samplers work in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from starlord_like.arrays import Array
from starlord_like.coordinates.blocks import ALL_BOXED_UP_TO, Blocks, blocks_of, is_drawn_by_blocks
from starlord_like.coordinates.chart import (
    OFFSET_WARP,
    Layout,
    chart_of,
    coordinates_of,
    direction_data,
    integrable,
    leaning_on,
    warp_data,
)
from starlord_like.coordinates.nuisances import standard_noise
from starlord_like.coordinates.offset import find_offset, sharp_probes
from starlord_like.coordinates.ruler import ruled_sites
from starlord_like.coordinates.tables import table_products
from starlord_like.coordinates.warp import Warp, pinned_warp, warp_of
from starlord_like.graph.functions import PERIODIC
from starlord_like.graph.fused import FusedProgram
from starlord_like.graph.nodes import Interpolation, Node, ancestry
from starlord_like.graph.objects import ObjectLikelihood
from starlord_like.graph.rows import RowSum
from starlord_like.model.bound import BoundTarget, finite_or_impossible
from starlord_like.model.python_parts import PythonFunction

_HELD_WITHIN = 0.1  # of its value. A distance that is known so well moves a star little more than its nuisances do.


class LatentSpace:
    """Coordinates z without bounds, in which a standard normal covers the prior.

    The model's graph shapes them so that a sampler has less to learn. Terms on one parameter alone, such as a
    parallax, count as part of its prior, and an offset is measured from its best value (see `offset`). Every
    map enters with its exact slope, so the density still integrates to the evidence.
    """

    def __init__(self, target: BoundTarget, *, pin: bool = True, noise: np.random.Generator | None = None) -> None:
        """With a source of `noise`, for a sampler that can take it, some `nuisances` may be integrated out."""
        self._target, self._noise = target, noise
        origins = {name: target.known[origin] for name, origin in target.origins.items() if not origin.parameters}
        warps = {name: warp for name, origin in origins.items() if (warp := warp_of(origin))}
        sharper = {name: own for name, warp in warps.items() if pin and (own := _pinned_warp(target, name, warp))}
        self._layout = Layout(frozenset(warps), frozenset(sharper))
        self._known = target.known.with_more(_tables(warps | sharper))
        if not (integrated := self._integrable(warps | sharper) if noise else frozenset[str]()):
            self._flatten()
        self._layout = self._layout._replace(ruled=self._ruled(), integrated=integrated)

        chart, self._coordinates = chart_of(target, self._layout), coordinates_of(target, self._layout)
        self.size, self.is_noisy = len(self._coordinates), bool(self._layout.integrated)
        blind, residuals = [factor.log for factor in chart.factors if factor.is_blind], chart.residuals
        # A lone residual may be a whole log likelihood in disguise, whose slope says nothing of its curvature.
        self._tables = [factor.rows for factor in chart.factors if factor.rows]
        if len(residuals) == 1 and not chart.scores and not self._tables:
            blind, residuals = [factor.log for factor in chart.factors], []
        self.is_partly_blind, self.is_opaque = bool(blind), chart.is_opaque or any(x.is_blind for x in chart.factors)
        self.operations, self.has_tables = chart.operations, bool(self._tables)
        self._guiding = target.graph.total(blind), *residuals, *chart.scores.values()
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

    def blocks(self) -> Blocks | None:
        return blocks_of(self._target, self._layout, self._known)

    @cached_property
    def _parameters(self) -> FusedProgram:
        return FusedProgram(self._target.graph, self._values, self._inputs, self._known)

    @cached_property
    def _guides(self) -> FusedProgram:
        return FusedProgram(self._target.graph, self._guiding, self._coordinates, self._known)

    def _program(self, results: Sequence[Node]) -> FusedProgram:
        return FusedProgram(self._target.graph, results, self._target.leaves, self._known)

    def _noise_for(self, z: Array, rng: np.random.Generator | None) -> list[Array]:
        return standard_noise(len(self._inputs) - self.size, z.shape[1], rng) if self.is_noisy else []

    def _ruled(self) -> frozenset[str]:
        names = frozenset(ruled_sites(self._target)) - self._layout.pinned
        return frozenset() if names and is_drawn_by_blocks(self._target, self._layout, self._known) else names

    def _integrable(self, warps: dict[str, Warp]) -> frozenset[str]:
        """None where an offset may be at large, since measuring that from its best value matters more."""
        target, layout = self._target, self._layout
        if not (names := integrable(target, layout)) or is_drawn_by_blocks(target, layout, self._known):
            return frozenset()
        others = set(self._offset_candidates(chart_of(target, layout).residuals)) - names
        return names if all(warps[name].is_within(_HELD_WITHIN) for name in others) else frozenset()

    def _flatten(self) -> None:
        """Measure the first parameter that proves to be an offset from its best value."""
        target, plain = self._target, chart_of(self._target, self._layout)
        # An offset is fitted by least squares. Where that would not be exact, bounds are the safer way.
        is_better_boxed = len(target.parameters) <= ALL_BOXED_UP_TO and not all(
            x.is_straight and not x.is_blind for x in plain.factors
        )
        if is_better_boxed or not (names := self._offset_candidates(plain.residuals)):
            return
        rows = [target.parameters.index(name) for name in names]
        sharp = sharp_probes(self._program(plain.residuals), rows, _probes(len(target.parameters)))
        for row, probes in sharp.items():
            # The best value must depend on the other coordinates alone, so priors that lean on the offset are drawn
            # as if it were at its median. Their true density then enters as any other warped prior's does.
            name = target.parameters[row]
            frozen = {other: self._frozen_warp(other, row, plain.values) for other in leaning_on(target, name)}
            if not all(frozen.values()):
                continue
            layout = self._layout._replace(warped=self._layout.warped.union(frozen))
            known = self._known.with_more(_tables({other: warp for other, warp in frozen.items() if warp}))
            residuals = FusedProgram(target.graph, chart_of(target, layout).residuals, target.leaves, known)
            if (offset := find_offset(residuals, row, probes)) and not (
                offset.has_valley and len(target.parameters) <= ALL_BOXED_UP_TO
            ):
                self._layout = layout._replace(offset=name, offset_rows=offset.rows)
                direction = dict(zip(map(direction_data, offset.rows), offset.direction, strict=True))
                self._known = known.with_more({OFFSET_WARP: offset.warp.table, **direction})
                return

    def _offset_candidates(self, residuals: Sequence[Node]) -> list[str]:
        """Parameters that move some residual without moving any lookup; those that move the most come first."""
        target = self._target
        moved = Counter(name for residual in residuals for name in residual.parameters)
        looked_up = frozenset().union(*(nodes[0].parameters for nodes in target.lookups.values()))
        names = sorted(self._layout.warped.intersection(moved) - looked_up) if looked_up else []
        return sorted(names, key=lambda name: (name in target.model.nuisances, -moved[name]))

    def _frozen_warp(self, name: str, row: int, values: Sequence[Node]) -> Warp | None:
        """The warp of a prior as it is at the median, or None if that leaves out what it allows as `row` moves."""
        scores = np.hstack([np.zeros((len(self._target.parameters), 1)), _probes(len(self._target.parameters))])
        scores[row, 1:] = np.linspace(-4, 4, scores.shape[1] - 1)
        points, prior_at = self._program(values)(scores), self._target.program(self._target.origins[name]).run
        with np.errstate(all="ignore"):
            frozen, (moving,) = prior_at(points[:, :1])[0], prior_at(points)
            reach = np.abs([frozen.normal_score(moving.quantile(z)) for z in (-3.0, 3.0)])
        return warp_of.__wrapped__(frozen) if (reach < 6).all() else None


def _tables(warps: dict[str, Warp]) -> dict[str, Array]:
    return {warp_data(name): warp.table for name, warp in warps.items()}


def _pinned_warp(target: BoundTarget, name: str, warp: Warp) -> Warp | None:
    terms = [term for term in target.terms if term.log_like.parameters == {name}]
    own = [term.log_like for term in terms]
    # A narrow second peak could lie between the points that a warp is made from.
    if not own or not all(term.is_single_peaked for term in terms) or any(map(_may_fold, ancestry(own, target.known))):
        return None
    prior = [prior.log_pdf for prior in target.priors if prior.on_parameter and prior.label == name]
    leaf = target.leaves[target.parameters.index(name)]
    program = FusedProgram(target.graph, [target.graph.total(prior), target.graph.total(own)], [leaf], target.known)
    return pinned_warp(warp, lambda x: program(x[None]))


def _may_fold(node: Node) -> bool:
    is_tabulated = isinstance(node.operation, Interpolation | PythonFunction | RowSum | ObjectLikelihood)
    return bool(node.parameters) and (is_tabulated or node.operation in PERIODIC)


@cache
def _probes(size: int) -> Array:
    return np.random.default_rng(0).standard_normal((size, 64))
