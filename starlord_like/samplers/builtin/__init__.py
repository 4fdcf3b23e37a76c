"""The default sampler: annealed importance sampling from a mixture that follows every peak."""
