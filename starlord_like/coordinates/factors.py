"""The parts of a log density, and what each can tell a search."""

from collections.abc import Sequence
from typing import NamedTuple

from starlord_like.distributions.base import search_residual
from starlord_like.graph.nodes import Node
from starlord_like.model.bound import BoundTarget
from starlord_like.model.lists import FromPython, Named
from starlord_like.model.target import Guide

_STRAIGHT = {"normal", "split_normal", "upper_limit", "lower_limit", "uniform"}


class Factor(NamedTuple):
    """A part of the log density that the coordinates have not absorbed."""

    log: Node
    residuals: Sequence[Node] = ()  # if making them small leads to its only peak
    is_blind: bool = False  # whether it may have peaks that no residual leads to
    is_measurement: bool = False  # whether it is close to -Σ residual² / 2
    is_straight: bool = True  # whether the residuals grow in step with the misses, as a normal's do
    rows: Guide | None = None  # in place of the residuals of a long table


def factors_of(target: BoundTarget, pinned: frozenset[str] = frozenset()) -> list[Factor]:
    """As nodes of the parameters themselves."""
    call, factors = target.graph.call, []
    for term in target.terms:
        moved_by = term.log_like.parameters
        if not moved_by or (len(moved_by) == 1 and moved_by <= pinned):
            continue
        residuals = term.residuals if term.is_single_peaked else ()
        if term.distribution and residuals:
            residuals = (call(search_residual, term.distribution, *term.values),)
        is_limit = isinstance(term.listed, Named) and not term.listed.family.is_density
        is_measurement = bool(residuals) and not is_limit and not isinstance(term.listed, FromPython)
        is_straight, rows = _is_straight(term.listed), term.guide
        factors.append(Factor(term.log_like, residuals, not term.is_single_peaked, is_measurement, is_straight, rows))
    for prior in target.priors:
        if not prior.on_parameter:
            is_peak = isinstance(prior.listed, Named) and prior.listed.family.shape == "peak"
            residuals = (call(search_residual, prior.distribution, prior.value),) if is_peak else ()
            factors.append(Factor(prior.log_pdf, residuals, False, is_peak, not is_peak or _is_straight(prior.listed)))
    return [*factors, Factor(target.log_jacobian)] if target.log_jacobian.parameters else factors


def _is_straight(listed: object) -> bool:
    return not isinstance(listed, Named) or listed.family.name in _STRAIGHT
