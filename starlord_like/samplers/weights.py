"""Arithmetic on importance weights."""

import numpy as np

from starlord_like.arrays import Array, Values

_COPIES_PER_EFFECTIVE = 2  # so that resampling loses only about a tenth of the information
_LEAST_COPIES = 100
_COOLING = 0.75  # the factor on the power at each step of tempering
_TEMPERED_DEPTH = 10  # weights further than this below the largest, in log, add nothing to the effective size
_ORPHAN_SHARE = 0.01  # a point is uncovered if less of its density than this is kept
_MOST_ORPHANED = 1e-3  # of the weight, by dropping one component


def normalised(log_weights: Array, multiples: Values = 1.0) -> Array:
    # In single precision, NumPy vectorises exp on all processors.
    weights = np.multiply(np.exp(log_weights - log_weights.max(), dtype=np.float32), multiples, dtype=float)
    return weights / weights.sum()


def log_add(a: Array, b: Array) -> Array:
    """`np.logaddexp`, from functions that NumPy vectorises."""
    return np.maximum(a, b) + np.log1p(np.exp(np.fmin(-np.abs(a - b), 0)))


def effective_size(weights: Array, multiples: Values = 1.0) -> float:
    """Kish's effective sample size of normalised weights, each shared among `multiples` equal points."""
    return float(1 / (weights @ (weights / multiples)))


def size_for_means(values: Array, weights: Array) -> Array:
    """For each row, the variance of the values over that of their weighted mean. NaN if they do not vary."""
    squares = values - (values @ weights)[:, None]
    squares *= squares
    return (squares @ weights) / (squares @ np.square(weights))


def tempered(log_weights: Array, multiples: Array, least_size: float) -> Array:
    """Normalised weights, raised to about the highest power up to 1 that leaves this effective size."""
    power = 1.0
    while effective_size(weights := normalised(power * log_weights, multiples), multiples) < least_size:
        # The jump is for weights so uneven that small steps would take long to reach them.
        depth = log_weights.max() - np.partition(log_weights, -1 - int(least_size))[-1 - int(least_size)]
        power = min(_COOLING * power, _TEMPERED_DEPTH / (depth + 1e-9))
    return weights


def copies(expected: Array, rng: np.random.Generator) -> Array:
    """Systematic resampling: whole numbers that differ from `expected` by less than 1, and equal it on average."""
    totals = (np.cumsum(expected) + rng.random()).astype(np.intp)
    totals[1:] -= totals[:-1]
    return totals


def equal_copies(weights: Array, rng: np.random.Generator) -> Array:
    """How often to repeat each point, so that all the copies weigh the same."""
    return copies(weights * max(_COPIES_PER_EFFECTIVE * effective_size(weights), _LEAST_COPIES), rng)


def pick(log_weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` different indices, drawn in proportion to the weights."""
    if count >= len(log_weights):
        return np.arange(len(log_weights))
    return np.argpartition(np.log(rng.standard_exponential(len(log_weights))) - log_weights, count)[:count]


def guardians(shares: Array, kept: Array, weights: Array) -> Array:
    """The components that must stay beside those `kept`, or part of the weight would be left uncovered.

    `shares` has each component's share of the density at each weighted point.
    """
    orphans = np.flatnonzero(shares[kept].sum(axis=0) < _ORPHAN_SHARE)
    orphaned = np.bincount(shares[:, orphans].argmax(axis=0), weights[orphans], len(shares))
    return np.flatnonzero(orphaned > _MOST_ORPHANED * weights.sum())
