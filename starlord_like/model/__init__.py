"""The model language: expressions, distributions and model files, compiled to a `Target`."""
