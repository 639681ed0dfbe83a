"""What a model has been trained on, which retraining and checkpoints must know."""

from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Hashes

_UNKNOWN_SHARE = 0.1  # cautious, so that new sets do not overwrite what was learned


class Unfinished(NamedTuple):
    """A fit that Ctrl-C cut short, and what the model had before it."""

    fit: str  # the fingerprint of its settings and data
    checkpoint: str
    n_epochs: int
    n_seen: int


class Lineage(NamedTuple):
    """The hashes of the sets, or of a large set's rows, that training has seen."""

    seen: Hashes = np.empty(0, np.uint32)
    complete: bool = True  # false if training saw sets whose hashes are not here
    unfinished: tuple[str, str, int, int] | None = None

    def share_of(self, seen_now: Hashes) -> float:
        """Return the share that one fit's data has in all that has been seen."""
        if not self.complete:
            return _UNKNOWN_SHARE
        return len(np.unique(seen_now)) / len(np.union1d(self.seen, seen_now))

    def after(
        self, seen_now: Hashes, unfinished: Unfinished | None = None
    ) -> "Lineage":
        """Return the lineage after one more fit."""
        seen = np.r_[self.seen, np.setdiff1d(seen_now, self.seen)]
        return Lineage(
            seen, self.complete, None if unfinished is None else unfinished[:]
        )
