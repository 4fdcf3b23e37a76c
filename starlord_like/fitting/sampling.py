"""Running a sampler on a target, or on its prior alone."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from starlord_like.arrays import Array
from starlord_like.coordinates.latent import LatentSpace
from starlord_like.errors import FitError
from starlord_like.fitting.settings import SAMPLERS, Settings
from starlord_like.graph.nodes import Interpolation, ancestry
from starlord_like.model.bound import BoundTarget
from starlord_like.model.coverage import coverage
from starlord_like.model.model import Model
from starlord_like.model.python_parts import JointNormal
from starlord_like.model.target import Term
from starlord_like.samplers.base import DEFAULT_ESS, NoSupportError, Progress, Sample, TooNoisyError, no_progress
from starlord_like.threads import one_blas_thread

_PRIOR_DRAWS = 20_000

# Once glibc has freed a block this large, it keeps twice as much for reuse (see M_MMAP_THRESHOLD in `man mallopt`).
# Otherwise it hands a fit's arrays back to the system, and every fit pays for fresh pages.
np.empty(16 << 20, np.uint8)


def sample_target(target: BoundTarget, settings: Settings, progress: Progress = no_progress) -> tuple[Sample, Array]:
    """The sample, and its points as values of the parameters."""
    rng = np.random.Generator(np.random.SFC64(settings.seed))
    constrained = _without_free_parameters(target)
    with one_blas_thread():
        # A sharp term can pin its parameter to values off the grid. Then the search starts from the bare prior.
        for pin in (True, False):
            with suppress(NoSupportError):
                sample = _sampled(constrained, settings, progress, rng, pin=pin)
                return sample, _with_the_rest(sample.values, constrained, target, rng)
    raise coverage(target).fault or FitError(
        "the posterior fills too little of the prior to be found. Narrow the priors."
    )


def _sampled(
    target: BoundTarget, settings: Settings, progress: Progress, rng: np.random.Generator, *, pin: bool
) -> Sample:
    sampler = SAMPLERS[settings.sampler]
    run = partial(sampler.load(), rng=rng, ess=settings.ess, progress=progress, **settings.options)
    try:
        return run(LatentSpace(target, pin=pin, noise=rng if sampler.takes_noise else None))
    except TooNoisyError:
        return run(LatentSpace(target, pin=pin))


def _without_free_parameters(target: BoundTarget) -> BoundTarget:
    """A nuisance that only outputs depend on follows its prior. It need not burden the sampler."""
    others = [target.log_like_node, target.log_jacobian, *target.origins.values()]
    others += [prior.log_pdf for prior in target.priors if not prior.on_parameter]
    free = {name for name in target.model.nuisances if name in target.origins and not target.origins[name].parameters}
    free = free.difference(*(node.parameters for node in others))
    if not free or len(free) == len(target.parameters):
        return target
    return replace(
        target,
        parameters=tuple(name for name in target.parameters if name not in free),
        priors=tuple(prior for prior in target.priors if not (prior.on_parameter and prior.label in free)),
        origins={name: origin for name, origin in target.origins.items() if name not in free},
    )


def _with_the_rest(points: Array, constrained: BoundTarget, target: BoundTarget, rng: np.random.Generator) -> Array:
    if constrained is target:
        return points
    rows = dict(zip(constrained.parameters, points, strict=True))
    for name in (name for name in target.parameters if name not in constrained.parameters):
        rows[name] = target.known[target.origins[name]].quantile(rng.standard_normal(points.shape[1]))
    return np.array([rows[name] for name in target.parameters])


def is_measurement(term: Term) -> bool:
    """Whether it has a measured value and an error. Other terms, such as limits, count as part of the prior."""
    return term.measured is not None or isinstance(term.listed, JointNormal) or bool(term.rows and term.rows.column)


def prior_points(target: BoundTarget, count: int, seed: int) -> Array:
    """At least `count` points drawn without the measurements, where the model has a prediction for each."""

    def anywhere_defined(term: Term) -> Term:
        values = term.values or [x for x in ancestry([term.log_like]) if isinstance(x.operation, Interpolation)]
        zero = target.graph.total(target.graph.call(np.multiply, 0.0, value) for value in values)
        return Term(term.key, term.listed, zero, is_single_peaked=True)

    bare = replace(target, terms=tuple(anywhere_defined(x) if is_measurement(x) else x for x in target.terms))
    sample, points = sample_target(bare, Settings("builtin", seed, max(DEFAULT_ESS, 2 * count)))
    return points[:, sample.draws.reshape(-1)]


def prior_draws(model: Model) -> dict[str, Array]:
    """Draws of every quantity without the measurements, as `calibrate` draws its truths."""
    target = model.compile()
    # A Python likelihood is data too, but nothing says where it is defined.
    target = replace(target, terms=tuple(term for term in target.terms if term.values or term.rows))
    return target.quantities(prior_points(target, _PRIOR_DRAWS, seed=0))
