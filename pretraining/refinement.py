"""Train the second stage, on real tables and on generated ones."""

import warnings
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from pretraining.derived_tables import derive_table
from pretraining.examples import Example, compare_table
from pretraining.modules import RefinementModule
from pretraining.prior import learn_prior
from pretraining.real_tables import TRAIN, list_tables, read_table
from pretraining.tables.varied import make_varied_table
from pretraining.training import Recipe, train_network
from sksupclust._records.gate import apply_gate
from sksupclust._records.pretrained import BOTH_STAGES, Pretrained
from sksupclust._records.refinement import Standing
from sksupclust._records.role_features import RoleFeatures, measure_likeness
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel
from sksupclust._records.table_summary import draw_by_priority
from sksupclust._threads import use_threads

#: Derived tables for every 100 generated ones. Cohen's six lists are much alike.
_DERIVED = {"autofj": 8, "bib": 4, **{f: 0.8 for f in TRAIN if f.startswith("cohen")}}
_USUALLY_DERIVED, _PAIRS_KEPT = 2, 3000
_LARGE, _LARGE_REPEATS = 10_000, 4  # rows of a generated table, which is rare and dear
_WHOLE_REPEATS = 24  # of each family's whole tables together, in an epoch
_RECIPE = Recipe(tables_per_step=32, pairs_per_table=160, decay=0.2)


class Task(NamedTuple):
    """One training table: a generated one, a real one, or one derived from that."""

    seed: int
    family: str | None = None
    path: Path | None = None
    is_whole: bool = False

    def read(self, data: Path | None) -> tuple[Any, Any, str | None]:
        """Return the table, its labels, and the family on which it draws."""
        if self.path is None:
            return make_varied_table(self.seed, data)
        table, labels = read_table(self.path, "train")
        if not self.is_whole:
            table, labels = derive_table(table, labels, self.seed)
        return table, labels, self.family


def list_tasks(data: Path | None, first_seed: int, n_generated: int) -> Iterator[Task]:
    """Yield the tables of the second stage. With no ``data``, all are generated."""
    for family in TRAIN if data is not None else ():
        paths = list_tables(data, family)
        count = round(_DERIVED.get(family, _USUALLY_DERIVED) * n_generated / 100)
        for number in range(-len(paths), count):
            seed = zlib.crc32(f"{family} {number} {first_seed}".encode())
            yield Task(seed, family, paths[number % len(paths)], number < 0)
    yield from map(Task, range(first_seed, first_seed + n_generated))


def store_example(
    task: Task, first_stage: Pretrained, data: Path | None, folder: Path
) -> None:
    """Save what the second stage reads of a table, unless an earlier run has."""
    if (path := folder / f"{task.seed}.npz").exists():
        return
    table, labels, family = task.read(data)
    with use_threads(1), warnings.catch_warnings(action="ignore"):
        parts = describe_table(table, labels, first_stage, task.seed)
    if parts is not None:
        with path.with_suffix(".part").open("wb") as file:
            np.savez(file, family=family or "", **parts)
        path.with_suffix(".part").rename(path)


def describe_table(
    table: Any, labels: np.ndarray, first_stage: Pretrained, seed: int
) -> dict[str, Any] | None:
    """Take the package's steps up to the second stage, and sample its inputs."""
    if (compared := compare_table(table, labels)) is None or not len(compared[0]):
        return None
    (evidence, same), settings = compared, PredictionSettings()
    records, names = evidence.read.records, list(evidence.names)
    networks = first_stage.write_networks(evidence, settings.pairs_to_read)
    graph, is_open, evidence = apply_gate(
        evidence, networks, settings, spares_best=True
    )
    inputs, open_pairs = evidence.take(), np.flatnonzero(is_open)
    graph.log_odds[is_open] = log_odds = networks.predict(inputs)
    features = RoleFeatures(records, names).describe(
        inputs, *evidence.positions, log_odds
    )
    codes = np.zeros((len(is_open), 1), dtype=np.int8)
    codes[is_open, 0] = likeness = measure_likeness(features)
    model = TableModel(names, settings, networks, first_stage.list_passes())
    graph = model.settle(graph._replace(codes=codes))[1]

    log_odds, same = graph.log_odds[is_open], same[is_open]
    doubt = expit(2 + log_odds) * expit(2 - log_odds)
    rates = 0.02 + same / 2 + doubt + 0.3 * expit(log_odds) + (likeness / 127) ** 4
    chances = np.random.default_rng(seed).random(len(rates), np.float32)
    drawn, weights = draw_by_priority(rates.astype(np.float32), _PAIRS_KEPT, chances)
    standing = Standing(graph, len(records.source_hashes) + 1)
    habits = standing.measure_habits(slice(None), graph.n_rows)
    pairs = open_pairs[drawn]
    return {
        "n_rows": np.float32(graph.n_rows),
        "features": features[drawn],
        "standing": standing.describe(pairs, habits),
        "odds": log_odds[drawn],
        "is_across": standing.sources[graph.left[pairs]]
        != standing.sources[graph.right[pairs]],
        "weights": weights,
        "rates": rates[drawn].astype(np.float32),
        "same": same[drawn],
        "n_matches": same.sum(),
    }


def train_refinement(
    first_stage: Pretrained,
    tasks: Sequence[Task],
    tables: Path,
    left_out: Collection[str],
    n_epochs: int,
    seed: int,
    folder: Path,
) -> Pretrained:
    """Return both stages, trained on no table that draws on a family ``left_out``."""
    n_whole = Counter(task.family for task in tasks if task.is_whole)
    examples, repeated = [], []
    for task in tasks:
        if not (path := tables / f"{task.seed}.npz").exists():
            continue
        with np.load(path) as stored:
            if str(stored["family"]) in left_out:
                continue
            of_pairs = {
                n: stored[n] for n in ("features", "standing", "odds", "is_across")
            }
            rest = (stored[name] for name in ("weights", "rates", "same", "n_matches"))
            examples.append(
                example := Example({"n_rows": stored["n_rows"]}, of_pairs, *rest)
            )
        if task.is_whole:
            count = max(_WHOLE_REPEATS // n_whole[task.family], 2)
        elif task.family is None:
            count = _LARGE_REPEATS if example.of_table["n_rows"] > _LARGE else 1
        else:
            count = 2
        repeated += [example] * count
    order = np.random.default_rng(seed).permutation(len(repeated))
    shuffled = [repeated[at] for at in order]
    weights = train_network(RefinementModule, shuffled, n_epochs, seed, folder, _RECIPE)
    rounded = {name: matrix.astype(np.float16) for name, matrix in weights.items()}
    model = Pretrained(BOTH_STAGES, first_stage.weights | rounded)
    model.weights["prior"] = learn_prior(model, examples).astype(np.float32)
    return model
