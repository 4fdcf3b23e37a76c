"""Covering a posterior block by block, so that no peak on a grid is lost."""
