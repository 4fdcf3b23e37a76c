"""The scouts only save time on an easy problem, so they are tested by themselves."""

from functools import partial

import numpy as np
import problems
import pytest

import starlord_like as sl
from starlord_like.coordinates.latent import LatentSpace
from starlord_like.samplers.builtin import search
from starlord_like.samplers.builtin.descent import descend
from starlord_like.samplers.builtin.starts import best_starts, over_prior


def resting_places(model):
    space = LatentSpace(model.compile())
    with np.errstate(all="ignore"):
        return space.to_parameters(search.survey(space, None, None, 1, np.random.default_rng(0)).proposal.means.T)


@pytest.mark.parametrize("black_box", [False, True])
def test_scouts_reach_a_peak_that_no_prior_draw_is_near(black_box):
    model = problems.correlated_gaussian([1] * 5, black_box).model
    assert np.abs(resting_places(model) - 3).max(axis=0).min() < 1
    assert np.abs(np.random.default_rng(0).uniform(-100, 100, (5, 100_000)) - 3).max(axis=0).min() > 3


def test_scouts_spread_along_a_ridge():
    x, y = resting_places(problems.ring().model)
    assert np.median(np.abs(np.hypot(x, y) - 3)) < 0.03
    assert np.histogram(np.arctan2(y, x), 8, (-np.pi, np.pi))[0].min() > 0


def test_scouts_find_each_of_many_narrow_peaks():
    model, _ = problems.box(2, 2 * np.pi)
    x, y = resting_places(
        model.observe("sin(p.x00 + 1) + 0 * p.x01", 0, 1e-4).observe("sin(p.x01 + 1) + 0 * p.x00", 0, 1e-4)
    )
    assert len(set(zip(np.round((x + 1) / np.pi), np.round((y + 1) / np.pi), strict=True))) == 16
    assert np.median(np.abs(np.sin(x + 1))) < 1e-4


def test_a_narrow_peak_then_takes_the_least_number_of_rounds():
    assert sl.fit(problems.correlated_gaussian([1] * 5).model, seed=1).diagnostics["rounds"] == 1


def test_a_dwarfs_scouts_see_through_the_ripples_between_isochrones():
    bands = {"Gaia_G_EDR3": (12.801, 0.003), "Gaia_RP_EDR3": (11.444, 0.003), "TWOMASS_Ks": (8.407, 0.022)}
    target = sl.star_model(bands | {"parallax": (86.86, 0.025)}, raw_models=True).compile()
    space, age = LatentSpace(target), target.parameters.index("log_age")

    def width_in_age():
        with np.errstate(all="ignore"):
            rng = np.random.default_rng(0)
            finds = descend(space, best_starts(space, partial(over_prior, space.size), 4000, 100, rng))
        return np.median((1 + finds.curvature[finds.points[:, age] > -1, age, age]) ** -0.5)

    assert width_in_age() > 0.6  # of the prior's, since such a star does not age
    space.ripples[:] = 0
    assert width_in_age() < 0.3
