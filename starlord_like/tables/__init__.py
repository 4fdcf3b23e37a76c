"""Files as people have them, read into named columns."""
