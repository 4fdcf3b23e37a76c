"""The posterior as nodes whose parameters are latent coordinates. It is built once for all objects of one layout."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Values
from starlord_like.coordinates.conditional import Nuisance, conditional
from starlord_like.coordinates.factors import Factor, factors_of
from starlord_like.coordinates.nuisances import STUDENT, unit_nuisances
from starlord_like.coordinates.ruler import ALONG, GIVEN, ruled_sites
from starlord_like.distributions.base import LOG_ROOT_TWO_PI, Distribution, quantile, search_residual
from starlord_like.graph.nodes import Data, Graph, Interpolation, Node, ancestry
from starlord_like.graph.objects import OPERATIONS, ObjectLikelihood
from starlord_like.graph.piecewise import piece_log_slope, piece_value
from starlord_like.graph.rows import RowSum
from starlord_like.model.bound import BoundTarget
from starlord_like.model.python_parts import PythonFunction


class Layout(NamedTuple):
    """What the data decide about the coordinates. The warps and the offset's direction are data themselves."""

    warped: frozenset[str]  # the other parameters follow their priors' quantile functions
    pinned: frozenset[str]  # whose warps hold their own terms too
    offset: str = ""
    offset_rows: tuple[int, ...] = ()  # the residuals that it shifts
    ruled: frozenset[str] = frozenset()  # whose coordinates follow a `ruler`
    integrated: frozenset[str] = frozenset()  # `nuisances`, whose coordinates are standard normal noise

    @property
    def plain(self) -> Layout:
        return self._replace(ruled=frozenset(), integrated=frozenset())


class Chart(NamedTuple):
    values: list[Node]  # of the parameters
    logs: list[Node]  # which add up to the log density
    log_density: Node
    factors: list[Factor]
    scores: Mapping[str, Node]  # of parameters in their priors, where that is not their coordinate
    is_opaque: bool  # whether it has Python code, or a periodic function inside a sum over rows
    operations: int
    firm_guides: Sequence[Node] = ()  # as if all that is integrated out had normal priors

    @property
    def residuals(self) -> list[Node]:
        return [residual for factor in self.factors for residual in factor.residuals]


def warp_data(name: str) -> str:
    return f"warp of {name}"


def direction_data(row: int) -> str:
    return f"direction {row}"


OFFSET_WARP = "offset warp"


def chart_of(target: BoundTarget, layout: Layout) -> Chart:
    key = Chart, layout, target.parameters, tuple(term.log_like for term in target.terms)
    return target.graph.once(key, lambda: _chart(target, layout))


def coordinates_of(target: BoundTarget, layout: Layout) -> list[Node]:
    """The leaves that a sampler moves."""
    return [leaf for leaf in target.leaves if not leaf.parameters & layout.integrated]


def leaning_on(target: BoundTarget, name: str) -> list[str]:
    """The parameters whose priors depend on this one."""
    return [other for other, origin in target.origins.items() if name in origin.parameters]


def _chart(target: BoundTarget, layout: Layout) -> Chart:
    graph, factors = target.graph, factors_of(target, layout.pinned)
    z = dict(zip(target.parameters, target.leaves, strict=True))
    residuals = [residual for factor in factors for residual in factor.residuals]
    scores, slopes = {}, []
    if name := layout.offset:
        middle, _ = _mapped(target, layout, z | {name: graph.fixed(0.0)})
        at_median = graph.substitute([residuals[row] for row in layout.offset_rows], middle)
        weights = (graph.leaf(Data(direction_data(row))) for row in layout.offset_rows)
        miss = graph.total(graph.call(np.multiply, *pair) for pair in zip(weights, at_median, strict=True))
        scores[name], slope = _warped(graph, OFFSET_WARP, graph.call(np.subtract, z[name], miss))
        slopes.append(slope)
    values, more = _mapped(target, layout, z | scores)
    for other in leaning_on(target, layout.offset):
        (scores[other],) = graph.substitute([graph.call(search_residual, target.origins[other], z[other])], values)

    priors = [prior.log_pdf for prior in target.priors if not prior.on_parameter or prior.label in layout.warped]
    logs = [*priors, target.log_jacobian, *(term.log_like for term in target.terms)]
    old = [*logs, *(node for factor in factors for node in (factor.log, *factor.residuals))]
    new = dict(zip(old, graph.substitute(old, values), strict=True))
    nodes = [node for node in ancestry([graph.total(logs)]) if node.parameters]
    sums = [node.operation.program for node in nodes if isinstance(node.operation, RowSum)]
    has_objects = any(isinstance(node.operation, ObjectLikelihood) for node in nodes)
    parts = [*map(new.__getitem__, logs), *slopes, *more]
    chart = Chart(
        values=[values[leaf] for leaf in target.leaves],
        logs=parts,
        log_density=_summed(graph, parts),
        factors=[x._replace(log=new[x.log], residuals=[new[node] for node in x.residuals]) for x in factors],
        scores=scores,
        is_opaque=any(isinstance(x.operation, PythonFunction) for x in nodes) or any(x.is_periodic for x in sums),
        operations=len(nodes) + sum(x.operations for x in sums) + OPERATIONS * has_objects,
    )
    return _integrated(target, chart, sorted(layout.integrated), residuals) if layout.integrated else chart


