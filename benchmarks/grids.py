"""Lookups against SciPy, importing a large table against reading it, and a fit on a very large grid."""

import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import COMMAND, best_time, run_measured
from pyarrow import csv

import starlord_like as sl

NODES = {1: 200, 2: 60, 3: 30, 4: 14, 5: 9, 6: 6}


def lookups():
    rng, ratios = np.random.default_rng(0), []
    for (size, nodes), count in product(NODES.items(), (1, 8, 100)):
        axes = {f"x{i}": np.sort(rng.random(nodes)) for i in range(size)}
        grid = sl.Grid(axes, {f"y{i}": rng.random((nodes,) * size) for i in range(count)})
        points = np.array([rng.uniform(axis[0], axis[-1], 10_000) for axis in axes.values()])
        scipy = grid.interpolator("y0" if count == 1 else None)
        ratios.append(best_time(scipy, points.T.copy()) / best_time(grid, *points))
    print(f"lookups against SciPy: median {np.median(ratios):.1f}x, worst {min(ratios):.1f}x")


def importing(folder, side):
    x, y, z = (axis.ravel() for axis in np.meshgrid(*(np.linspace(0, 1, n).round(4) for n in (side, 200, 250))))
    order = np.random.default_rng(0).permutation(len(x))
    columns = {"x": x, "y": y, "z": z, "A": np.sin(x + y), "B": x * z + y, "C": np.exp(z - x)}
    table, path = pa.table({name: values[order].round(8) for name, values in columns.items()}), folder / "table.csv"
    csv.write_csv(table, path)
    reading = run_measured([sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})"])[0]
    own = f"from starlord_like.tables.reading import open_table; open_table({str(path)!r}).read(range(6))"
    own_reading = run_measured([sys.executable, "-c", own])[0]
    seconds, peak = run_measured([*COMMAND, "grid", "import", path, "-o", folder / "table.h5"])
    print(
        f"importing {len(x):,} rows: {seconds:.1f} s, {seconds / reading:.2f}x pandas.read_csv, "
        f"{seconds / own_reading:.2f}x our reader; {peak:.0f} MB, {peak * 2**20 / table.nbytes:.1f}x the table"
    )


def large_grid(folder):
    axis = np.linspace(0, 1, 95)
    x, y, z = np.meshgrid(axis, axis, axis, indexing="ij")
    outputs = {f"out{i}": partial(np.add, (x, y, z)[i % 3], i) for i in range(300)}
    sl.Grid({"x": axis, "y": axis, "z": axis}, outputs).save(folder / "large.h5")
    lines = [f'prior.{name} = ["uniform", 0, 1]\nlarge.out{i} = [{i}.5, 0.05]' for i, name in enumerate("xyz")]
    (folder / "large.toml").write_text("\n".join(["[model]", *lines]))
    seconds, peak = run_measured([*COMMAND, "fit", folder / "large.toml"])
    print(f"3 outputs of a {(folder / 'large.h5').stat().st_size / 1e9:.1f} GB grid: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    lookups()
    with tempfile.TemporaryDirectory() as name:
        for side in (20, 200):
            importing(Path(name), side)
        large_grid(Path(name))
