"""One posterior from the fits of several model sets, weighted by their evidence."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.rounding import rounded
from starlord_like.samplers.builtin.weights import copies
from starlord_like.stars.states import STATES

_LEAST_HEARD = 0.05  # a set with less weight does not pass on its flags
_SHOWN = ("mass", "age", "radius", "teff")


def averaged(fits: Mapping[str, Posterior], count: int, seed: int) -> Posterior:
    """All sets share one prior, which is not renormalised where a set has no models.

    Of the `count` sets, those with no fit have no evidence.
    """
    evidences = np.array([fit.log_evidence for fit in fits.values()], float)
    weights = dict(zip(fits, special.softmax(evidences).tolist(), strict=True))
    best = fits[max(weights, key=weights.__getitem__)]
    # Each set numbers its evolutionary points in its own way.
    names = [name for name in best if not name.startswith("eep") and all(name in fit for fit in fits.values())]

    rng = np.random.default_rng(seed)
    total = min(len(fit["log_like"]) / max(weights[name], 1e-9) for name, fit in fits.items())
    counts = dict(zip(fits, copies(total * np.array(list(weights.values())), rng).tolist(), strict=True))
    parts = {name: rng.permutation(len(fit["log_like"]))[: counts[name]] for name, fit in fits.items()}
    order = rng.permutation(sum(map(len, parts.values())))

    def pooled(quantity: str) -> np.ndarray:
        return np.concatenate([fit[quantity][parts[name]] for name, fit in fits.items()])[order][None]

    # A part of a set's draws has the variance of the whole, plus that of choosing the part.
    variance = sum(
        weights[name] ** 2 * (1 / (fit.ess or 1) + 1 / len(parts[name]) - 1 / len(fit["log_like"]))
        for name, fit in fits.items()
        if len(parts[name])
    )
    summaries = {name: fit.summary() for name, fit in fits.items()}
    # The sets' evolutionary points differ, and so do their peaks along them. Only the leading set's are passed on.
    heard = [
        (name, flag)
        for name, fit in fits.items()
        for flag in fit.flags
        if fit is best or flag.code == "unconverged" or (weights[name] >= _LEAST_HEARD and flag.code != "multimodal")
    ]
    details = {
        "model_sets": {
            name: {
                "weight": weights[name],
                "log_evidence": fit.log_evidence,
                "flags": [flag.code for flag in fit.flags],
            }
            | {"quantities": {key: summaries[name][key] for key in names}}
            for name, fit in fits.items()
        },
        "state": {
            state: sum(weights[name] * fit.details["state"][state] for name, fit in fits.items())
            for state in STATES
            if all(fit.details["state"] for fit in fits.values())
        },
    }
    return replace(
        best,
        draws={name: pooled(name) for name in names},
        densities={name: pooled(name) for name in best.densities},
        parameters=[name for name in best.parameters if name in names],
        ess=1 / variance,
        log_evidence=float(special.logsumexp(evidences) - math.log(count)),
        log_evidence_err=math.hypot(*(weights[name] * (fit.log_evidence_err or 0) for name, fit in fits.items())),
        flags=[replace(flag, message=f"With {name}: {flag.message}") for name, flag in heard],
        findings=[
            *(_in_words(name, weights[name], summaries[name], fit) for name, fit in fits.items()),
            *best.findings,
        ],
        details=best.details | details,
        model_text="",
        grids=list({grid.name: grid for fit in fits.values() for grid in fit.grids}.values()),
        _model=None,
    )


def _in_words(name: str, weight: float, summary: dict[str, dict[str, float]], fit: Posterior) -> str:
    results = []
    for quantity in (key for stem in _SHOWN for key in (stem, f"{stem}_1") if key in summary):
        numbers = rounded(summary[quantity]["p50"], (summary[quantity]["p84"] - summary[quantity]["p16"]) / 2)
        results.append(f"{quantity} {' ± '.join([numbers.value, *numbers.errors])}{numbers.suffix}")
    flags = f" ({', '.join(flag.code for flag in fit.flags)})" if fit.flags else ""
    return f"{name}, weight {weight:.0%}: {', '.join(results)}{flags}."
