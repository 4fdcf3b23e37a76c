"""One suite for every sampler, with tolerances in Monte Carlo errors."""

import numpy as np
import problems
import pytest
from support import codes

import starlord_like as sl
from starlord_like.coordinates.latent import LatentSpace
from starlord_like.samplers.autocorrelation import autocorrelation_time
from starlord_like.samplers.blocks.cover import Cover
from starlord_like.samplers.builtin.proposal import Proposal

OPTIONS = {"builtin": {}, "emcee": {}, "dynesty": {"nlive": 100, "ess": 300, "maxbatch": 0}}


def assert_right(problem, posterior):
    # Nested sampling's weights have an error of their own, of the size of its evidence's.
    size = min(posterior.ess, 100) if posterior.sampler == "dynesty" else posterior.ess
    for event, chance in problem.events:
        assert abs(np.mean(event(posterior)) - chance) < 4.5 * np.sqrt(chance * (1 - chance) / size)
    if posterior.sampler != "emcee":
        assert abs(posterior.log_evidence - problem.log_evidence) < 4.5 * posterior.log_evidence_err + 0.002


@pytest.mark.parametrize("sampler", OPTIONS)
@pytest.mark.parametrize("make", problems.CONFORMANCE)
def test_conformance(make, sampler):
    problem = make()
    # Bootstrapping swells dynesty's ellipsoids around a thin ring, and then it takes minutes.
    own = {"bootstrap": 0} if (make, sampler) == (problems.ring, "dynesty") else {}
    posterior = sl.fit(problem.model, sampler=sampler, seed=1, **OPTIONS[sampler], **own)
    assert_right(problem, posterior)
    assert sampler == "dynesty" or "unconverged" not in codes(posterior)


@pytest.mark.parametrize("make", problems.CONFORMANCE)
def test_conformance_where_nothing_is_known_of_blocks(make, monkeypatch):
    monkeypatch.setattr(LatentSpace, "blocks", lambda _: None)
    test_conformance(make, "builtin")


@pytest.mark.parametrize(
    ("source", "problem"), [(Cover, problems.banana()), (Proposal, problems.correlated_gaussian([1] * 6))]
)
def test_the_suite_fails_on_wrong_weights(source, problem, monkeypatch):
    log_pdf = source.log_pdf
    monkeypatch.setattr(source, "log_pdf", lambda *arguments: 0.8 * log_pdf(*arguments))
    with pytest.raises(AssertionError):
        assert_right(problem, sl.fit(problem.model, seed=1))


@pytest.mark.parametrize(("sampler", "seeds"), [("builtin", 5), ("emcee", 1)])
def test_a_narrow_peak_keeps_its_weight(sampler, seeds):
    model = problems.two_gaussians().model
    for seed in range(seeds):
        assert np.mean(sl.fit(model, sampler=sampler, seed=seed)["x00"] < 0) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("black_box", [False, True])
def test_twenty_parameters(black_box):
    problem = problems.correlated_gaussian([1] * 20, black_box)
    assert_right(problem, sl.fit(problem.model, seed=1))


def test_thirty_six_peaks():
    problem = problems.many_peaks()
    assert sl.fit(problem.model, seed=1).log_evidence == pytest.approx(problem.log_evidence, abs=0.04)


def test_reported_errors_match_the_scatter_between_seeds():
    fits = [sl.fit(problems.banana().model, seed=seed) for seed in range(60)]
    seen = min(fits[0][name].var() / np.var([fit[name].mean() for fit in fits]) for name in ("x00", "x01"))
    assert 1 / 1.5 < seen / np.mean([fit.ess for fit in fits]) < 1.5
    assert 1 / 1.5 < np.std([fit.log_evidence for fit in fits]) / np.mean([fit.log_evidence_err for fit in fits]) < 1.5


@pytest.mark.parametrize("sampler", OPTIONS)
def test_the_seed_fixes_the_draws(sampler):
    a, b, c = (
        sl.fit(problems.one_parameter().model, sampler=sampler, seed=seed, **OPTIONS[sampler])["x"]
        for seed in (1, 1, 2)
    )
    assert np.array_equal(a, b)
    assert not np.array_equal(a[:50], c[:50])


def test_a_higher_ess_is_reached():
    assert sl.fit(problems.ring().model, seed=1, ess=100_000).ess >= 100_000


def test_emcee_chooses_its_length_or_obeys():
    model = problems.banana().model
    free = sl.fit(model, sampler="emcee", seed=1).diagnostics
    assert free["steps"] >= 50 * free["tau"]
    short = sl.fit(model, sampler="emcee", seed=1, walkers=10, steps=30, burn_in=7, thin=3)
    assert short.draws["x00"].shape == (10, 10)
    assert short.diagnostics["burn_in"] == 7
    assert "unconverged" in codes(short)


def test_autocorrelation_time():
    noise = np.random.default_rng(0).normal(size=(3000, 40, 1))
    chain = noise.copy()
    for step in range(1, len(chain)):
        chain[step] += 0.8 * chain[step - 1]
    assert autocorrelation_time(chain) == pytest.approx((1 + 0.8) / (1 - 0.8), rel=0.1)
    assert autocorrelation_time(noise + 5 * (np.arange(40) % 2)[:, None]) > 1000  # walkers in different peaks
