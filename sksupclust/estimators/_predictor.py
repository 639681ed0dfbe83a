"""Where stored predictions look for their class."""

from sksupclust._model.result import PerSetList

__all__ = ["PerSetList"]
