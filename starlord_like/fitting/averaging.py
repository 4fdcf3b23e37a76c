"""One posterior from the fits of several models, weighted by their evidence."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from starlord_like.posterior.contents import DENSITIES
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.records import Alternative
from starlord_like.posterior.rounding import rounded
from starlord_like.samplers.weights import copies

_LEAST_WEIGHT = 0.05  # a model with less does not pass on its flags,
_LEAST_HEARD = {"unconverged": 1e-3, "multimodal": math.inf}  # but an unconverged one may have more than it seems
_MOST_QUOTED = 4


def averaged(
    fits: Mapping[str, Posterior],
    failures: Mapping[str, Exception],
    shared: Collection[str],
    headline: Sequence[str],
    seed: int,
) -> Posterior:
    """The models are equally likely beforehand, and one that gave no fit has no evidence."""
    evidences = np.array([fit.log_evidence for fit in fits.values()], float)
    weights = dict(zip(fits, special.softmax(evidences).tolist(), strict=True))
    best = fits[max(weights, key=weights.__getitem__)]
    names = [name for name in best if name in shared]

    rng = np.random.default_rng(seed)
    sizes = {name: len(fit[fit.quantities[0]]) for name, fit in fits.items()}
    total = min(sizes[name] / max(weights[name], 1e-9) for name in fits)
    counts = dict(zip(fits, copies(total * np.array(list(weights.values())), rng).tolist(), strict=True))
    parts = {name: rng.permutation(sizes[name])[: counts[name]] for name in fits}
    order = rng.permutation(sum(map(len, parts.values())))

    def pooled(quantity: str) -> np.ndarray:
        return np.concatenate([fit[quantity][parts[name]] for name, fit in fits.items()])[order][None]

    # A part of a model's draws has the variance of the whole, plus that of choosing the part.
    variance = sum(
        weights[name] ** 2 * (1 / (fit.ess or 1) + 1 / len(parts[name]) - 1 / sizes[name])
        for name, fit in fits.items()
        if len(parts[name])
    )
    alternatives = {}
    for (name, fit), evidence in zip(fits.items(), evidences.tolist(), strict=True):
        summary = {key: values for key, values in fit.summary().items() if key in shared}
        alternatives[name] = Alternative(weights[name], evidence, [flag.code for flag in fit.flags], summary)
    # The models' parameters differ, and so do their peaks along them. Only the leading one's are passed on.
    flags = [
        replace(flag, message=f"With {name}: {flag.message}")
        for name, fit in fits.items()
        for flag in fit.flags
        if fit is best or weights[name] >= _LEAST_HEARD.get(flag.code, _LEAST_WEIGHT)
    ]
    states = {name: fit.state or {} for name, fit in fits.items()}
    common = [key for key in best.state or () if all(key in state for state in states.values())]
    quoted = ([name for name in headline if name in shared] or names)[:_MOST_QUOTED]
    return replace(
        best,
        draws={name: pooled(name) for name in names},
        unlisted={name: pooled(name) for name in best.unlisted if name in (*DENSITIES, *shared)},
        parameters=[name for name in best.parameters if name in shared],
        ess=1 / variance,
        log_evidence=float(special.logsumexp(evidences) - math.log(len(fits) + len(failures))),
        log_evidence_err=math.hypot(*(weights[name] * (fit.log_evidence_err or 0) for name, fit in fits.items())),
        diagnostics=min((fit.diagnostics for fit in fits.values()), key=_sureness),
        flags=flags,
        findings=[*(_in_words(name, fit, quoted) for name, fit in alternatives.items()), *best.findings],
        notes=[*best.notes, *(f"{name} is left out: {error}" for name, error in failures.items())],
        state=best.state and {key: sum(weights[name] * states[name][key] for name in fits) for key in common},
        alternatives=alternatives,
        tables=[
            *(table for table in best.tables if table.role != "data"),
            *(table for fit in fits.values() for table in fit.tables if table.role == "data"),
        ],
        model_text="",
        grids=list({(grid.name, grid.path): grid for fit in fits.values() for grid in fit.grids}.values()),
        _model=None,
    )


def _sureness(diagnostics: Mapping[str, float]) -> tuple[bool, float]:
    """An average is no surer of its search than the least sure of its fits."""
    return "blocks" in diagnostics, diagnostics.get("proved", 0)


def _in_words(name: str, fit: Alternative, quoted: Sequence[str]) -> str:
    results = []
    for quantity in quoted:
        summary = fit.quantities[quantity]
        numbers = rounded(summary["p50"], (summary["p84"] - summary["p16"]) / 2)
        results.append(f"{quantity} {' ± '.join([numbers.value, *numbers.errors])}{numbers.suffix}")
    flags = f" ({', '.join(fit.flags)})" if fit.flags else ""
    return f"{name}, weight {fit.weight:.0%}: {', '.join(results)}{flags}."
