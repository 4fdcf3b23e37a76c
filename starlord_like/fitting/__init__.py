"""Running a model through a sampler to a posterior, once or on simulated data."""
