"""The checks that every fit gets. docs/statistics.md says what each flag means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from starlord_like.arrays import Array, Values
from starlord_like.checks.bad_nodes import bad_node_flag
from starlord_like.checks.edges import edge_flag
from starlord_like.checks.peaks import describe_peaks, find_peaks
from starlord_like.checks.priors import conflict_flag, loose_findings, prior_fits
from starlord_like.checks.rows import RowFit, fit_of_rows
from starlord_like.errors import listing
from starlord_like.graph.nodes import Node
from starlord_like.model.bound import BoundTarget
from starlord_like.model.target import Term
from starlord_like.posterior.records import Flag, Peak, RowTable, TermFit
from starlord_like.samplers.base import Sample

POOR_FIT_LEVEL = 0.003
LEEWAY = 2.0  # times the usual error of interpolation, which is off in all terms at once and has long tails
_CHECKED_DRAWS, _PEAK_DRAWS = 256, 4096
_ONE_SIGMA = np.array([[1.0], [-1.0]])


@dataclass(frozen=True)
class Verdict:
    flags: Sequence[Flag] = ()
    findings: Sequence[str] = ()
    terms: Sequence[TermFit] = ()
    p_value: float | None = None
    peaks: Sequence[Peak] | None = None
    tables: Sequence[RowTable] = ()


class Between(NamedTuple):
    """For a fit with smooth lookups: their target, and its points without and with errors of interpolation."""

    target: BoundTarget
    exact: Array
    off: Array


def judge(
    linear: BoundTarget, points: Array, quantities: dict[str, Array], sample: Sample, between: Between | None = None
) -> Verdict:
    many, chosen = _some(sample)
    target, count, final = between.target if between else linear, len(chosen), points.take(chosen, axis=1)
    few, off = (between.exact[:, chosen], between.off[:, chosen]) if between else (final, None)

    single = [term for term in target.terms if not term.rows]
    values = [value for term in single for value in term.values if len(term.values) == 1]
    residuals = [residual for term in single for residual in term.residuals]
    numbers = [*values, *residuals, *(prior.value for prior in target.priors)]
    laws = [term.distribution for term in target.terms if term.distribution]
    laws += [prior.distribution for prior in target.priors]
    table = target.fused(*numbers)(few)
    computed = dict(zip((*numbers, *laws), (*table, *target.program(*laws).run(few)), strict=True))
    rows = table[: len(values) + len(residuals)]
    if off is not None and residuals:
        changes = np.nan_to_num(target.fused(*residuals)(off) - rows[len(values) :])
        rows[len(values) :] /= np.sqrt(1 + LEEWAY**2 * np.mean(np.square(changes), axis=1, keepdims=True))
    spans = np.sort(rows, axis=1)[:, (np.array([0.16, 0.5, 0.84]) * count).astype(int)].tolist()
    span_of = dict(zip((*values, *residuals), spans, strict=True))
    tables = {term.label: fit_of_rows(target, term, few, off, LEEWAY) for term in target.terms if term.rows}
    terms = [
        _table_fit(term, tables[term.label]) if term.rows else _term_fit(term, span_of, computed)
        for term in target.terms
    ]

    priors = prior_fits(target.priors, computed)
    # A nuisance with a bell-shaped prior stands for an error of the model, and misses as a measurement does.
    errors = [fit for fit in priors if fit.prior.label in target.model.nuisances and fit.is_bell_shaped]
    listed = [fit for fit in priors if fit.prior.label not in target.model.nuisances]
    p_value = predictive_p_value(np.vstack([rows[len(values) :], *(fit.scores for fit in errors)]))
    p_value = min([p_value, *(predictive_p_value(fit.residuals) for fit in tables.values())])
    misses = {term.label: term.residual for term in terms if term.label not in tables}
    misses |= {x.prior.label: float(np.sort(x.scores)[count // 2]) for x in errors}
    misses |= dict(fit.worst for fit in tables.values() if fit.worst)
    shown = {name: row for name, row in quantities.items() if name not in target.model.nuisances}
    parameters = {name: shown[name].take(many) for name in linear.parameters if name in shown}
    split = find_peaks(parameters, sample.ess) if parameters else None
    peak_flag, peaks = describe_peaks(split, {name: x.take(many) for name, x in shown.items()}) if split else (None, [])
    flags = [
        _unconverged_flag(sample),
        _poor_fit_flag(misses) if p_value < POOR_FIT_LEVEL else conflict_flag(priors),
        *(fit.flag for fit in tables.values()),
        edge_flag(linear, final),
        bad_node_flag(linear, final) or peak_flag,  # peaks that a bad node makes are not to be quoted
    ]
    findings = [*(fit.finding for fit in tables.values()), *loose_findings(listed)]
    return Verdict(
        [flag for flag in flags if flag], findings, terms, p_value, peaks, [x.table for x in tables.values()]
    )


def judge_nodes(linear: BoundTarget, points: Array, sample: Sample) -> Verdict:
    """Of all the checks, only the one that decides how a fit goes on."""
    flag = bad_node_flag(linear, points.take(_some(sample)[1], axis=1))
    return Verdict([flag] if flag else [])


def _some(sample: Sample) -> tuple[Array, Array]:
    """The draws in which peaks are looked for, and the fewer that the other checks need."""
    order = sample.draws.reshape(-1)
    many = order[:: max(len(order) // _PEAK_DRAWS, 1)]
    return many, many[:: max(len(many) // _CHECKED_DRAWS, 1)]


def predictive_p_value(residuals: Array) -> float:
    """The chance that data drawn from the fit would miss it by more, in total or in their worst term.

    `residuals` has one row per term and one column per draw.
    """
    if not len(residuals):
        return 1.0
    squares = np.fmax(np.square(residuals[:, ::2]), 0)  # for NaN
    in_total = special.chdtrc(len(squares), squares.sum(axis=0))
    in_worst = -np.expm1(len(squares) * np.log1p(-special.erfc(np.sqrt(squares.max(axis=0) / 2))))
    return float(min(in_total.mean(), in_worst.mean()))


def _table_fit(term: Term, fit: RowFit) -> TermFit:
    return TermFit(term.label, str(term.listed), residual=fit.worst and fit.worst[1])


def _term_fit(term: Term, span_of: dict[Node, list[float]], computed: dict[Node, Values]) -> TermFit:
    residual = max((span_of[node][1] for node in term.residuals), key=abs, default=None)
    if len(term.values) != 1:
        return TermFit(term.label, str(term.listed), residual=residual)
    low, median, high = span_of[term.values[0]]
    error = None
    if term.distribution and term.measured is not None:
        distribution = computed[term.distribution]
        widths = np.subtract(*distribution.quantile(_ONE_SIGMA))
        error = float(widths.sum()) / (2 * len(widths))
    return TermFit(term.label, str(term.listed), term.measured, error, median, (high - low) / 2, residual)


def _unconverged_flag(sample: Sample) -> Flag | None:
    if not sample.problems:
        return None
    return Flag(
        "unconverged",
        f"The sampler stopped before it was sure: {'; '.join(sample.problems)}. Do not quote this fit. Let it run "
        "longer with a higher ess, or check it with another sampler.",
    )


def _poor_fit_flag(misses: dict[str, float | None]) -> Flag:
    ranked = sorted(((miss, label) for label, miss in misses.items() if miss), key=lambda pair: -abs(pair[0]))
    worst = [
        f"{label} ({residual:+.1f} sigma)"
        for residual, label in ranked[:4]
        if abs(residual) >= min(2, abs(ranked[0][0]))
    ]
    return Flag(
        "poor_fit",
        f"The model cannot match the data, so the errors mean little. The worst terms are {listing(worst)}. Check "
        "these values, their units and errors, and that the grid and priors cover this object.",
    )
