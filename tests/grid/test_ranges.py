"""Bounds on a grid in boxes, against SciPy's interpolator, and the copies of bundled grids that are kept on disk."""

from itertools import product

import numpy as np
import pytest

import starlord_like as sl
from starlord_like.grid.keeping import kept_in


def random_grid(shape, holes, rng):
    inputs = {f"x{i}": np.cumsum(rng.uniform(0.1, 1, length)) for i, length in enumerate(shape)}
    outputs = {f"y{i}": np.where(rng.random(shape) < holes, np.nan, rng.normal(size=shape)) for i in range(10)}
    return sl.Grid(inputs, outputs)


def random_boxes(grid, rng, count=300):
    starts, spans = (np.array([[part(nodes)] for nodes in grid.inputs.values()]) for part in (np.min, np.ptp))
    low = starts + spans * rng.uniform(-0.1, 1, (len(starts), count))
    return low, low + spans * 10 ** rng.uniform(-3, 0.1, low.shape)


@pytest.mark.parametrize("holes", [0, 0.05])
@pytest.mark.parametrize("shape", [(3000,), (90, 70), (5, 1, 400), (30, 20, 25), (6, 5, 7, 4, 5)])
def test_every_value_and_slope_lies_within_its_box(shape, holes):
    rng = np.random.default_rng(0)
    grid = random_grid(shape, holes, rng)
    low, high = random_boxes(grid, rng)
    least, greatest = grid.ranges(["y9", "y0", "y2"], [None, None, "x0"])(low, high)
    for _ in range(50):
        points = low + (high - low) * rng.random(low.shape)
        values = np.vstack([grid.interpolator(["y9", "y0"])(points.T).T, grid.lookup(["y2"], ["x0"])(*points)])
        assert np.all(np.isnan(values) | ((values >= least - 1e-9) & (values <= greatest + 1e-9)))


def test_a_box_within_a_cell_is_bounded_by_its_own_corners():
    rng = np.random.default_rng(1)
    grid = random_grid((4, 4, 4), 0, rng)
    low, high = np.sort([rng.uniform(nodes[1], nodes[2], (2, 100)) for nodes in grid.inputs.values()], axis=1).swapaxes(
        0, 1
    )
    corners = [grid.interpolator("y0")(np.where(np.c_[list(up)], high, low).T) for up in product((0, 1), repeat=3)]
    np.testing.assert_allclose(
        grid.ranges(["y0"])(low, high)[:, 0], [np.min(corners, 0), np.max(corners, 0)], atol=1e-12
    )


def test_a_box_off_the_grid_or_in_a_hole_has_no_values():
    grid = sl.Grid({"x": [0, 1, 2, 3]}, {"y": [0, np.nan, 2, 3]})
    ends = grid.ranges(["y"])(np.array([[-2, 0.2, 3.5, 1.5]]), np.array([[-1, 1.8, 4, 2.5]]))
    np.testing.assert_array_equal(ends[:, 0], [[np.nan] * 3 + [2], [np.nan] * 3 + [2.5]])


@pytest.mark.parametrize("fault", ["none", "cut", "scrambled", "stale", "no room"])
def test_what_is_kept_on_disk_is_right_or_made_again(fault, tmp_path):
    made, folder = [], tmp_path / "kept"
    if fault == "no room":
        folder.write_text("a file in the way")

    def read(stamp="1"):
        return kept_in(folder, stamp, "table", lambda: made.append(1) or np.arange(1000.0))

    read()
    for path in folder.glob("*"):
        content = path.read_bytes()
        path.write_bytes(
            {"cut": content[:999], "scrambled": content[:999] + bytes(99) + content[1098:]}.get(fault, content)
        )
    np.testing.assert_array_equal(read("2" if fault == "stale" else "1"), np.arange(1000))
    assert (len(made), len(list(folder.glob("*")))) == (1 + (fault != "none"), fault != "no room")
