"""Draws are picked from tables, so they are held to SciPy's distributions, far into the tails."""

import numpy as np
import pytest
from scipy import stats

from starlord_like.samplers.builtin import drawing

COUNT = 1_000_000
LEVELS = np.array([1e-4, 1e-3, 0.004, 0.025, 0.16, 0.5, 0.84, 0.975, 0.996, 0.999, 0.9999])


def assert_follows(values, distribution):
    shares = np.searchsorted(np.sort(values), distribution.ppf(LEVELS)) / COUNT
    assert (np.abs(shares - LEVELS) < 4.5 * np.sqrt(LEVELS * (1 - LEVELS) / COUNT)).all()


def check(size, dof):
    rng = np.random.default_rng(0)
    mean, factor = rng.normal(size=(size, 1)), np.tril(rng.normal(size=(size, size))) + 4 * np.eye(size)
    points = drawing.drawn(np.array([COUNT]), mean.T.copy(), factor[None], dof, rng)
    standard = np.linalg.solve(factor, points - mean)
    assert_follows(standard[-1], stats.t(dof))
    assert_follows(np.square(standard).mean(axis=0), stats.f(size, dof))


@pytest.mark.parametrize(("size", "dof"), [(2, 14), (9, 23)])
def test_draws_follow_the_student_t(size, dof):
    check(size, dof)


def test_that_fails_without_the_tails(monkeypatch):
    clipped = np.clip(drawing._normals(), -3, 3)
    drawing._scales(14)  # which is made from the true normals, and kept
    monkeypatch.setattr(drawing, "_normals", lambda: clipped)
    with pytest.raises(AssertionError):
        check(2, 14)
