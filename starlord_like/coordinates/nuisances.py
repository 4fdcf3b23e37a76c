"""Integrating out the nuisances that only shift the residuals, as a star's errors of scale do.

Given the other parameters, their posterior is nearly a normal that least squares finds. So each point draws them from
that by itself, and its density is divided by the draw's. On average this is exactly the density of the others alone,
and a sampler has fewer and straighter dimensions to learn.
"""

from collections.abc import Sequence

import numpy as np

from starlord_like.coordinates.factors import factors_of
from starlord_like.graph.lowering import lowered
from starlord_like.graph.nodes import Node, ancestry
from starlord_like.grid.finding import is_bundled
from starlord_like.model.bound import BoundTarget
from starlord_like.model.lists import Named

MOST_INTEGRATED = 6  # since the work for each point grows as the cube
NORMAL, STUDENT = "normal", "student_t"


def integrable(target: BoundTarget, warped: frozenset[str], pinned: frozenset[str]) -> frozenset[str]:
    """The nuisances that only shift residuals, and enter the density in no other way."""
    names = warped.intersection(unit_nuisances(target)) - pinned
    key = integrable, names, pinned, target.parameters, tuple(term.log_like for term in target.terms)
    return target.graph.once(key, lambda: _integrable(target, names, pinned)) if names else names


def _integrable(target: BoundTarget, names: frozenset[str], pinned: frozenset[str]) -> frozenset[str]:
    factors = factors_of(target, pinned)
    residuals = [residual for factor in factors for residual in factor.residuals]
    if len(residuals) < 2 or any(x.is_blind or x.rows for x in factors):
        return frozenset()
    others = [target.log_jacobian, *(x.log for x in factors if not (x.is_measurement and x.is_straight))]
    moving = names.intersection(name for residual in residuals for name in residual.parameters)
    found = _only_shifting(target, moving.difference(*(node.parameters for node in others)), residuals)
    # Either of two heavy tails could take up a miss that they share, which one fit cannot follow.
    taken = set[Node]()
    for name in sorted(found, key=lambda name: (-sum(name in x.parameters for x in residuals), name)):
        if unit_nuisances(target)[name] == STUDENT:
            own = {x for x in residuals if name in x.parameters}
            found, taken = (found - {name}, taken) if own & taken else (found, taken | own)
    return found if len(found) <= min(MOST_INTEGRATED, len(target.parameters) - 1) else frozenset()


def unit_nuisances(target: BoundTarget) -> dict[str, str]:
    """Those whose priors are bells of centre 0 and scale 1, and on which no prior leans; each with its family."""
    leaned_on = frozenset[str]().union(*(origin.parameters for origin in target.origins.values()))
    return {
        prior.label: listed.family.name
        for prior in target.priors
        if prior.on_parameter and prior.label in target.model.nuisances and prior.label not in leaned_on
        if isinstance(listed := prior.listed, Named) and listed.family.name in (NORMAL, STUDENT)
        if not prior.distribution.parameters and listed.arguments[-2:] == (0, 1)
    }


def _only_shifting(target: BoundTarget, names: frozenset[str], residuals: Sequence[Node]) -> frozenset[str]:
    """Those that reach the residuals only through sums and factors, so that a slope describes them."""
    # A star's errors of scale are so small that an exponential is straight over a normal's reach.
    is_stellar = any(is_bundled(grid) for grid, _ in target.constraining_lookups)
    slight = {name for name, family in unit_nuisances(target).items() if family == NORMAL and is_stellar}
    bent = set[str]()
    for node in ancestry(lowered(target.graph, residuals, target.known)):
        moved = [x.parameters & names for x in node.arguments]
        if node.operation is np.exp:
            bent |= moved[0] - slight
        elif node.operation is np.divide:
            bent |= moved[1]
        elif node.operation not in (np.add, np.subtract) and (node.operation is not np.multiply or all(moved)):
            bent.update(*moved)
    return names - bent
