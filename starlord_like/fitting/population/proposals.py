"""Where to draw each row's own parameters from, so that the same draws serve all likely values of the shared ones.

A parameter that its row measures well is held in place while the population moves. One that the population fixes more
tightly is held at its score in the prior, and moves with it. Either may follow the shared parameters in a line.
"""

from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.distributions.base import LOG_ROOT_TWO_PI
from starlord_like.fitting.population.mixtures import Mixtures, fitted_mixtures
from starlord_like.fitting.population.objects import Objects
from starlord_like.fitting.population.particles import particles
from starlord_like.model.bound import finite_or_impossible

_LEAST_GAIN = 0.01  # in the log of its room, for which a parameter is held at its score
_LEAST_EXPLAINED, _LEAST_FOLLOWING = 0.35, 0.03  # of its variance by the shared parameters, and in this share of rows


class Cloud(NamedTuple):
    """A normal in the shared parameters' scores, which covers their posterior."""

    mean: Array
    factor: Array


class Proposals(NamedTuple):
    """Each has one entry for a row."""

    is_score: Array  # by own parameter
    slopes: Array  # by own and shared parameter
    centres: Array  # of the shared parameters, from which the slopes count
    weights: Array
    means: Array
    factors: Array
    log_evidence: Array  # of the row by itself, with the cloud as the shared parameters' prior

    @property
    def mixtures(self) -> Mixtures:
        return Mixtures(self.weights, self.means, self.factors)

    def taken(self, rows: Array) -> Proposals:
        return Proposals(*(field[rows] for field in self))


def trained(objects: Objects, rows: Array, cloud: Cloud, seed: list[int]) -> Proposals:
    size, names = len(objects.own), [*objects.own, *objects.shared]
    nodes = [objects.log_like, *(objects.leaves[name] for name in names), *map(objects.log_origin, objects.own)]
    log_like, *values, _ = objects.mapped(nodes, dict.fromkeys(names, True))
    of_scores, columns = objects.program([log_like]), objects.columns(rows)

    def inputs(which: Array, points: Array) -> Array:
        scores = points.reshape(-1, len(names)).T
        shared = cloud.mean[:, None] + cloud.factor @ scores[size:]
        return np.vstack([scores[:size], shared, np.repeat(columns[:, which], points.shape[1], axis=1)])

    def log_likes(which: Array, points: Array) -> Array:
        return finite_or_impossible(of_scores(inputs(which, points))[0]).reshape(points.shape[:2])

    points, log_evidence = particles(log_likes, len(rows), len(names), np.random.default_rng(seed))
    found = np.nan_to_num(objects.program(values)(inputs(np.arange(len(rows)), points)), posinf=0, neginf=0)
    own, shared, log_priors = np.split(found.T.reshape(*points.shape[:2], -1), [size, len(names)], axis=2)
    scores, centres = points[..., :size], shared.mean(axis=1)
    moves = shared - centres[:, None]

    # Each is held in the way that leaves it less room, measured in scores.
    log_stretch = (log_priors + 0.5 * np.square(scores) + LOG_ROOT_TWO_PI).mean(axis=1)
    in_place, as_score = (np.log((x - moves @ _slopes(moves, x)).std(axis=1) + 1e-300) for x in (own, scores))
    is_score = (as_score < in_place + log_stretch - _LEAST_GAIN) & objects.has_smooth_quantiles
    held = np.where(is_score[:, None], scores, own)

    slopes = _slopes(moves, held)
    explained = (moves @ slopes).var(axis=1) / (held.var(axis=1) + 1e-300)
    # With no slopes, all that the shared parameters do not enter is worked out only once.
    slopes *= np.mean(explained > _LEAST_EXPLAINED, axis=0) > _LEAST_FOLLOWING
    mixtures = fitted_mixtures(held - moves @ slopes)
    return Proposals(is_score, slopes.transpose(0, 2, 1), centres, *mixtures, log_evidence)


def _slopes(moves: Array, values: Array) -> Array:
    """By least squares for each row, shaped (row, shared parameter, own parameter)."""
    units = moves.std(axis=1)[..., None] + 1e-300
    scaled = moves.transpose(0, 2, 1) / units
    products = scaled @ scaled.transpose(0, 2, 1) + 1e-6 * np.eye(moves.shape[2])
    return np.linalg.solve(products, scaled @ (values - values.mean(axis=1, keepdims=True))) / units
