"""From tables and arrays as they were downloaded to a `Grid`."""
