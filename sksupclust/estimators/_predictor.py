"""Where stored predictions look for their class."""

from sksupclust._predict import PerSetList

__all__ = ["PerSetList"]
