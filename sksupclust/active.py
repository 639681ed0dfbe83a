"""Cluster a table with no labels, by answering questions about pairs of its rows."""

from sksupclust._active.labeler import ActiveLabeler

__all__ = ["ActiveLabeler"]

ActiveLabeler.__module__ = __name__
