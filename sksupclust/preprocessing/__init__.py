"""Turn tables into sets, and run scikit-learn's transformers on them."""

from sksupclust.preprocessing._per_set import PerSet
from sksupclust.preprocessing._sample import sample_sets
from sksupclust.preprocessing._tables import join_labels, split_sets

__all__ = ["PerSet", "join_labels", "sample_sets", "split_sets"]

# Pickles then name the public module, and survive a move of the private ones.
PerSet.__module__ = __name__
