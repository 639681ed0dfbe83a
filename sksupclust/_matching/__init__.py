"""Describe and score pairs of rows, without torch."""
