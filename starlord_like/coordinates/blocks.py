"""What can be known of the posterior in a whole block of its coordinates, without visiting each point.

The coordinates that feed a grid are *boxed*: a block spans a range of each. Interval arithmetic bounds all that
depends on them alone. The other coordinates are *free*, and see the boxed ones only through a few *rough* values, such
as a star's temperature and luminosity. Given those, the residuals are smooth functions, which least squares can fit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.coordinates.chart import Chart, Layout, chart_of, coordinates_of, leaning_on
from starlord_like.coordinates.ruler import ALONG, ruled_sites
from starlord_like.distributions.base import normal_score
from starlord_like.graph.bounds import Span, bounds
from starlord_like.graph.functions import PERIODIC
from starlord_like.graph.fused import FusedProgram
from starlord_like.graph.known import Known
from starlord_like.graph.lowering import lowered
from starlord_like.graph.nodes import Graph, Interpolation, Node, Parameter, ancestry
from starlord_like.grid.finding import is_bundled
from starlord_like.model.bound import BoundTarget

ALL_BOXED_UP_TO = 4  # coordinates
MOST_BOXED, MOST_ROUGH = 5, 24
MOST_BOUNDED, MOST_FITTED = 500, 100  # terms, without and with free coordinates. Many more leave no budget for blocks.
_ON_THE_GRID = {np.isnan: 0.0, np.isfinite: 1.0}


class _Parts(NamedTuple):
    boxed: list[int]
    free: list[int]
    ends: list[Node]  # of a block: lower, then upper
    at_point: list[Node]  # the log of the factors that are bounded, then the rough values
    in_block: list[Node]  # the lower bounds of those, then the upper
    residuals: list[Node]
    is_whole: bool
    is_bundled: bool
    is_narrowed: bool
    operations: int


class _Maps(NamedTuple):
    """Bounds are tighter without a ruler or a fit of nuisances in between, so blocks keep the plain coordinates."""

    to_density: list[Node]
    from_density: list[Node]
    coordinates: list[Node]  # the density's


class Blocks:
    """See `Blocked` in `samplers.base`."""

    def __init__(self, graph: Graph, leaves: Sequence[Node], parts: _Parts, maps: _Maps, known: Known) -> None:
        self.boxed, self.free, self.operations = parts.boxed, parts.free, parts.operations
        self.spanned = [maps.coordinates.index(leaves[row]) for row in parts.boxed]
        self.is_whole, self.is_bundled, self.is_narrowed = parts.is_whole, parts.is_bundled, parts.is_narrowed
        self.at_point = FusedProgram(graph, parts.at_point, [leaves[row] for row in parts.boxed], known)
        self._in_block = FusedProgram(graph, parts.in_block, parts.ends, known)
        self.identity = self._in_block.identity
        self.to_density = FusedProgram(graph, maps.to_density, leaves, known)
        self.from_density = FusedProgram(graph, maps.from_density, maps.coordinates, known)
        smooth_inputs = [*(leaves[row] for row in parts.free), *map(graph.leaf, _rough_leaves(len(parts.at_point) - 1))]
        self.residuals = FusedProgram(graph, parts.residuals, smooth_inputs, known)

    def in_block(self, ends: Array) -> Array:
        return self._in_block(ends).reshape(2, -1, ends.shape[1])


def blocks_of(target: BoundTarget, layout: Layout, known: Known) -> Blocks | None:
    """None if the model has no structure to go by."""
    if not (parts := _parts_of(target, layout.plain, known)):
        return None
    maps = target.graph.once((_Maps, chart_of(target, layout).log_density, layout), lambda: _maps(target, layout))
    return Blocks(target.graph, target.leaves, parts, maps, known)


def is_drawn_by_blocks(target: BoundTarget, layout: Layout, known: Known) -> bool:
    """Whether points may be drawn from the blocks themselves, which takes the plain coordinates."""
    parts = _parts_of(target, layout, known)
    return parts is not None and not (parts.free and parts.is_bundled)


def _maps(target: BoundTarget, layout: Layout) -> _Maps:
    graph, sites, coordinates = target.graph, ruled_sites(target), coordinates_of(target, layout)
    plain = dict(zip(target.leaves, chart_of(target, layout.plain).values, strict=True))
    forth = {leaf: leaf for leaf in coordinates}
    back = dict.fromkeys(target.leaves, graph.fixed(0.0)) | forth
    for name in sorted(layout.ruled):
        (ruler, others), row = sites[name], target.parameters.index(name)
        leaf, value = target.leaves[row], chart_of(target, layout).values[row]
        forth[leaf] = graph.call(Interpolation(ruler.to_score, ALONG), *graph.substitute([*others, leaf], plain))
        back[leaf] = graph.call(normal_score, target.origins[name], value)
    return _Maps([*forth.values()], [*back.values()], coordinates)


def _parts_of(target: BoundTarget, layout: Layout, known: Known) -> _Parts | None:
    chart = chart_of(target, layout)
    key = _Parts, chart.log_density, layout
    return target.graph.once(key, lambda: _parts(target, layout, chart, known) or ()) or None


def _parts(target: BoundTarget, layout: Layout, chart: Chart, known: Known) -> _Parts | None:
    graph, leaves = target.graph, dict(zip(target.parameters, target.leaves, strict=True))
    boxed = _boxed(target, layout)
    free = [name for name in leaves if name not in boxed]
    terms = max(len(chart.factors), len(chart.residuals))
    if not boxed or terms > (MOST_FITTED if free else MOST_BOUNDED) or any(x.rows for x in chart.factors):
        return None
    logs = lowered(graph, [factor.log for factor in chart.factors], known)
    ends = {leaves[x]: Span(*(graph.leaf(Parameter(f"{end} {x}")) for end in Span._fields)) for x in boxed}

    def rough_in(nodes: Sequence[Node]) -> list[Node]:
        smooth = [node for node in ancestry(nodes) if not node.parameters <= set(boxed)]
        used = [*(argument for node in smooth for argument in node.arguments), *nodes]
        return list(dict.fromkeys(_bare(node) for node in used if node.parameters and node.parameters <= set(boxed)))

    bounded, residuals, is_whole = [], [], True
    for factor, log, span in zip(chart.factors, logs, bounds(graph, logs, ends), strict=True):
        own = _on_the_grid(graph, lowered(graph, factor.residuals, known))
        is_fitted = bool(own and free) and (factor.is_measurement or not span)
        if is_fitted and all(bounds(graph, rough_in(own), ends)):
            residuals += own
            is_whole &= factor.is_straight
        elif span:
            bounded.append(log)
        else:
            is_whole = False
    if free:
        residuals += _on_the_grid(graph, lowered(graph, [chart.scores.get(x, leaves[x]) for x in free], known))
    rough = rough_in(residuals)
    spans = [span for span in bounds(graph, [graph.total(bounded), *rough], ends) if span]
    if not (bounded or rough) or len(rough) > MOST_ROUGH or len(spans) <= len(rough):
        return None
    # With nothing free there is nothing to fit, and the residuals only show along which axis to halve a block.
    shown = (
        rough if free else [node for node in lowered(graph, chart.residuals, known) if bounds(graph, [node], ends)[0]]
    )
    stand_ins = dict(zip(rough, map(graph.leaf, _rough_leaves(len(rough))), strict=True))
    in_blocks = [grid for (grid, _), nodes in target.constraining_lookups.items() if nodes[0].parameters <= set(boxed)]
    return _Parts(
        boxed=[target.parameters.index(name) for name in boxed],
        free=[target.parameters.index(name) for name in free],
        ends=[end for side in zip(*ends.values(), strict=True) for end in side],
        at_point=[graph.total(bounded), *shown],
        in_block=[end for side in zip(*spans, strict=True) for end in side],
        residuals=graph.substitute(residuals, stand_ins),
        is_whole=is_whole,
        is_bundled=bool(in_blocks) and all(map(is_bundled, in_blocks)),
        is_narrowed=not layout.pinned.isdisjoint(boxed),
        operations=chart.operations,
    )


def _boxed(target: BoundTarget, layout: Layout) -> list[str]:
    """All coordinates if they are few. Else those that feed the first grids or, with none, a periodic function."""
    able = layout.warped.difference([layout.offset, *leaning_on(target, layout.offset)])
    if len(target.parameters) <= ALL_BOXED_UP_TO and able:
        return sorted(able)
    first, after_lookup = set[str](), set[Node]()
    for node in ancestry([target.log_like_node, target.log_jacobian]):
        if after_lookup.intersection(node.arguments):
            after_lookup.add(node)
        elif isinstance(node.operation, Interpolation) and node.parameters:
            after_lookup.add(node)
            first |= node.parameters
    if not after_lookup:
        first = set[str]().union(*(x.parameters for x in ancestry([target.log_like_node]) if x.operation in PERIODIC))
    return sorted(first) if first <= able and len(first) <= MOST_BOXED else []


def _bare(node: Node) -> Node:
    """Without the shifts and scales that data add, so that all objects have the same rough values."""
    while node.operation in (np.add, np.subtract, np.multiply, np.divide):
        first, second = node.arguments
        if second.parameters and (first.parameters or node.operation is np.divide):
            break
        node = first if first.parameters else second
    return node


def _on_the_grid(graph: Graph, nodes: Sequence[Node]) -> list[Node]:
    """The nodes where no value is a hole. A test for one has nothing between its ends that could be fitted."""
    tests = {x: graph.fixed(_ON_THE_GRID[x.operation]) for x in ancestry(nodes) if x.operation in _ON_THE_GRID}
    return graph.substitute(nodes, tests)


def _rough_leaves(count: int) -> list[Parameter]:
    return [Parameter(f"rough {i}") for i in range(count)]
