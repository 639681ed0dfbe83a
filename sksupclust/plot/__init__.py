"""Pictures of clusters, pair probabilities and training. They need matplotlib."""

from sksupclust.plot._affinity import AffinityDisplay
from sksupclust.plot._clusters import ClusterDisplay
from sksupclust.plot._eigengap import EigengapDisplay
from sksupclust.plot._history import HistoryDisplay

__all__ = ["AffinityDisplay", "ClusterDisplay", "EigengapDisplay", "HistoryDisplay"]
