"""Bayes factors between fits of the same data."""

import math
from dataclasses import dataclass

from scipy import special

from starlord_like.errors import InputError
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.records import TermFit


@dataclass(frozen=True)
class Comparison:
    log_bayes_factor: float  # natural log, against the fit with the highest evidence
    error: float
    probability: float  # if all the models were equally likely beforehand


def compare(*posteriors: Posterior) -> list[Comparison]:
    """One comparison per fit, in order. Evidences of different data cannot be compared, so those are refused."""
    if len(posteriors) < 2:
        raise InputError("a comparison needs at least two fits.")
    evidences, errors = [], []
    for number, posterior in enumerate(posteriors, 1):
        if posterior.log_evidence is None:
            raise InputError(f"fit {number} has no evidence, because its sampler is {posterior.sampler}. Use builtin.")
        _check_same_data(posteriors[0], posterior, number)
        evidences.append(posterior.log_evidence)
        errors.append(posterior.log_evidence_err or 0.0)
    best = evidences.index(max(evidences))
    return [
        Comparison(evidence - evidences[best], 0.0 if i == best else math.hypot(errors[i], errors[best]), float(share))
        for i, (evidence, share) in enumerate(zip(evidences, special.softmax(evidences), strict=True))
    ]


def _check_same_data(first: Posterior, other: Posterior, number: int) -> None:
    unmatched = list(other.terms)
    for term in first.terms:
        twin = next((candidate for candidate in unmatched if _datum(candidate) == _datum(term)), None)
        if twin is None:
            raise _different_data(term, 1, number)
        unmatched.remove(twin)
    if unmatched:
        raise _different_data(unmatched[0], number, 1)


def _datum(term: TermFit) -> float | str:
    """Labels and error models belong to the model; the measured value is the datum."""
    return term.description if term.measured is None else term.measured


def _different_data(term: TermFit, has: int, lacks: int) -> InputError:
    return InputError(
        f"the fits are of different data: fit {has} has {term.label} ~ {term.description}, and fit {lacks} does not. "
        "Fit the same measurements with each model."
    )
