"""Everything that knows what a star is. It builds ordinary models."""
