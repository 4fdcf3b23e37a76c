"""The result of a fit: its draws, summary, verdict and file."""
