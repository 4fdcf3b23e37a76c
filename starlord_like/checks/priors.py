"""The posterior against each prior: data that conflict with it, and data that say nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.coordinates.warp import warp_of
from starlord_like.distributions.base import Distribution
from starlord_like.errors import listing
from starlord_like.graph.nodes import Node
from starlord_like.model.lists import Named
from starlord_like.model.target import Prior
from starlord_like.posterior.records import Flag

FAR_TAIL = 4.5  # sigma
_OPEN_TAIL = 0.2  # towards a bound, the step from 4 to 8 sigma is less than this share of that from 0 to 4
_LEAST_SHRINKING = 0.25  # of a prior's variance. Data that say less are judged by their own residuals.
_LOOSE_WIDTH, _LOOSE_SHIFT = 0.87, 0.3  # in the prior's sigmas: a posterior this wide and this central is the prior


@dataclass(frozen=True)
class PriorFit:
    prior: Prior
    distribution: Distribution
    scores: Array  # of the draws in it
    shift: float  # their mean
    variance: float

    @property
    def is_bell_shaped(self) -> bool:
        listed = self.prior.listed
        family = listed.family if isinstance(listed, Named) else None
        return family is not None and family.shape == "peak" and not {"mean", "mode"}.isdisjoint(family.arguments)

    @property
    def tension(self) -> float:
        """How many sigma the data lie from the prior.

        The posterior lies between the two. For a bell-shaped prior, its width tells how much further the data are.
        """
        return self.shift / max(1 - self.variance, _LEAST_SHRINKING) ** 0.5 if self.is_bell_shaped else self.shift


def prior_fits(priors: Sequence[Prior], computed: Mapping[Node, Values]) -> list[PriorFit]:
    """`computed` has each prior's distribution and value at some draws."""
    laws = [computed[prior.distribution] for prior in priors]
    scores = np.array([_scores(prior, law, computed[prior.value]) for law, prior in zip(laws, priors, strict=True)])
    return list(
        map(PriorFit, priors, laws, scores, scores.mean(axis=-1).tolist(), scores.var(axis=-1).tolist(), strict=True)
    )


def _scores(prior: Prior, law: Distribution, values: Values) -> Values:
    """From the prior's table of quantiles where that reaches, since some take long to work out."""
    if not prior.distribution.parameters and (warp := warp_of(law)):
        scores = np.interp(values, warp.knots, warp.positions, np.nan, np.nan)
        if np.isfinite(scores).all():
            return scores
    return law.normal_score(values)


def conflict_flag(fits: list[PriorFit]) -> Flag | None:
    """A fit that matches the data only far out in a prior's open tail usually has a wrong unit in it."""
    for fit in fits:
        if FAR_TAIL < abs(tension := fit.tension) < np.inf:
            middle, near, far = (np.mean(fit.distribution.quantile(z * np.sign(tension))) for z in (0.0, 4.0, 8.0))
            if abs(far - near) > _OPEN_TAIL * abs(near - middle):
                return Flag(
                    "poor_fit",
                    f"The data put {fit.prior.label} {abs(tension):.1f} sigma out in its prior's tail. Check the "
                    "measurements' units, or widen that prior.",
                )
    return None


def loose_findings(fits: list[PriorFit]) -> list[str]:
    loose = [
        fit.prior.label
        for fit in fits
        if fit.prior.on_parameter and fit.variance > _LOOSE_WIDTH**2 and abs(fit.shift) < _LOOSE_SHIFT
    ]
    return [f"The data barely constrain {listing(loose)}: the result is mostly the prior."] if loose else []