def _integrated(target: BoundTarget, chart: Chart, names: Sequence[str], residuals: Sequence[Node]) -> Chart:
    """From a chart in which these nuisances are their own coordinates. The residuals are the parameters' own."""
    graph, nuisances, logs = target.graph, [], []
    # The first estimate of each allows for those before it.
    names = sorted(names, key=lambda name: -sum(name in residual.parameters for residual in residuals))
    for name in names:
        leaf = target.leaves[target.parameters.index(name)]
        if unit_nuisances(target)[name] == STUDENT:
            noise, log_slope = _warped(graph, warp_data(name), leaf)
            nuisances.append(Nuisance(leaf, noise, graph.call(attrgetter("dof"), target.origins[name])))
            logs.append(log_slope)
        else:
            nuisances.append(Nuisance(leaf, leaf, None))
        logs.append(graph.call(_less_standard_normal, leaf))
    point, normals = dict(zip(target.leaves, chart.values, strict=True)), [x._replace(dof=None) for x in nuisances]
    fit, firm = (conditional(target, residuals, x).at(graph, point) for x in (nuisances, normals))
    drawn = {x.leaf: value for x, value in zip(nuisances, fit.drawn, strict=True)}
    logs += [fit.log_width, *graph.substitute(chart.logs, drawn)]
    left = iter(fit.residuals)
    # Zero times these is no number wherever a grid or a prior ends.
    ending = graph.total([*(x.log for x in chart.factors if not x.is_measurement), *firm.best])
    return chart._replace(
        values=graph.substitute(chart.values, drawn),
        logs=logs,
        log_density=_summed(graph, logs),
        factors=[x._replace(residuals=[next(left) for _ in x.residuals]) for x in chart.factors],
        scores={
            x: graph.call(search_residual, target.origins[x], best) for x, best in zip(names, fit.best, strict=True)
        },
        firm_guides=[graph.call(np.multiply, 0.0, ending), *firm.residuals, *firm.best],
    )


def _summed(graph: Graph, logs: Sequence[Node]) -> Node:
    """With the terms of fewest parameters first, few values have to wait for the lookups."""
    return graph.total(sorted(logs, key=lambda log: len(log.parameters)))


def _mapped(target: BoundTarget, layout: Layout, scores: Mapping[str, Node]) -> tuple[dict[Node, Node], list[Node]]:
    """Each parameter as a function of the scores, and the log factors that the change of variables adds."""
    graph, leaves = target.graph, dict(zip(target.parameters, target.leaves, strict=True))
    with_priors = {prior.label for prior in target.priors if prior.on_parameter}
    values: dict[Node, Node] = {}
    factors = []
    for name, origin in target.origins.items():
        if name in layout.ruled:
            continue
        if name in layout.integrated:
            value = scores[name]
        elif name in layout.warped:
            value, log_slope = _warped(graph, warp_data(name), scores[name])
            factors.append(log_slope)
        else:
            (distribution,) = graph.substitute([origin], values)
            value = graph.call(quantile, distribution, scores[name])
            factors.append(graph.call(_standard_normal, scores[name], value))
            if name not in with_priors:
                factors.append(graph.call(_less_log_pdf, distribution, value))
        values[leaves[name]] = value
    for name in sorted(layout.ruled):
        ruler, others = ruled_sites(target)[name]
        given = *graph.substitute(others, values), scores[name]
        values[leaves[name]] = value = graph.call(Interpolation(ruler.to_point, ALONG), *given)
        factors.append(graph.call(np.log, graph.call(Interpolation(ruler.to_point, ALONG, GIVEN), *given)))
        factors.append(graph.call(_log_is_allowed, target.origins[name], value))
    return values, factors


def _warped(graph: Graph, data: str, z: Node) -> tuple[Node, Node]:
    table = graph.leaf(Data(data))
    return graph.call(piece_value, table, z), graph.call(piece_log_slope, table, z)


def _log_is_allowed(distribution: Distribution, x: Values) -> Values:
    return np.where(distribution.log_pdf(x) > -np.inf, 0.0, -np.inf)


def _less_log_pdf(distribution: Distribution, x: Values) -> Values:
    return -distribution.log_pdf(x)


def _less_standard_normal(z: Values) -> Values:
    return 0.5 * np.square(z) + LOG_ROOT_TWO_PI


def _standard_normal(z: Values, value: Values) -> Values:
    """What a prior becomes under its own quantile function. Invalid arguments leave a NaN value, and so NaN."""
    return 0 * value - 0.5 * np.square(z) - LOG_ROOT_TWO_PI
