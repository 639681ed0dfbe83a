"""Continuous clustering: pull representatives together along the edges of a graph."""
