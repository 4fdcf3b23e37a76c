"""Many fits: columns, workers and resuming."""
