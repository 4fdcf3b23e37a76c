"""From one target to its posterior."""

from dataclasses import replace

import numpy as np

from starlord_like.arrays import Array
from starlord_like.checks.verdict import Between, judge, judge_nodes
from starlord_like.fitting.interpolation import Smooth, coarse_flag, smooth_fit, suspected_shifts
from starlord_like.fitting.sampling import sample_target
from starlord_like.fitting.settings import Settings
from starlord_like.model.bound import BoundTarget
from starlord_like.model.lists import Named
from starlord_like.model.model import Model
from starlord_like.model.target import Term
from starlord_like.model.toml_writer import model_text
from starlord_like.posterior.contents import SMOOTH
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.provenance import grids_used, read_outputs, stored_tables, versions
from starlord_like.posterior.records import GridUsed
from starlord_like.posterior.rounding import with_errors
from starlord_like.posterior.summary import undefined_note
from starlord_like.samplers.base import Progress, Sample, no_progress
from starlord_like.stages import next_stage


def fit_target(target: BoundTarget, settings: Settings, progress: Progress = no_progress) -> Posterior:
    # First, so that each grid is laid out once, with all that the fit will read.
    if settings.is_brief:
        read_outputs(target)
        grids = []
    else:
        grids = grids_used(target)
    if target.model.interpolation == "smooth":
        return _smooth_posterior(target, smooth_fit(target, settings, progress), settings, grids)
    next_stage()
    sample, points = sample_target(target, settings, progress)
    next_stage()
    posterior = posterior_of(target, target, sample, points, settings, grids)
    next_stage()
    # No curve mends a bad node.
    if target.model.interpolation == "linear" or any(flag.code == "coarse_grid" for flag in posterior.flags):
        return posterior
    if not (suspects := suspected_shifts(target, points, sample, posterior.draws)):
        return posterior
    smooth = smooth_fit(target, settings, progress)
    if (flag := coarse_flag(posterior.draws, smooth, suspects)) is None:
        return posterior
    posterior = _smooth_posterior(target, smooth, settings, grids)
    return replace(posterior, flags=[*posterior.flags, flag])


def _smooth_posterior(target: BoundTarget, smooth: Smooth, settings: Settings, grids: list[GridUsed]) -> Posterior:
    moved, sample = smooth.moved, smooth.sample
    sample = replace(sample, diagnostics={**sample.diagnostics, SMOOTH: 1})
    return posterior_of(target, moved.target, sample, moved.points, settings, grids, Between(*moved[:3]))


def posterior_of(
    target: BoundTarget,
    evaluated: BoundTarget,
    sample: Sample,
    points: Array,
    settings: Settings,
    grids: list[GridUsed],
    between: Between | None = None,
) -> Posterior:
    """The `points` are those of `evaluated`, which with smooth lookups has further parameters after the target's."""
    assert isinstance(target.model, Model)
    if settings.is_brief:
        unlisted, outputs = {}, evaluated.outputs_at(points)
    else:
        log_prior, log_like, outputs = evaluated.evaluate(points, fused=True)
        unlisted = {"log_like": log_like.take(sample.draws), "log_prior": log_prior.take(sample.draws)}
    quantities = target.quantities(points := points[: len(target.parameters)], outputs)
    with np.errstate(all="ignore"):
        if settings.is_judged:
            found = judge(target, points, quantities, sample, between)
        else:
            found = judge_nodes(target, points, sample)
    draws = {name: row.take(sample.draws) for name, row in quantities.items()}
    unlisted |= {name: draws.pop(name) for name in target.model.nuisances if name in draws}
    return Posterior(
        draws=draws,
        unlisted=unlisted,
        parameters=target.parameters,
        units=target.units,
        sampler=settings.sampler,
        seed=settings.seed,
        least_ess=settings.ess,
        options=settings.options,
        ess=sample.ess,
        log_evidence=sample.log_evidence,
        log_evidence_err=sample.log_evidence_err,
        diagnostics=sample.diagnostics,
        flags=found.flags,
        findings=[
            *found.findings,
            *(line for name in outputs if name in draws for line in undefined_note(name, draws[name])),
        ],
        notes=[*target.notes, *settings.notes],
        terms=found.terms,
        p_value=found.p_value,
        peaks=found.peaks,
        tables=[*found.tables, *stored_tables(target)],
        measurements={} if settings.is_brief else {term.label: _in_words(term) for term in target.terms},
        priors={} if settings.is_brief else {prior.label: str(prior.listed) for prior in target.priors},
        model_text="" if settings.is_brief else model_text(target.model),
        grids=grids,
        versions=versions(settings.sampler),
        _model=target.model,
    )


def _in_words(term: Term) -> str:
    if isinstance(term.listed, Named) and term.listed.family.name in ("normal", "split_normal"):
        numbers = [argument for argument in term.listed.written if isinstance(argument, float)]
        if len(numbers) == len(term.listed.arguments):
            return with_errors(*numbers)
    return str(term.listed)
