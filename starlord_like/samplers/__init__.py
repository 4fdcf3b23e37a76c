"""Samplers. Each sees a `Density` and a random generator, and returns a `Sample`."""
