"""Nuisances that are integrated out, against quadrature and against the fit that samples them."""

import numpy as np
import pytest
from scipy import stats

import starlord_like as sl
from starlord_like.coordinates import chart, choosing
from starlord_like.coordinates.latent import LatentSpace
from starlord_like.samplers.base import TooNoisyError
from starlord_like.samplers.builtin import sampler

TAILED = ["student_t", 6, 0, 1]
SUN_LIKE = {
    "Gaia_G_EDR3": (7.52, 0.003),
    "Gaia_BP_EDR3": (7.81, 0.003),
    "Gaia_RP_EDR3": (7.08, 0.003),
    "parallax": (20.77, 0.03),
    "teff": (6090, 40),
    "log_g": (4.4, 0.05),
}


def toy(first, second="p.x * p.b + p.a", prior=TAILED):
    """Two measurements of x, a and b. Three idle parameters put it past the size at which blocks cover all."""
    model = sl.Model().prior("x", 1, 0.3).prior("a", *prior).prior("b", 0, 1).nuisance("a").nuisance("b")
    model.observe("p.x + p.a", first, 0.4).observe(second, 1.0, 0.7)
    for name in "uvw":
        model.prior(name, 0, 1).observe(f"p.{name}", 0, 1)
    return model


def exact(first):
    """The log evidence, and the means and widths of x and a. b is integrated by hand."""
    x, a = np.meshgrid(np.linspace(-2, 4, 601), np.linspace(-15, 25, 4001))
    weights = stats.norm.pdf(x, 1, 0.3) * stats.t.pdf(a, 6) * stats.norm.pdf(first, x + a, 0.4)
    weights *= stats.norm.pdf(1.0, a, np.hypot(0.7, x))
    means = [np.average(values, weights=weights) for values in (x, a)]
    widths = [np.average((v - mean) ** 2, weights=weights) ** 0.5 for v, mean in zip((x, a), means, strict=True)]
    return np.log(weights.sum() * 1e-4) + 3 * stats.norm.logpdf(0, 0, 2**0.5), np.array(means), np.array(widths)


def agrees(first):
    fit, (log_evidence, means, widths) = sl.fit(toy(first), seed=1, ess=8000), exact(first)
    draws = np.array([fit["x"], fit["a"]])
    misses = np.append((draws.mean(axis=1) - means) / widths, draws.std(axis=1) / widths - 1)
    return abs(fit.log_evidence - log_evidence) < 4 * fit.log_evidence_err and np.abs(misses).max() < 0.04


def integrated(model):
    target = model.compile()
    return len(target.parameters) - LatentSpace(target, noise=np.random.default_rng(0)).size


@pytest.mark.parametrize("first", [1.5, 9.0])
def test_the_answer_is_exact_also_far_in_a_heavy_tail(first):
    assert integrated(toy(first)) == 2
    assert agrees(first)


def test_it_is_wrong_if_the_draws_width_is_not_weighed(monkeypatch):
    fit = chart.conditional
    monkeypatch.setattr(
        chart, "conditional", lambda target, *rest: fit(target, *rest)._replace(log_width=target.graph.fixed(-1.2))
    )
    assert not agrees(9.0)


@pytest.mark.parametrize(
    ("second", "prior", "count"),
    [
        ("p.x + p.b + p.a ** 2", TAILED, 1),
        ("p.x + p.b * p.a", TAILED, 0),
        ("p.x / (5 + p.b) + p.a", TAILED, 1),
        ("p.x + exp(p.b) + p.a", TAILED, 1),
        ("p.x + p.b + p.a", [0, 2], 1),
        ("p.x + p.b + p.a", ["uniform", 0, 1], 1),
    ],
)
def test_only_unit_bells_that_shift_the_residuals_are_integrated_out(second, prior, count):
    assert integrated(toy(1.5, second, prior)) == count


def test_either_of_two_heavy_tails_may_take_a_miss():
    model = toy(20.0).prior("c", *TAILED).nuisance("c")
    model.terms.clear()
    fit = sl.fit(model.observe("p.x + p.a + p.c", 20, 0.4).observe("p.b + p.u + p.v + p.w", 0, 1), seed=1)
    assert np.mean(fit["c"] > fit["a"]) == pytest.approx(0.5, abs=0.05)


def test_a_star_is_the_same_as_with_its_nuisances_sampled(monkeypatch):
    assert integrated(sl.star_model(SUN_LIKE)) == 3
    fit = sl.fit_star(SUN_LIKE, seed=1, ess=8000)
    monkeypatch.setattr(choosing, "integrable", lambda *_: frozenset())
    plain = sl.fit_star(SUN_LIKE, seed=1, ess=8000)
    assert abs(fit.log_evidence - plain.log_evidence) < 4 * np.hypot(fit.log_evidence_err, plain.log_evidence_err)
    for name in ("mass", "age", "radius", "teff", "track_lum", "scale_teff"):
        assert stats.ks_2samp(fit[name], plain[name]).statistic < 0.03


def test_without_a_parallax_the_distance_is_an_offset_instead():
    assert integrated(sl.star_model({name: x for name, x in SUN_LIKE.items() if name != "parallax"})) == 0


def test_a_fit_that_the_noise_holds_back_samples_its_nuisances():
    model = sl.star_model(SUN_LIKE).prior("c", 0, 1).nuisance("c").observe("exp(2 * p.c) + 1e-3 * p.feh", 20, 0.01)
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"), pytest.raises(TooNoisyError):
        sampler.sample(LatentSpace(model.compile(), noise=rng), rng, 500)
    fit = sl.fit(model, seed=1, ess=500)
    assert fit["c"].mean() == pytest.approx(np.log(20) / 2, abs=1e-4)
    assert not fit.flags


def test_heavy_tails_keep_a_peak_at_each_group_of_measurements():
    measured, model = np.array([0, 0.1, 6, 6.1, 20]), sl.Model().prior("x", 0, 10)
    for i, value in enumerate(measured):
        model.prior(f"a{i}", "student_t", 3, 0, 1).nuisance(f"a{i}").observe(f"p.x + 0.2 * p.a{i}", value, 0.05)
    x, noise = np.linspace(-3, 23, 5201), 0.05 * stats.norm.ppf((np.arange(50) + 0.5) / 50)
    terms = stats.t(3, 0, 0.2).pdf((measured - x[:, None])[..., None] + noise).mean(axis=-1)
    density = stats.norm(0, 10).pdf(x) * terms.prod(axis=1)
    assert np.mean(sl.fit(model, seed=1)["x"] > 3) == pytest.approx(density[x > 3].sum() / density.sum(), abs=0.04)
