"""What each command does, by the public methods of a register or of a link."""

from sksupclust._commands.cluster import cluster
from sksupclust._commands.link import link
from sksupclust._commands.queries import delete, explain, export, review, search, teach

__all__ = [
    "cluster",
    "delete",
    "explain",
    "export",
    "link",
    "review",
    "search",
    "teach",
]
