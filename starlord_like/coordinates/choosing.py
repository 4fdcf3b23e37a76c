"""Which of the maps a fit's coordinates get. That depends on the object's data."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from starlord_like.arrays import Array
from starlord_like.coordinates.blocks import ALL_BOXED_UP_TO, is_drawn_by_blocks
from starlord_like.coordinates.chart import (
    OFFSET_WARP,
    Layout,
    chart_of,
    direction_data,
    leaning_on,
    warp_data,
)
from starlord_like.coordinates.nuisances import integrable
from starlord_like.coordinates.offset import find_offset, sharp_probes
from starlord_like.coordinates.ruler import ruled_sites
from starlord_like.coordinates.warp import Warp, pinned_warp, warp_of
from starlord_like.graph.functions import PERIODIC
from starlord_like.graph.fused import FusedProgram
from starlord_like.graph.known import Known
from starlord_like.graph.nodes import Interpolation, Node, ancestry
from starlord_like.graph.objects import ObjectLikelihood
from starlord_like.graph.rows import RowSum
from starlord_like.model.bound import BoundTarget
from starlord_like.model.python_parts import PythonFunction

_HELD_WITHIN = 0.1  # of its value. A distance that is known so well moves a star little more than its nuisances do.


def choose_layout(target: BoundTarget, *, pin: bool, may_integrate: bool) -> tuple[Layout, Known]:
    """The layout, and the target's known values with the tables that it needs."""
    origins = {name: target.known[origin] for name, origin in target.origins.items() if not origin.parameters}
    warps = {name: warp for name, origin in origins.items() if (warp := warp_of(origin))}
    sharper = {name: own for name, warp in warps.items() if pin and (own := _pinned_warp(target, name, warp))}
    layout, warps = Layout(frozenset(warps), frozenset(sharper)), warps | sharper
    known = target.known.with_more(_tables(warps))
    integrated = _integrated(target, layout, known, warps) if may_integrate else frozenset[str]()
    if not integrated:
        layout, known = _with_offset(target, layout, known)
    ruled = frozenset(ruled_sites(target)) - layout.pinned
    if ruled and not is_drawn_by_blocks(target, layout, known):
        layout = layout._replace(ruled=ruled)
    return layout._replace(integrated=integrated), known


def _integrated(target: BoundTarget, layout: Layout, known: Known, warps: dict[str, Warp]) -> frozenset[str]:
    """None where an offset may be at large, since measuring that from its best value matters more."""
    names = integrable(target, layout.warped, layout.pinned)
    if not names or is_drawn_by_blocks(target, layout, known):
        return frozenset()
    candidates = _offset_candidates(target, layout)
    nuisances = [name for name in candidates if name in target.model.nuisances]
    are_held = all(warps[name].is_within(_HELD_WITHIN) for name in candidates if name not in nuisances)
    return names if are_held and names.issuperset(nuisances[:1]) else frozenset()


def _with_offset(target: BoundTarget, layout: Layout, known: Known) -> tuple[Layout, Known]:
    """With the first parameter that proves to be an offset measured from its best value."""
    plain, is_small = chart_of(target, layout), len(target.parameters) <= ALL_BOXED_UP_TO
    # An offset is fitted by least squares. Where that would not be exact, bounds are the safer way.
    is_better_boxed = is_small and not all(x.is_straight and not x.is_blind for x in plain.factors)
    if is_better_boxed or not (names := _offset_candidates(target, layout)):
        return layout, known
    rows, residuals = [target.parameters.index(name) for name in names], _program(target, plain.residuals, known)
    for row, probes in sharp_probes(residuals, rows, _probes(len(target.parameters))).items():
        # The best value must depend on the other coordinates alone, so priors that lean on the offset are drawn
        # as if it were at its median. Their true density then enters as any other warped prior's does.
        name = target.parameters[row]
        frozen = {
            x: _frozen_warp(target, x, row, _program(target, plain.values, known)) for x in leaning_on(target, name)
        }
        if not all(frozen.values()):
            continue
        tried = layout._replace(warped=layout.warped.union(frozen))
        more = known.with_more(_tables({other: warp for other, warp in frozen.items() if warp}))
        offset = find_offset(_program(target, chart_of(target, tried).residuals, more), row, probes)
        if offset and not (offset.has_valley and is_small):
            direction = dict(zip(map(direction_data, offset.rows), offset.direction, strict=True))
            more = more.with_more({OFFSET_WARP: offset.warp.table, **direction})
            return tried._replace(offset=name, offset_rows=offset.rows), more
    return layout, known


def _offset_candidates(target: BoundTarget, layout: Layout) -> list[str]:
    """Parameters that move some residual without moving any lookup; those that move the most come first."""
    moved = Counter(name for residual in chart_of(target, layout).residuals for name in residual.parameters)
    looked_up = frozenset().union(*(nodes[0].parameters for nodes in target.lookups.values()))
    names = sorted(layout.warped.intersection(moved) - looked_up) if looked_up else []
    return sorted(names, key=lambda name: (name in target.model.nuisances, -moved[name]))


def _frozen_warp(target: BoundTarget, name: str, row: int, to_parameters: FusedProgram) -> Warp | None:
    """The warp of a prior as it is at the median, or None if that leaves out what it allows as `row` moves."""
    size = len(target.parameters)
    scores = np.hstack([np.zeros((size, 1)), _probes(size)])
    scores[row, 1:] = np.linspace(-4, 4, scores.shape[1] - 1)
    points, prior_at = to_parameters(scores), target.program(target.origins[name]).run
    with np.errstate(all="ignore"):
        frozen, (moving,) = prior_at(points[:, :1])[0], prior_at(points)
        reach = np.abs([frozen.normal_score(moving.quantile(z)) for z in (-3.0, 3.0)])
    return warp_of.__wrapped__(frozen) if (reach < 6).all() else None


def _program(target: BoundTarget, results: Sequence[Node], known: Known) -> FusedProgram:
    return FusedProgram(target.graph, results, target.leaves, known)


def _tables(warps: dict[str, Warp]) -> dict[str, Array]:
    return {warp_data(name): warp.table for name, warp in warps.items()}


def _pinned_warp(target: BoundTarget, name: str, warp: Warp) -> Warp | None:
    terms = [term for term in target.terms if term.log_like.parameters == {name}]
    own = [term.log_like for term in terms]
    # A narrow second peak could lie between the points that a warp is made from.
    if not own or not all(term.is_single_peaked for term in terms) or any(map(_may_fold, ancestry(own, target.known))):
        return None
    # Left as a residual, a measured [Fe/H] or age lets all stars share one atlas.
    if all(term.measured is not None for term in terms) and name in _inputs_of_isochrones(target):
        return None
    prior = [prior.log_pdf for prior in target.priors if prior.on_parameter and prior.label == name]
    leaf = target.leaves[target.parameters.index(name)]
    program = FusedProgram(target.graph, [target.graph.total(prior), target.graph.total(own)], [leaf], target.known)
    return pinned_warp(warp, lambda x: program(x[None]))


def _inputs_of_isochrones(target: BoundTarget) -> set[str]:
    return {name for _, others in ruled_sites(target).values() for node in others for name in node.parameters}


def _may_fold(node: Node) -> bool:
    is_tabulated = isinstance(node.operation, Interpolation | PythonFunction | RowSum | ObjectLikelihood)
    return bool(node.parameters) and (is_tabulated or node.operation in PERIODIC)


@cache
def _probes(size: int) -> Array:
    return np.random.default_rng(0).standard_normal((size, 64))
