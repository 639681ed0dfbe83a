"""Train the networks that link a list to a reference."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from pretraining.examples import Example
from pretraining.link_tasks import LARGE
from pretraining.modules import TableModule
from pretraining.prior import learn_covariance
from pretraining.refinement import Task
from pretraining.training import Recipe, train_network
from sksupclust._records.hypernetwork import UNIT
from sksupclust._records.link_features import Compared
from sksupclust._records.link_model import LinkModel, Shortlist
from sksupclust._records.link_network import (
    ARCHITECTURE,
    WIDTHS,
    Rivalry,
    estimate_share,
    read_outputs,
    weigh_rivals,
)
from sksupclust._records.posterior import make_prior
from sksupclust._records.pretrained import Weights

#: How often an epoch has each table: derived, large, and all whole ones of a family.
_DERIVED_REPEATS, _LARGE_REPEATS, _WHOLE_REPEATS = 3, 2, 24
_ROWS_PER_LIST, _LISTS_PER_TABLE, _SHARE_EPOCHS = 64, 4, 4
_SHIFT = 1.0  # of a list's log-odds, as on tables that are unlike those of training
_NEVER = 1e4


def _shape_layers(*names: str) -> dict[str, tuple[int, int]]:
    return {
        f"{name} {at}": shape
        for name in names
        for at, shape in enumerate(pairwise(WIDTHS[name]))
    }


class RivalsModule(TableModule):
    """Gives the log-odds that each row gets its right answer, which may be "none"."""

    shapes: ClassVar = _shape_layers("pair", "rivals")

    def forward(
        self,
        features: Tensor,
        entities: Tensor,
        patterns: Tensor,
        same: Tensor,
        none: Tensor,
        **_: Tensor,
    ) -> Tensor:
        first, second, last = (self.layers[f"pair {at}"] for at in range(3))
        outputs = last(second(first(features.float() / UNIT).relu()).relu())
        scores, codes = read_outputs(outputs, torch)
        rivalry = Rivalry.of(entities.numpy(), patterns.numpy())
        rivalry = Rivalry._make(map(torch.from_numpy, rivalry))
        weighed = weigh_rivals(self.stack_weights(), scores, codes, rivalry, torch)
        of_rounds = torch.stack([scores, weighed]).masked_fill(entities < 0, -_NEVER)
        of_none = none[:, None, None].expand(*of_rounds.shape[:-1], 1)
        log_odds = torch.cat([of_rounds, of_none], dim=-1)
        is_right = torch.cat([same, ~same.any(dim=-1, keepdim=True)], dim=-1)
        right, wrong = (
            log_odds.masked_fill(is_not, -_NEVER).logsumexp(dim=-1)
            for is_not in (~is_right, is_right)
        )
        return (right - wrong).clamp(max=30)


class ShareModule(TableModule):
    """Gives the log-odds that each row of a list has its match among its candidates."""

    shapes: ClassVar = _shape_layers("row", "list")

    def forward(self, log_odds: Tensor, weights: Tensor, **_: Tensor) -> Tensor:
        is_row = (weights > 0).float()
        share = estimate_share(self.stack_weights(), log_odds, is_row, torch)
        return (log_odds.logsumexp(dim=-1) + share[:, None])[None]


def train_links(
    tasks: Sequence[Task],
    tables: Path,
    left_out: Collection[str],
    n_epochs: int,
    seed: int,
    folder: Path,
) -> Weights:
    """Return the weights, trained on no table that draws on a family ``left_out``."""
    rng, loaded = np.random.default_rng(seed), list(_load(tasks, tables, left_out))
    order = rng.permutation(np.repeat(range(len(loaded)), [n for _, n in loaded]))
    examples = [_describe_rivals(parts) for parts, _ in loaded]
    shuffled, recipe = [examples[at] for at in order], Recipe(32, 32)
    weights = train_network(
        RivalsModule, shuffled, n_epochs, seed, folder / "rivals", recipe
    )
    model = LinkModel(ARCHITECTURE, weights, make_prior(None, 0), ())
    ranked = [_rank(model, parts) for parts, _ in loaded]
    lists = [
        _draw_list(*ranked[at], loaded[at][0]["has_match"], rng)
        for at in np.tile(order, _LISTS_PER_TABLE)
    ]
    recipe = Recipe(48, _ROWS_PER_LIST, 0.01)
    weights |= train_network(
        ShareModule, lists, _SHARE_EPOCHS, seed, folder / "share", recipe
    )
    weights["prior"] = learn_covariance(
        [_describe_answers(model, *ranked[at]) for at in np.unique(order)]
    )
    return {name: matrix.astype(np.float32) for name, matrix in weights.items()}


def _load(
    tasks: Sequence[Task], tables: Path, left_out: Collection[str]
) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each stored list, and how often an epoch has it."""
    n_whole = Counter(task.family for task in tasks if task.is_whole)
    for task in tasks:
        for path in sorted((tables / str(task.seed)).glob("*.npz")):
            parts = dict(np.load(path))
            count = _LARGE_REPEATS if parts["n_stored"] > LARGE / 4 else 1
            if task.is_whole:
                count = max(_WHOLE_REPEATS // n_whole[task.family], 2)
            elif task.family is not None:
                count = _DERIVED_REPEATS
            if str(parts["family"]) not in left_out:
                yield parts, count


def _make_example(of_table: Any, of_rows: Any, same: np.ndarray) -> Example:
    ones = np.ones(len(same), np.float32)
    return Example(
        {"n_rows": np.float32(0), **of_table}, of_rows, ones, ones, same, len(same)
    )


def _describe_rivals(parts: dict[str, Any]) -> Example:
    """State the list's share of matches, so that the networks need not learn it."""
    has_match = parts["has_match"]
    none = np.log((np.sum(~has_match) + 1) / (has_match.sum() + 1), dtype=np.float32)
    of_rows = {n: parts[n] for n in ("features", "entities", "patterns", "same")}
    return _make_example({"none": none}, of_rows, has_match | True)


def _rank(model: LinkModel, parts: dict[str, Any]) -> tuple[Shortlist, np.ndarray]:
    """Return the shortlist, and which of its entities are right."""
    entities, features = parts["entities"], parts["features"]
    compared = Compared(features, features[..., :0], parts["patterns"], entities < -1)
    shortlist = model.shortlist(compared, np.indices(entities.shape)[1], entities)
    same = np.take_along_axis(parts["same"], shortlist.candidates, axis=1)
    return shortlist, same & (shortlist.candidates >= 0)


def _draw_list(
    shortlist: Shortlist,
    same: np.ndarray,
    has_match: np.ndarray,
    rng: np.random.Generator,
) -> Example:
    """Draw rows, of which a random share has a match."""
    share, sizes = rng.beta(1, 0.6), np.bincount(has_match, minlength=2) + 1e-9
    rates = np.where(has_match, share / sizes[1], (1 - share) / sizes[0]) + 1e-9
    count = min(len(rates), _ROWS_PER_LIST)
    rows = rng.choice(len(rates), count, p=rates / rates.sum())
    log_odds = shortlist.log_odds[rows] + np.float32(rng.normal(0, _SHIFT))
    return _make_example({}, {"log_odds": log_odds}, same[rows].any(axis=1))


def _describe_answers(
    model: LinkModel, shortlist: Shortlist, same: np.ndarray
) -> tuple[Example, np.ndarray, np.ndarray]:
    """Return each row's best two entities, as the posterior reads them."""
    shortlist = shortlist.with_share(model.estimate_share(shortlist))
    rows, places = np.nonzero(shortlist.candidates[:, :2] >= 0)
    theta = np.zeros(shortlist.describe().shape[-1])
    example = _make_example({}, {}, same[rows, places])
    example = example._replace(n_matches=example.same.sum())
    return example, *shortlist.take(rows).isolate(places, theta)
