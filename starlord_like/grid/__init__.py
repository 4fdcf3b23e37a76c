"""Tabulated models: the `Grid`, its file, lookups, importers and finding a grid by name."""
