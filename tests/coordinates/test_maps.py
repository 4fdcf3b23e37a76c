"""The maps change no answer, only how hard it is to find. So each is tested on the shape that it should leave."""

import numpy as np
import pytest
from scipy import stats

import starlord_like as sl
from starlord_like.coordinates import latent
from starlord_like.coordinates.latent import LatentSpace

NODES = np.linspace(6, 10, 41)
GRID = sl.Grid({"x": NODES}, {"A": 3 * np.sin(NODES), "B": 3 * np.sin(NODES) + 0.01 * NODES})


def efficiency(model):
    """Of importance sampling from a standard normal: 1 if the coordinates leave nothing to learn."""
    space = LatentSpace(model.compile())
    z = np.random.default_rng(0).standard_normal((space.size, 20_000))
    with np.errstate(all="ignore"):
        log_weights = space.log_density(z) + 0.5 * np.square(z).sum(axis=0)
    weights = np.exp(log_weights - log_weights.max())
    return weights.mean() ** 2 / np.square(weights).mean()


def test_a_skewed_prior_becomes_a_standard_normal_without_its_quantile_function(monkeypatch):
    model = sl.Model().prior("x", stats.lognorm(2))
    assert efficiency(model) > 0.999
    target = model.compile()
    space = LatentSpace(target)
    monkeypatch.setattr(type(target.known[target.origins["x"]]), "quantile", None)
    assert space.to_parameters(np.array([[-1.0, 2.0]]))[0] == pytest.approx(np.exp([-2, 4]), rel=1e-3)


def test_a_sharp_term_on_one_parameter_joins_its_map(monkeypatch):
    model = sl.Model().prior("d", "gamma", 3, 1 / 1350).observe("1000 / p.d", 20, 0.02)
    assert efficiency(model) > 0.99
    monkeypatch.setattr(latent, "pinned_warp", lambda *_: None)
    assert efficiency(model) < 0.001


@pytest.mark.parametrize("leaning", [False, True])
def test_an_offset_flattens_a_thin_curved_sheet(monkeypatch, leaning):
    model = sl.Model(GRID).prior("x", "uniform", 6, 10).prior("shift", 0, 10)
    model.observe("A + p.shift", 1, 0.02).observe("B + p.shift", 1.08, 0.02)
    if leaning:
        model.prior("y", "normal", "0.01 * p.shift", 1).output("p.y")
    assert efficiency(model) > 0.9
    monkeypatch.setattr(latent, "find_offset", lambda *_: None)
    assert efficiency(model) < 0.01
