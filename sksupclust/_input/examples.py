"""Pair the training sets with their targets, and warn of labels that cannot teach."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import Target

_FEWEST_MATCHES = 5
_FEW_PAIRS = 1000  # of one kind, these only nudge a pretrained model


def make_examples(
    sets: Sequence[ReadSet], targets: Sequence[Target], *, required: bool
) -> list[Example]:
    """Return the sets that have a labelled pair, with their copies merged."""
    usable = [
        (read, target)
        for read, target in zip(sets, targets, strict=True)
        if len(target.labelled_rows()) > 1
    ]
    examples = [_merge_copies(*pair, keep_two=False) for pair in usable]
    if _count_up_to(examples, _FEWEST_MATCHES)[1] < _FEWEST_MATCHES:
        # Copies are then all that shows what belongs together.
        examples = [_merge_copies(*pair, keep_two=True) for pair in usable]
    examples = [one for one in examples if len(one.target.labelled_rows()) > 1]
    if required and not examples:
        raise ValueError(
            f"None of the {len(sets)} sets has two labelled elements, so there is no "
            "pair to learn from (1 sample is not enough). Label more elements."
        )
    return examples


def warn_if_one_sided(examples: Sequence[Example], *, is_pretrained: bool) -> bool:
    """Warn if all labelled pairs are together, or all apart; say whether it warned."""
    apart, together = _count_up_to(examples, 1)
    if is_pretrained and apart + together < _FEW_PAIRS:
        return False
    if not together:
        warnings.warn(
            "No two training rows are together, so the model cannot learn what is. "
            "Check that y holds clusters, not row ids, and that no set cuts them up.",
            stacklevel=2,
        )
    elif not apart:
        warnings.warn(
            "No two training rows are apart, so the model cannot learn where a cluster "
            "ends. Give it sets that hold several clusters each.",
            stacklevel=2,
        )
    return not (apart and together)


def _merge_copies(read: ReadSet, target: Target, *, keep_two: bool) -> Example:
    assert read.element is not None
    if read.element.max() < 0:
        return Example(read, target.take(read.rows))
    if len(read) == len(target) and read.element[0] >= 0:
        return Example(replace(read, element=None), target.take(read.rows))
    element = read.element.astype(np.intp)
    elements, target = target.merge_copies(element, read.gaps | keep_two)
    if np.array_equal(elements, np.arange(len(read))):
        return Example(replace(read, element=None), target)  # with what it has cached
    return Example(ReadSet(read.source, read.rows[elements]), target)


def _count_up_to(examples: Sequence[Example], enough: int) -> tuple[int, int]:
    """Count the pairs that are apart and together, until both are enough."""
    apart = together = 0
    for example in examples:
        judged, matches = example.target.count_pairs()
        apart, together = apart + judged - matches, together + matches
        if min(apart, together) >= enough:
            break
    return apart, together
