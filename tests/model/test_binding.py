"""A model is compiled once, and takes each object's numbers as data."""

import numpy as np
import pytest
from scipy import stats
from support import HD_209458

import starlord_like as sl
from starlord_like.graph.known import Known
from starlord_like.graph.nodes import Data, Graph, Parameter
from starlord_like.graph.program import Program
from starlord_like.model import binding
from starlord_like.stars.fitter import StarFitter


@pytest.fixture
def compilations(monkeypatch):
    models, compile_model = [], binding.compile_model
    monkeypatch.setattr(binding, "compile_model", lambda *given: models.append(given[0]) or compile_model(*given))
    monkeypatch.setattr(StarFitter, "compiled", binding.TargetCache())
    return models


GRID = sl.Grid({"x": [-9, 9]}, {"A": [-9, 9]})


def line(value, error, width, slope, mean):
    model = sl.Model(GRID).constant("slope", slope).prior("x", 0, width).prior("s", "exponential", 1)
    return model.observe("c.slope * A", value, error, scatter="p.s").observe("x", "mixture", 1, [mean, 1], 3, [0, 2])


def test_each_binding_has_its_own_numbers(compilations):
    cache, numbers = binding.TargetCache(), np.random.default_rng(0).uniform(0.5, 2, (20, 5))
    targets = [cache.bind(line(*row)) for row in numbers]
    for target, (value, error, width, slope, mean) in zip(targets, numbers, strict=True):
        mixture = 0.25 * stats.norm(mean, 1).pdf(0.7) + 0.75 * stats.norm(0, 2).pdf(0.7)
        expected = stats.norm(value, np.hypot(error, 0.3)).logpdf(slope * 0.7) + np.log(mixture)
        assert target.log_like([0.3, 0.7]) == pytest.approx(expected)
        assert target.log_prior([0.3, 0.7]) == pytest.approx(stats.norm(0, width).logpdf(0.7) - 0.3)
    assert len(compilations) == 1
    with pytest.raises(sl.InputError, match=r"prior\.x: the sigma of normal must be above 0"):
        cache.bind(line(1, 1, -1, 1, 1))


def test_a_catalogue_and_a_calibration_compile_once(compilations):
    model = sl.Model().prior("x", 0, 1).observe("x", "c.y", 1).observe("x", "c.z", 1)
    model.optional_terms = True
    results = sl.fit_catalog({"y": [2, 3, -4], "z": [np.nan, 3, np.nan]}, model=model, seed=1, workers=1)
    assert results["x_p50"].tolist() == pytest.approx([1, 2, -2], abs=0.04)
    assert len(compilations) == 1
    sl.calibrate(sl.Model().prior("x", 0, 1).prior("y", 0, 1).observe_jointly(["x", "y"], [0, 0], np.eye(2)), 5)
    assert len(compilations) == 2


@pytest.mark.parametrize("options", [{}, {"fit_scatter": True}])
def test_stars_with_the_same_bands_share_a_model_and_nothing_else(compilations, monkeypatch, options):
    other = HD_209458 | {"TWOMASS_J": (6.6, 0.03), "parallax": (20, 0.1), "Av_max": 0.2}
    second = [sl.fit_star(star, seed=1, **options) for star in (HD_209458, other)][1]
    assert len(compilations) == 1
    monkeypatch.setattr(StarFitter, "compiled", binding.TargetCache())
    alone = sl.fit_star(other, seed=1, **options)
    np.testing.assert_array_equal(second["radius"], alone["radius"])
    assert second.to_dict() == alone.to_dict()


def test_data_may_have_a_value_per_row():
    graph, rows = Graph(), np.array([[1.0], [2.0], [4.0]])
    misses = graph.call(np.subtract, graph.call(np.log2, graph.leaf(Data("y"))), graph.leaf(Parameter("x")))
    total = graph.call(lambda values: np.square(values).sum(axis=0), misses)
    assert Program([total], ["x"], Known({"y": rows}))(np.array([[0.0, 1.0]])).tolist() == [[5, 2]]


def test_objects_share_only_what_follows_from_equal_priors():
    cache, points = binding.TargetCache(), np.array([[0.3, 1.2]])
    for mean, width, measured in [(0.0, 1.0, 1.0), (0.0, 1.0, 2.0), (0.0, 3.0, 2.0), (0.0, 1.0, -1.0)]:
        target = cache.bind(sl.Model().prior("x", mean, width).observe("2 * p.x", measured, 0.5))
        found = target.fused(target.log_prior_node, target.log_like_node)(points)
        expected = stats.norm(mean, width).logpdf(points[0]), stats.norm(measured, 0.5).logpdf(2 * points[0])
        np.testing.assert_allclose(found, expected)
