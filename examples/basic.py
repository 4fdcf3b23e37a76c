"""The basic case: a table x, y, z -> A, B, C, and measurements of A, B and C.

This also saves the grid in the current folder, for basic.toml.
"""

import numpy as np

import starlord_like as sl

axes = {"x": np.linspace(0, 3, 31), "y": np.linspace(0, 3, 25), "z": np.linspace(-2, 2, 21)}
x, y, z = np.meshgrid(*axes.values(), indexing="ij")
outputs = {"A": x + 0.3 * y * z + 0.1 * y**2, "B": y * np.sqrt(1 + x) + 0.2 * z, "C": z - 0.25 * y * np.sin(x)}
grid = sl.Grid(axes, outputs, name="basic")
grid.save("basic.h5", compress=True)

model = sl.Model(grid)
model.prior("x", "uniform", 0, 3).prior("y", "uniform", 0, 3).prior("z", "uniform", -2, 2)
model.observe("A", 1.5, 0.2).observe("B", 2.3, 0.15).observe("C", -0.5, 0.05)

posterior = sl.fit(model, seed=1)
print(posterior)
