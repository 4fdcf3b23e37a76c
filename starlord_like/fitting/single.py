"""From one target to its posterior."""

import numpy as np

from starlord_like.checks.verdict import judge
from starlord_like.fitting.sampling import sample_target
from starlord_like.fitting.settings import Settings
from starlord_like.model.bound import BoundTarget
from starlord_like.model.lists import Named
from starlord_like.model.model import Model
from starlord_like.model.target import Term
from starlord_like.model.toml_writer import model_text
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.provenance import grids_used, versions
from starlord_like.posterior.rounding import with_errors
from starlord_like.posterior.summary import undefined_note
from starlord_like.samplers.base import Progress, no_progress


def fit_target(target: BoundTarget, settings: Settings, progress: Progress = no_progress) -> Posterior:
    assert isinstance(target.model, Model)
    grids = grids_used(target)  # first, so that each grid is laid out once, with all that the fit will read
    sample, points = sample_target(target, settings, progress)
    log_prior, log_like, outputs = target.evaluate(points, fused=True)
    quantities = target.quantities(points, outputs)
    with np.errstate(all="ignore"):
        found = judge(target, points, quantities, sample)
    draws = {name: row.take(sample.draws) for name, row in quantities.items()}
    nuisances = {name: draws.pop(name) for name in target.model.nuisances}
    return Posterior(
        draws=draws,
        unlisted={"log_like": log_like.take(sample.draws), "log_prior": log_prior.take(sample.draws), **nuisances},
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
        measurements={term.label: _in_words(term) for term in target.terms},
        priors={prior.label: str(prior.listed) for prior in target.priors},
        model_text=model_text(target.model),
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
