"""The fast path against NumPy and SciPy on the same graph, and bounds against the values that they bound."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import starlord_like as sl
from starlord_like.distributions.families import CORRELATED, FAMILIES
from starlord_like.graph import bounds
from starlord_like.graph.bounds import Span
from starlord_like.graph.functions import FUNCTIONS
from starlord_like.graph.fused import FusedProgram
from starlord_like.graph.lowering import lowered
from starlord_like.graph.nodes import Parameter
from starlord_like.model.binding import TargetCache

RNG = np.random.default_rng(0)
NODES = np.linspace(-3, 3, 7)
GRID = sl.Grid({"x": NODES, "y": NODES}, {"A": np.where(RNG.random((7, 7)) < 0.05, np.nan, RNG.normal(size=(7, 7)))})
SPECIAL = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e-320, 1e-20, 1e308, 709.7, 709.8, -745, -740]
POINTS = RNG.normal(size=(2, 500)) * 2

FORMS = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} ** {})", "({} % {})", "({} // {})", "(-{})"]
FORMS += ["({} < {})", "({} >= {})", "({} == {})", "({} != {})", "({} and {})", "({} or {})", "(not {})"]
FORMS += ["({} if {} > 0 else {})", "({} if isnan(g.grid.A) else {})", "blend({}, {})", "({} ** 2)", "({} ** -1)"]
NAMES = "sqrt exp expm1 log log10 log1p log2 sin cos tan asin acos atan cosh tanh floor round abs erfc expit logit"
FORMS += [f"{name}({{}})" for name in NAMES.split()] + [f"{name}({{}}, {{}})" for name in ("min", "max", "hypot")]
FORMS += [
    "smootherstep({}, {}, {})",
    "normal_lpdf({}, {}, {})",
    "gamma_lpdf({}, 2, {})",
    "student_t_lpdf({}, 3, {}, {})",
]
EXPRESSIONS = st.recursive(
    st.sampled_from(["p.x", "p.y", "g.grid.A", "c.k", "(p.x * 0.7)", "(p.y + 0.5)"]),
    lambda parts: st.builds(str.format, st.sampled_from(FORMS), parts, parts, parts),
    max_leaves=8,
)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def target_of(expression):
    model = sl.Model(GRID).constant("k", -1.5).prior("x", 0, 1).prior("y", 0, 1)
    target = model.var("it", expression).output("it").compile()
    return target, target.outputs["it"]


def assert_alike(target, nodes, points=POINTS, rtol=1e-9):
    np.testing.assert_allclose(target.fused(*nodes)(points), target.program(*nodes)(points), rtol, atol=1e-11)


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p"])
def test_exponentials_and_logarithms_to_the_last_digits(name):
    x = np.append(SPECIAL, RNG.normal(size=5000) * 10 ** RNG.uniform(-8, 2.5, 5000))
    target, node = target_of(f"{name}(p.x)")
    np.testing.assert_allclose(target.fused(node)(np.array([x, x]))[0], getattr(np, name)(x), rtol=1e-15)


def test_the_normal_cdf_in_both_tails():
    z = np.append([-np.inf, np.inf, np.nan], np.linspace(-37, 9, 5000))
    target, node = target_of("special.ndtr(p.x)")
    np.testing.assert_allclose(target.fused(node)(np.array([z, z]))[0], special.ndtr(z), rtol=1e-12)


@pytest.mark.parametrize(
    "expression",
    ["blend(p.x, p.y)", "copysign(p.x, p.y)", "max(p.x, p.y)", "fmin(p.x, p.y)", "p.x <= p.y", "p.x and p.y"],
)
def test_every_pair_of_special_values(expression):
    target, node = target_of(expression)
    assert_alike(target, [node], np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1)))


@pytest.mark.parametrize(
    "expression",
    [
        "sqrt((max(p.x, 0.1) - 0.1) * 3 / 0.7)",
        "sqrt(max(p.x, 0.1) * 3 * 7 - 0.1 * 3 * 7)",
        "sqrt((max(p.x, 0.1) - 0.1) + (max(p.y, 0.7) - 0.7) * 3)",
        "expit((p.x - 0.2) / (c.k + 1.5))",
    ],
)
def test_folding_keeps_exact_zeros_and_infinities(expression):
    target, node = target_of(expression)
    assert np.isfinite(target.fused(node)(POINTS)).all()


def test_every_function():
    for name, function in FUNCTIONS.items():
        arguments = ["p.x", "abs(p.y) + 0.1", "abs(p.x) + 1", "abs(p.y) + 2", "p.x ** 2 + 5", "9"][: function.least]
        target, node = target_of(f"{name}({', '.join(arguments)})")
        assert_alike(target, [node], rtol=1e-7)


@pytest.mark.parametrize(
    "name", [*sorted(FAMILIES.keys() - {CORRELATED}), "log_normal", "exp10_normal", "expit_uniform"]
)
def test_one_tape_serves_a_distribution_whatever_its_numbers(name):
    """Some are built differently for other numbers: exp10_normal is cut only where its base reaches below zero."""
    cache, size = TargetCache(), len(FAMILIES.get(name, FAMILIES["normal"]).arguments)
    for numbers in ([0.9, 1e-200 if name == "exp10_normal" else 1.5, 2, 3, 4], [0.3, 0.8, 1.1, 2.5, 5]):
        target = cache.bind(sl.Model().prior("x", 0, 1).prior("y", 0, 1).observe("p.x + p.y", name, *numbers[:size]))
        # Past 37 sigma SciPy's tail is zero a little before ours is.
        residuals = [target.graph.call(np.clip, node, -37.0, 37.0) for node in target.terms[0].residuals]
        assert_alike(target, [target.log_like_node, *residuals], rtol=1e-7)


def test_a_python_function_gets_arrays_and_no_stand_ins():
    seen = []
    model = (
        sl.Model().prior("x", 0, 1).prior("y", 0, 1).function("f", lambda a: seen.append(type(a)) or 2 * a, "p.x + 1")
    )
    target = model.observe("v.f * p.y", 0, 1).compile()
    assert_alike(target, [target.log_like_node], RNG.normal(size=(2, 10_000)))
    assert set(seen) == {np.ndarray}


def escapes(expression):
    """How many random points of random boxes lie outside the bounds of their box, and whether there are bounds."""
    target, node = target_of(expression)
    graph, rng = target.graph, np.random.default_rng(1)
    ends = {leaf: Span(*(graph.leaf(Parameter(f"{end} {i}")) for end in "ab")) for i, leaf in enumerate(target.leaves)}
    (span,) = bounds.bounds(graph, lowered(graph, [node], target.known), ends)
    if span is None:
        return 0, False
    low, width = rng.uniform(-4, 3, (2, 300)), 10 ** rng.uniform(-2, 0.7, (2, 300))
    inputs = [end for side in zip(*ends.values(), strict=True) for end in side]
    least, most = FusedProgram(graph, span, inputs, target.known)(np.vstack([low, low + width]))
    values = np.array([target.fused(node)(low + width * rng.random(low.shape))[0] for _ in range(30)])
    slack = 1e-9 * (1 + np.abs(values))
    return int(np.sum(np.isfinite(values) & ~((values >= least - slack) & (values <= most + slack)))), True


@pytest.mark.parametrize("form", FORMS)
def test_each_operation_has_bounds_that_hold(form):
    for parts in (["p.x", "p.y", "g.grid.A"], ["g.grid.A", "c.k", "p.x"], ["c.k", "p.y", "p.x"]):
        assert escapes(form.format(*parts)) == (0, True)


@settings(max_examples=300)
@given(EXPRESSIONS)
def test_bounds_hold_for_any_expression(expression):
    assert escapes(expression)[0] == 0


def test_that_fails_on_a_wrong_rule(monkeypatch):
    monkeypatch.setitem(bounds._RULES, np.sin, lambda x: bounds._hull(np.sin(x.low), np.sin(x.high)))
    assert escapes("sin(p.x)")[0] > 0


def test_a_program_within_a_program_has_memory_of_its_own():
    inner, node = target_of("p.x * 3 + p.y")
    model = sl.Model().prior("x", 0, 1).prior("y", 0, 1)
    model.function("nested", lambda x: inner.fused(node)(np.array([-x, x]))[0], "p.x")
    outer = model.var("it", "v.nested + p.x * p.y").output("it").compile()
    x, y = POINTS
    np.testing.assert_allclose(outer.fused(outer.outputs["it"])(POINTS)[0], x * y - 2 * x, atol=1e-14)
