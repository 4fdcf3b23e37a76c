import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import starlord_like as sl


@given(
    shape=st.lists(st.integers(1, 6), min_size=1, max_size=4),
    outputs=st.sampled_from([1, 3, 11]),
    scale=st.sampled_from([1e-200, 1e-8, 1.0, 1e12]),
    has_holes=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_agrees_with_scipy(shape, outputs, scale, has_holes, seed):
    rng = np.random.default_rng(seed)
    axes = {f"x{i}": scale * (np.cumsum(10 ** rng.uniform(-5, 1, n)) - 1) for i, n in enumerate(shape)}
    values = scale * rng.normal(size=(outputs, *shape))
    values[rng.random(values.shape) < 0.1 * has_holes] = np.nan
    grid = sl.Grid(axes, {f"y{i}": table for i, table in enumerate(values)})

    points = np.array([a[0] + (a[-1] - a[0]) * rng.uniform(-0.05, 1.05, 300) for a in axes.values()])
    ours = np.array(list(grid(*points).values())).T
    np.testing.assert_allclose(ours, grid.interpolator()(points.T), rtol=1e-9, atol=1e-12 * scale)
    # On the nodes, the ends included, the values come back exactly, even next to holes.
    at_nodes = grid(*np.meshgrid(*axes.values(), indexing="ij"))
    np.testing.assert_array_equal(list(at_nodes.values()), values)


def test_eight_inputs():
    axes = {f"x{i}": np.array([0.0, 1, 3]) for i in range(8)}
    grid = sl.Grid(axes, {"y": sum(i * x for i, x in enumerate(np.meshgrid(*axes.values(), indexing="ij")))})
    points = np.random.default_rng(0).uniform(0, 3, (8, 50))
    np.testing.assert_allclose(grid(*points, outputs="y"), np.arange(8) @ points)


def test_broadcasts_and_takes_names():
    grid = sl.Grid({"x": [0, 1], "y": [2, 0]}, {"A": np.float32([[2, 0], [12, 10]])})
    np.testing.assert_allclose(grid([[0.5], [1]], y=[0, 1, 2], outputs="A"), [[5, 6, 7], [10, 11, 12]])
    assert np.isnan(grid([-1e-12, np.nan, np.inf], 1)["A"]).all()
    assert grid["A"].dtype == np.float32


def test_slope_is_that_of_the_cell():
    grid = sl.Grid({"x": [0, 1, 3]}, {"A": [0, 2, 3]})
    np.testing.assert_allclose(grid.lookup(["A"], ["x"])(np.array([0, 0.5, 1, 3])), [[2, 2, 0.5, 0.5]])


def test_only_the_outputs_used_are_read():
    grid = sl.Grid({"x": [0, 1]}, {"A": lambda: [0, 1], "B": lambda: pytest.fail("B was read")})
    posterior = sl.fit(sl.Model(grid).prior("x", "uniform", 0, 1).observe("A", 0.5, 0.1), seed=1)
    assert posterior["x"].mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        ({"x": [0, 2, 1]}, {"A": [1, 2, 3]}, "in order"),
        ({"x": [0, 1], "y": [0, 1, 2]}, {"A": np.zeros((3, 2))}, "indexing='ij'"),
        ({"x": [0, 1]}, {"x": [1, 2]}, "used twice"),
        ({"log g": [0, 1]}, {"A": [1, 2]}, "log_g"),
        ({"x": [0, np.nan]}, {"A": [1, 2]}, "finite"),
        ({"x": [-1e308, 1e308]}, {"A": [1, 2]}, "larger unit"),
    ],
)
def test_bad_grids(inputs, outputs, message):
    with pytest.raises(sl.InputError, match=message):
        sl.Grid(inputs, outputs)


def test_values_and_slopes_along_several_inputs_come_from_one_lookup():
    x, y = np.array([0.0, 1, 3]), np.array([-1.0, 0, 0.5, 2])
    grid = sl.Grid({"x": x, "y": y}, {"A": np.outer(x, y), "B": np.add.outer(2 * x, 5 * y)})
    at_x, at_y = np.array([0, 0.4, 1, 3]), np.array([2, 0.1, 0, -1])
    rows = grid.lookup(["A", "B", "A", "B", "A"], ["y", "x", None, "y", "x"])(at_x, at_y)
    np.testing.assert_allclose(rows, [at_x, [2] * 4, at_x * at_y, [5] * 4, at_y], atol=1e-12)


@pytest.mark.parametrize(
    "nodes", [np.arange(5, 10.31, 0.05), np.linspace(-0.7, 0.3, 31), np.arange(1.0, 809), [0.1, 0.4]]
)
def test_each_node_of_an_even_axis_is_read_between_holes(nodes):
    """Rounding must not move a node into the cell next to it."""
    nodes, values = np.array(nodes), np.arange(len(nodes), dtype=float)
    for holes in (values % 2 == 0, values % 2 == 1):
        grid = sl.Grid({"x": nodes}, {"A": np.where(holes, np.nan, values)})
        np.testing.assert_array_equal(grid.lookup(["A"])(nodes)[0], np.where(holes, np.nan, values))
    slopes = sl.Grid({"x": nodes}, {"A": values**2}).lookup(["A"], ["x"])(nodes)[0]
    expected = np.diff(values**2) / np.diff(nodes)
    np.testing.assert_allclose(slopes, np.append(expected, expected[-1]), rtol=1e-11)


def test_a_wide_even_axis_resolves_small_values():
    grid = sl.Grid({"x": [0.0, 1e15]}, {"A": [0.0, 1e15]})
    np.testing.assert_allclose(grid.lookup(["A"])(np.array([2.0, 500.0]))[0], [2, 500])
