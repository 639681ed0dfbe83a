"""What each command does, by the public methods of a register."""

from sksupclust._commands.cluster import cluster
from sksupclust._commands.queries import explain, review, search, teach

__all__ = ["cluster", "explain", "review", "search", "teach"]
