"""One normal from the values of the log density, by least squares. It takes far fewer points than weights do."""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.builtin.proposal import Proposal
from starlord_like.samplers.weights import tempered

POINTS_PER_COEFFICIENT = 4  # effective ones
_MOST_GROWTH, _MOST_MOVE = 2.0, 3.0  # against the points' own width, past which the quadratic is not to be trusted


def regressed(points: Array, log_density: Array) -> Proposal | None:
    """None if the points are too few."""
    size, (i, j) = len(points), np.triu_indices(len(points))
    if 2 * (least := POINTS_PER_COEFFICIENT * (len(i) + size + 1)) > len(log_density):
        return None
    weights = tempered(log_density, np.ones(len(log_density)), least)
    mean = points @ weights
    values, axes = np.linalg.eigh(np.atleast_2d(np.cov(points, aweights=weights)))
    factor = axes * np.sqrt(np.maximum(values, 1e-24))
    x = np.linalg.solve(factor, points - mean[:, None])
    terms = np.vstack([x, x[i] * x[j], np.ones(len(weights))])
    fitted = np.linalg.lstsq(terms * weights @ terms.T, terms @ (weights * (log_density - log_density.max())))[0]
    bend = np.zeros((size, size))
    bend[i, j] = -fitted[size:-1]
    stiffness, axes = np.linalg.eigh(bend + bend.T)
    stiffness = np.maximum(stiffness, _MOST_GROWTH**-2)
    move = np.clip(fitted[:size] @ axes / stiffness, -_MOST_MOVE, _MOST_MOVE)
    axes = factor @ axes
    return Proposal.of(np.ones(1), (mean + axes @ move)[None], (axes / stiffness @ axes.T)[None])
