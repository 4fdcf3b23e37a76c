"""Posteriors with exact answers, which every sampler must get right."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import integrate, special, stats

import starlord_like as sl


@dataclass
class Problem:
    model: sl.Model
    log_evidence: float
    # Functions of the draws that are true with a known probability.
    events: list[tuple[Callable, float]]


def box(size, half_width):
    model = sl.Model()
    for i, width in enumerate(np.broadcast_to(half_width, size)):
        model.prior(f"x{i:02}", "uniform", -width, width)
    return model, [f"p.x{i:02}" for i in range(size)]


def below(name, distribution):
    return [(lambda d, p=p: d[name] < distribution.ppf(p), p) for p in (0.16, 0.5, 0.84)]


def correlated_gaussian(scales=(1e-6, 1e-2, 1.0, 1e6), black_box=False):
    scales = np.array(scales)
    size = len(scales)
    correlation = 0.9 ** np.abs(np.subtract.outer(range(size), range(size)))
    model, names = box(size, 100 * scales)
    if black_box:
        unit = stats.multivariate_normal(np.full(size, 3.0), correlation)
        model.likelihood(lambda *x: np.atleast_1d(unit.logpdf(np.transpose(x) / scales)) - np.log(scales).sum(), *names)
    else:
        model.observe_jointly(names, 3 * scales, correlation * np.outer(scales, scales))
    events = [event for i, s in enumerate(scales) for event in below(f"x{i:02}", stats.norm(3 * s, s))]
    difference = stats.norm(0, np.sqrt(0.2)).ppf(0.84)
    events.append((lambda d: d["x00"] / scales[0] - d["x01"] / scales[1] < difference, 0.84))
    return Problem(model, -np.log(200 * scales).sum(), events)


def banana():
    model, _ = box(2, [8, 70])
    model.observe("p.x00", 0, 1).observe("p.x01 - p.x00**2", 0, 0.1)
    events = [*below("x00", stats.norm()), (lambda d: d["x01"] - d["x00"] ** 2 < 0.1, special.ndtr(1))]
    return Problem(model, -np.log(16 * 140), events)


def ring():
    model, _ = box(2, 5)
    model.observe("hypot(p.x00, p.x01)", 3, 0.03)
    angle = [(lambda d, a=a: np.arctan2(d["x01"], d["x00"]) < a, 0.5 + a / (2 * np.pi)) for a in (-2, 0, 1, 2.5)]
    return Problem(model, np.log(2 * np.pi * 3 / 100), angle)


def plateau():
    model, _ = box(2, 5)
    model.observe("hypot(p.x00 - 1, p.x01)", "uniform", 0, 0.5)
    events = [(lambda d: d["x00"] < 1, 0.5), (lambda d: np.hypot(d["x00"] - 1, d["x01"]) < 0.4, 0.64)]
    return Problem(model, np.log(np.pi * 0.25 / 100 / 0.5), events)


def edge():
    grid = sl.Grid({"x": [0, 1], "y": [0, 1]}, {"X": [[0, 0], [1, 1]], "Y": [[0, 1], [0, 1]]})
    model = sl.Model(grid).prior("x", "uniform", 0, 2).prior("y", "uniform", 0, 1)
    model.observe("X", 1.02, 0.01).observe("Y", 0.5, 0.05)
    return Problem(model, np.log(special.ndtr(-2) / 2), below("x", stats.truncnorm(-102, -2, 1.02, 0.01)))


def hole():
    nodes = np.linspace(0, 1, 21)
    x, y = np.meshgrid(nodes, nodes, indexing="ij")
    grid = sl.Grid({"x": nodes, "y": nodes}, {"X": np.where(np.isclose(x, 0.5), np.nan, x), "Y": y})
    model = sl.Model(grid).prior("x", "uniform", 0, 1).prior("y", "uniform", 0, 1)
    model.observe("X", 0.51, 0.04).observe("Y", 0.5, 0.05)
    left, right = special.ndtr(-1.5), special.ndtr(-1)
    return Problem(model, np.log(left + right), [(lambda d: d["x"] < 0.5, left / (left + right))])


def one_parameter():
    model = sl.Model().prior("x", 0, 1).observe("p.x", 2, 0.5)
    return Problem(model, stats.norm(0, np.sqrt(1.25)).logpdf(2), below("x", stats.norm(1.6, np.sqrt(0.2))))


def far_from_prior():
    model = sl.Model().prior("x", 0, 1).prior("y", 0, 1).observe("p.x + p.y", 17, 0.5).observe("p.x - p.y", 0, 0.5)
    evidence = stats.norm(0, 1.5).logpdf([17, 0]).sum()
    return Problem(model, evidence, below("x", stats.norm(17 / 2.25, 1 / 3)))


def heavy_tails():
    model, _ = box(2, 1000)
    model.observe("p.x00 + p.x01", "student_t", 2, 0, 1).observe("p.x00 - p.x01", "student_t", 2, 0, 1)
    events = [(lambda d, p=p: d["x00"] + d["x01"] < stats.t(2).ppf(p), p) for p in (0.025, 0.16, 0.5, 0.975)]
    return Problem(model, -np.log(2 * 2000**2), events)


def two_gaussians(size=5):
    model, names = box(size, 10)

    def log_like(*x):
        peaks = [np.log(w) + stats.norm(m, s).logpdf(x).sum(axis=0) for w, m, s in ((0.8, -4, 0.1), (0.2, 4, 0.3))]
        return np.logaddexp(*peaks)

    model.likelihood(log_like, *names)
    return Problem(model, -size * np.log(20), [(lambda d: d["x00"] < 0, 0.8)])


def many_peaks():
    model, _ = box(2, [3 * np.pi, 3 * np.pi])
    model.observe("sin(p.x00)", 0.5, 0.02).observe("sin(p.x01) + 0 * p.x00", 0.5, 0.02)
    one_turn = integrate.quad(lambda x: stats.norm(0.5, 0.02).pdf(np.sin(x)), 0, np.pi, points=[0.52, 2.62])[0]
    events = [
        (lambda d, k=k: d["x00"] < k * np.pi, p) for k, p in ((-1.5, 1 / 6), (0, 1 / 3), (0.5, 0.5), (2.5, 5 / 6))
    ]
    return Problem(model, 2 * np.log(one_turn / (2 * np.pi)), events)


def funnel():
    model = sl.Model().prior("v", 0, 1.5).prior("x", "normal", 0, "exp(p.v)").observe("p.x", 0, 1)

    def joint(v):
        return stats.norm(0, 1.5).pdf(v) * stats.norm(0, np.hypot(1, np.exp(v))).pdf(0)

    evidence = integrate.quad(joint, -12, 12)[0]
    events = [(lambda d, v=v: d["v"] < v, integrate.quad(joint, -12, v)[0] / evidence) for v in (-2, 0, 1)]
    return Problem(model, np.log(evidence), events)


CONFORMANCE = [
    correlated_gaussian,
    banana,
    ring,
    plateau,
    edge,
    hole,
    one_parameter,
    far_from_prior,
    heavy_tails,
    funnel,
]
