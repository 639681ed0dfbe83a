"""Pair scorers: each learns same-cluster probabilities, and owns its fitted state."""
