"""The networks that the record model arrives at for one table."""

from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._input.read_set import ReadSet
from sksupclust._matching.candidates import Candidates
from sksupclust._matching.compare import Name
from sksupclust._matching.context import Contexts
from sksupclust._matching.evidence import Evidence


class TableModel(NamedTuple):
    """Scores further pairs of that table as it scored the first; it learns nothing."""

    names: list[Name]
    networks: Floats
    contexts: list[Floats]  # the networks of each pass over the context
    shift: float

    def score(self, read: ReadSet, pairs: Candidates) -> Floats:
        """Return the log-odds. Pairs that the set lists itself have no context."""
        odds = Evidence(read, pairs, self.names).score(self.networks)
        if read.candidates is not None:
            return odds
        for networks in self.contexts:
            Contexts(*pairs[:2], odds, len(read)).correct(odds, networks)
        return odds + np.float32(self.shift)
