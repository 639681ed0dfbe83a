"""The pretrained networks that say which of its candidates a row is, if any.

One sums up each pair, and one weighs it against the row's other candidates. Neither
sees another row of the list, nor how many duplicates a table has. A third reads the
whole list, and gives one number: how likely its rows are to have a match. The arrays
are NumPy's, or in training torch's, and their last axes are rows and candidates.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._records.link_features import N_FEATURES

#: Other layers or inputs need a new name.
ARCHITECTURE = "candidates and rivals"
N_CODES = 16  # what the first network makes of a pair, beside its score
_N_OF_RIVALS = 7
#: The widths of each network, from its inputs to its outputs.
WIDTHS = {
    "pair": (N_FEATURES, 96, 48, 1 + N_CODES),
    "rivals": (2 * N_CODES + _N_OF_RIVALS, 48, 24, 1),
    "row": (4, 32, 16),
    "list": (16, 32, 1),
}
#: Scores: the highest, and that of a rival which every candidate has.
_SUREST, _NOBODY = 12, -8
_FEW_ROWS = 5  # a list of so many moves the odds half as far as a long one


class Rivalry(NamedTuple):
    """How each row's candidates stand to one another."""

    is_present: Any  # (rows, candidates), as 1 or 0
    is_same: Any  # (rows, candidates, candidates): whether of one entity
    n_as_equal: Any  # (rows, candidates): the rivals that are equal where this one is

    @classmethod
    def of(cls, entities: Indices, patterns: Indices) -> "Rivalry":
        """Take each candidate's entity, or -1, and the columns in which it is equal."""
        is_present = entities >= 0
        is_same = entities[..., None] == entities[..., None, :]
        is_as_equal = patterns[..., None] & ~patterns[..., None, :] == 0
        n_as_equal = (is_as_equal & ~is_same & is_present[..., None, :]).sum(axis=-1)
        return cls(*(p.astype(np.float32) for p in (is_present, is_same, n_as_equal)))


def read_outputs(outputs: Any, xp: Any) -> tuple[Any, Any]:
    """Return the scores and the codes in what the first network gives."""
    return _SUREST * xp.tanh(outputs[..., 0] / _SUREST), xp.tanh(outputs[..., 1:])


def weigh_rivals(
    weights: Mapping[str, Any], scores: Any, codes: Any, rivalry: Rivalry, xp: Any
) -> Floats:
    """Return the log of each candidate's odds against "none", where that is as likely.

    The odds of an entity are the sum of its rows'.
    """
    is_present, is_same, n_as_equal = rivalry
    odds = xp.exp(scores) * is_present
    of_rivals, n_own = (1 - is_same) * odds[..., None, :], is_same.sum(-1)
    total = of_rivals.sum(-1) + float(np.exp(_NOBODY))
    standing = [
        scores / 4,
        xp.log(total) / 4,
        xp.tanh((scores - xp.log(total)) / 3),
        ((is_same * scores[..., None, :]).sum(-1) / n_own - scores) / 4,
        xp.log(n_own),
        xp.log1p(n_as_equal),
        1 / (1 + n_as_equal),
    ]
    rivals = of_rivals @ codes / total[..., None]
    inputs = xp.concatenate([codes, rivals, xp.stack(standing, -1)], -1)
    return scores + _run(weights, "rivals", inputs)[..., 0] - xp.log(n_own)


def estimate_share(
    weights: Mapping[str, Any], log_odds: Any, is_row: Any, xp: Any
) -> Any:
    """Return the log-odds that a row of a list has a match.

    It reads the ``log_odds`` of each row's three best entities. Expectation
    maximisation would read only their level, and so find no match at all in a list
    whose matches are less alike than usual. This reads their leads too.
    """
    first, second, third = (log_odds[..., at].clip(-14, 14) / 4 for at in range(3))
    leads = xp.tanh(first - second), xp.tanh(second - third)
    rows = xp.tanh(_run(weights, "row", xp.stack([first, second, *leads], -1)))
    n_rows = is_row.sum(-1)
    mean = (rows * is_row[..., None]).sum(-2) / n_rows[..., None].clip(min=1)
    return _run(weights, "list", mean)[..., 0] * n_rows / (n_rows + _FEW_ROWS)


def _run(weights: Mapping[str, Any], name: str, hidden: Any) -> Any:
    for at in range(len(WIDTHS[name]) - 1):
        layer = weights[f"{name} {at}"]
        hidden = (hidden.clip(min=0) if at else hidden) @ layer[:-1] + layer[-1]
    return hidden
