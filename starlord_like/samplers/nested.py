"""The dynesty back end. It shares the other samplers' coordinates but not their search, so it checks that."""

import warnings
from typing import Any

import numpy as np
from scipy import special

from starlord_like.arrays import Array
from starlord_like.errors import FitError, InputError, StarlordLikeError, missing_extra
from starlord_like.samplers.base import Density, NoSupportError, Progress, Sample, no_progress
from starlord_like.samplers.weights import effective_size, equal_copies, normalised

# dynesty's own settings that a model file may pass on. None of them names a file or takes code.
INIT_SETTINGS = {"nlive", "bound", "sample", "update_interval", "first_update", "walks", "facc", "slices"}
INIT_SETTINGS |= {"enlarge", "bootstrap", "ncdim"}
RUN_SETTINGS = {"nlive_init", "maxiter_init", "maxcall_init", "dlogz_init", "logl_max_init", "nlive_batch"}
RUN_SETTINGS |= {"maxiter_batch", "maxcall_batch", "maxiter", "maxcall", "maxbatch", "n_effective", "use_stop"}
RUN_SETTINGS |= {"wt_kwargs", "stop_kwargs", "save_bounds"}

LIVE_POINTS = 500
_ESS_MARGIN = 1.5  # for what resampling to equal weights loses
_PROBES = 1_000_000  # dynesty would search for ever where nothing is allowed, so this many points are tried first


def sample(
    density: Density, rng: np.random.Generator, ess: int, progress: Progress = no_progress, **settings: Any
) -> Sample:
    try:
        import dynesty
    except ImportError as error:
        raise missing_extra("The dynesty sampler", "dynesty") from error
    blocks = (density.log_density(rng.standard_normal((density.size, 4096))) for _ in range(_PROBES // 4096))
    if not any(np.isfinite(block).any() for block in blocks):
        raise NoSupportError

    def log_like(z: Array) -> float:
        """The density over the logistic one that dynesty draws from, whose far tails the unit cube resolves."""
        log_drawn = np.sum(special.log_expit(z) + special.log_expit(-z))
        return float(density.log_density(z[:, None])[0] - log_drawn)

    init = {"nlive": LIVE_POINTS} | {key: value for key, value in settings.items() if key in INIT_SETTINGS}
    run = {"n_effective": int(_ESS_MARGIN * ess)} | {
        key: value for key, value in settings.items() if key in RUN_SETTINGS
    }
    try:
        with warnings.catch_warnings(action="ignore"):
            sampler = dynesty.DynamicNestedSampler(log_like, special.logit, density.size, rstate=rng, **init)
            sampler.run_nested(print_func=lambda _result, done, *_, **__: progress(done, 0), **run)
    except (TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, StarlordLikeError):
            raise
        if not settings or isinstance(error, RuntimeError):
            raise FitError(f"dynesty failed: {error}. Try the builtin sampler.") from error
        raise InputError(f"dynesty refused its settings {settings}: {error}") from error

    results = sampler.results
    counts = equal_copies(normalised(results.logwt), rng)
    size = effective_size(counts / counts.sum())
    return Sample(
        points=results.samples.T,
        values=density.to_parameters(results.samples.T),
        draws=rng.permutation(np.repeat(np.arange(len(counts)), counts))[None],
        ess=size,
        log_evidence=float(results.logz[-1]),
        log_evidence_err=float(results.logzerr[-1]),
        diagnostics={"calls": int(np.sum(results.ncall))},
        problems=(f"it reached {size:,.0f} effective draws of the {ess:,} asked for",) if size < ess else (),
    )
