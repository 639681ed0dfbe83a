"""Take up a fit that a crash or Ctrl-C cut short."""

from collections.abc import Iterator, Sequence
from typing import Any

from sksupclust._budget import FitBudget
from sksupclust._input.read_set import Example
from sksupclust._model.lineage import Unfinished
from sksupclust._model.model import Model
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._neural.training.fingerprint import (
    fingerprint,
    hash_values,
    open_checkpoint,
)


def resume(
    est: Any, model: Model, budget: FitBudget, examples: Sequence[Example]
) -> tuple[FitBudget, Unfinished]:
    """Open this fit's checkpoint, and set the model back to where a saved run began."""
    scorer, lineage = model.scorer, model.lineage
    assert isinstance(scorer, NetworkScorer)
    fit = fingerprint(est, _describe(examples))
    if lineage.unfinished is not None and lineage.unfinished[0] == fit:
        run = Unfinished(*lineage.unfinished)
    else:
        origin = [] if budget.from_scratch else [scorer.get_state()["weights"]]
        name = hash_values([fit], origin)
        run = Unfinished(fit, name, len(scorer.history), len(lineage.seen))
    checkpoint = open_checkpoint(est, run.checkpoint, budget.seed, budget.start)
    if checkpoint.saved is not None:  # it holds whatever came after these
        scorer.history = scorer.history[: run.n_epochs]
        model.lineage = lineage._replace(seen=lineage.seen[: run.n_seen])
    model.seed, start = checkpoint.seed, checkpoint.start
    return budget._replace(checkpoint=checkpoint, seed=model.seed, start=start), run


def _describe(examples: Sequence[Example]) -> Iterator[Any]:
    """Yield the values that a fingerprint of the training data must cover."""
    for read, target in examples:
        yield from (read.table, target.array, read.hash_rows())
