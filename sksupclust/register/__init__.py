"""Keep records and their entities in one file, with ids that last."""

from sksupclust.register._register import Register

__all__ = ["Register"]
