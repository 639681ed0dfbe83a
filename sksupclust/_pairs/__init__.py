"""Describe and score pairs of any elements, without torch."""
