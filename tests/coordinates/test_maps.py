"""The maps change no answer, only how hard it is to find. So each is tested on the shape that it should leave."""

import numpy as np
import pytest
from scipy import stats

import starlord_like as sl
from starlord_like.coordinates import choosing, ruler
from starlord_like.coordinates.latent import LatentSpace
from starlord_like.samplers.builtin.sampler import sample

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
    monkeypatch.setattr(choosing, "pinned_warp", lambda *_: None)
    assert efficiency(model) < 0.001


@pytest.mark.parametrize("leaning", [False, True])
def test_an_offset_flattens_a_thin_curved_sheet(monkeypatch, leaning):
    model = sl.Model(GRID).prior("x", "uniform", 6, 10).prior("shift", 0, 10)
    model.observe("A + p.shift", 1, 0.02).observe("B + p.shift", 1.08, 0.02)
    if leaning:
        model.prior("y", "normal", "0.01 * p.shift", 1).output("p.y")
    assert efficiency(model) > 0.9
    monkeypatch.setattr(choosing, "find_offset", lambda *_: None)
    assert efficiency(model) < 0.01


DWARF = {"TWOMASS_J": (7.9, 0.02), "TWOMASS_Ks": (7.3, 0.02), "Gaia_G_EDR3": (9.45, 0.003), "parallax": (25, 0.02)}


def sampled(target):
    """The sample, and the efficiency of importance sampling from the normal that has its mean and covariance."""
    space = LatentSpace(target)
    with np.errstate(all="ignore"):
        found = sample(space, np.random.default_rng(0), 5000)
        points = found.points[:, found.draws[0]]
        normal = stats.multivariate_normal(points.mean(axis=1), np.cov(points), seed=0)
        z = normal.rvs(20_000)
        weights = np.exp(space.log_density(z.T) - normal.logpdf(z))
    return found, weights.mean() ** 2 / np.square(np.minimum(weights, 30 * weights.mean())).mean()


def test_a_ruler_straightens_a_dwarfs_arc_and_changes_no_answer(monkeypatch):
    target = sl.star_model(DWARF | {"Av_max": 0.02}, raw_models=True, priors={"age": ["uniform", 0.3, 13]}).compile()
    ruled, ruled_efficiency = sampled(target)
    monkeypatch.setattr(choosing, "ruled_sites", lambda _target: {})
    plain, plain_efficiency = sampled(target)
    assert ruled_efficiency > 2 * plain_efficiency
    assert ruled.log_evidence == pytest.approx(plain.log_evidence, abs=0.06)
    for first, second in zip(ruled.values[:, ruled.draws[0]], plain.values[:, plain.draws[0]], strict=True):
        assert stats.ks_2samp(first, second).statistic < 0.04


@pytest.mark.parametrize("name", ["mist", "mist_calibrated"])
def test_a_ruler_reaches_every_point_of_every_isochrone_once(name):
    grid = sl.Grid.load(f"bundled:{name}")
    points = ruler.ruler_of(grid).to_point["eep"]
    assert (np.diff(points) > 0).all()
    assert points[..., 0].max() < grid["eep"][0]
    assert points[..., -1].min() > grid["eep"][-1]


def test_a_ruler_holds_where_a_lookup_is_off_its_grid_and_unused():
    model = sl.Model(mist="bundled:mist", older="bundled:mist").prior("mist.mass0", "uniform", 0.5, 1.5)
    model.prior("feh", 0, 0.1).prior("log_age", "uniform", 9, 10).prior("lag", "uniform", 0, 4).prior("shift", 0, 0.01)
    model.override("older.log_age", "p.log_age + p.lag").observe("g.mist.log_lum + p.shift", 0, 0.05)
    model.observe("0 * g.older.log_teff if p.log_age + p.lag < 10.2 else 0", 0, 1)
    assert np.percentile(sl.fit(model, seed=1)["lag"], [16, 50, 84]) == pytest.approx([0.64, 2, 3.36], abs=0.17)
