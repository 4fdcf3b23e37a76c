import re

import numpy as np
import problems
import pytest
from support import codes

import starlord_like as sl
from starlord_like.checks.peaks import find_peaks
from starlord_like.fitting import calibration

LINE = sl.Grid({"x": [0, 10], "y": [0, 1]}, {"A": [[0, 0], [10, 10]]})


def on_line(value, prior=("uniform", -5, 15)):
    return sl.fit(sl.Model(LINE).prior("x", *prior).prior("y", "uniform", 0, 1).observe("A", value, 0.5), seed=1)


def test_a_clean_fit_is_quiet_and_names_what_is_unconstrained():
    posterior = on_line(5)
    assert not posterior.flags
    assert posterior.findings == ["The data barely constrain y: the result is mostly the prior."]


def test_grid_edge_but_not_at_the_users_own_bound():
    assert "upper end of grid.x" in on_line(10).flags[0].message
    assert "hole" in sl.fit(problems.hole().model, seed=1).flags[0].message
    assert not on_line(0, ("uniform", 0, 10)).flags


@pytest.mark.parametrize("value", [13, 1e3, -1e8])
def test_far_off_the_grid_is_always_flagged(value):
    assert "poor_fit" in codes(on_line(value, ("uniform", 0, 10)))


def test_a_match_far_out_in_a_priors_tail_is_flagged():
    assert "tail" in on_line(8, ("normal", 0, 1.2)).flags[0].message


@pytest.mark.parametrize("width", [0.1, 0.25, 0.5, 1])
@pytest.mark.parametrize("on", ["x", "grid.A"])
def test_a_prior_far_from_the_data_is_flagged_however_the_two_compare_in_width(width, on):
    def flags(sigmas):
        model = sl.Model(LINE).prior(on, 1, width).prior("y", "uniform", 0, 1)
        return codes(sl.fit(model.observe("A", 1 + sigmas * np.hypot(width, 0.5), 0.5), seed=1))

    assert "poor_fit" in flags(6)
    assert "poor_fit" not in flags(2)


def test_a_sharp_term_on_an_input_off_the_grid_gives_a_flagged_fit():
    model = sl.Model(LINE).prior("x", 5, 10).prior("y", "uniform", 0, 1).observe("x", 12, 0.01).observe("A", 9, 1)
    assert {"poor_fit", "grid_edge"} <= codes(sl.fit(model, seed=1))


def test_poor_fit_names_the_worst_term():
    model = sl.Model().prior("x", 0, 10)
    for name, value in {"a": 0, "b": 0.1, "c": -0.1, "d": 0.2, "odd": 7}.items():
        model.var(name, "p.x", value, 1)
    assert re.search(r"terms are odd \(\+5\.[56] sigma\)", sl.fit(model, seed=1).flags[0].message)  # it is 5.56


def test_multimodal_gives_each_peak():
    posterior = sl.fit(problems.two_gaussians(2).model, seed=1)
    assert codes(posterior) == {"multimodal"}
    peaks = [(peak["weight"], peak["location"]["x00"]) for peak in posterior.details["peaks"]]
    np.testing.assert_allclose(peaks, [(0.8, -4), (0.2, 4)], atol=0.04)


def test_unconverged_when_the_budget_runs_out():
    rough = (
        sl.Model()
        .prior("x", 0, 1)
        .prior("y", 0, 1)
        .likelihood(lambda x, y: 300 * np.sin(1e9 * x) * np.sin(1e9 * y), "p.x", "p.y")
    )
    assert "unconverged" in codes(sl.fit(rough, seed=1))


def test_no_fit_is_possible():
    with pytest.raises(sl.FitError, match="term on"):
        sl.fit(sl.Model().prior("x", "uniform", 0, 1).observe("x", "uniform", 2, 3))


def skewed():
    model = sl.Model().prior("x", "gamma", 2, 1).prior("y", 0, 1).observe("p.x * p.y", "split_normal", 0, 0.1, 0.6)
    return model.observe_jointly(["x", "y"], [0, 0], [[0.2, 0.1], [0.1, 0.3]])


def test_calibration_passes_and_poor_fit_stays_rare():
    result = sl.calibrate(skewed(), 200, seed=1, ess=300)
    assert not result.failures()
    assert result.flags.get("poor_fit", 0) <= 4


def test_calibration_fails_when_the_errors_are_understated(monkeypatch):
    simulated = calibration._simulated
    monkeypatch.setattr(
        calibration, "_simulated", lambda *given: simulated(*given) + given[-1].normal(0, 1, given[-2].shape[1])
    )
    assert sl.calibrate(skewed(), 60, seed=1, ess=300).failures()


@pytest.mark.parametrize("side", [-1, 1])
def test_a_spike_of_equal_draws_is_a_peak_at_either_end(side):
    rng = np.random.default_rng(0)
    for place in rng.uniform(0, 1, 20):
        is_spike = rng.random(4000) < 0.3
        split = find_peaks({"x": np.where(is_spike, place, rng.normal(place - 1.3 * side, 0.1, 4000))}, 4000)
        assert np.array_equal(split.membership == (side > 0), is_spike)
