"""Cluster the sets that a model was trained on, and keep what their labels say."""

from typing import Any

from sksupclust._input.labels import is_noise
from sksupclust._input.pair_lists import read_labelled_sets
from sksupclust._input.read_set import ReadSet
from sksupclust._model.result import Result
from sksupclust.assign._known import ALONE, as_list


def predict_beside_labels(est: Any, X: Any, y: Any, read: list[ReadSet]) -> Any:
    """Give labelled rows their ids, leave noise alone, and honour judged pairs."""
    if y is None:
        return Result.of(est, X, read, known=None).labels()
    _, targets, one_set = read_labelled_sets(X, y, est.target, type(est).__name__)
    steering: dict[str, list[Any]]
    if est.target == "labels":
        steering = {"known": list(map(_mark_noise, [y] if one_set else y))}
    else:
        lists = [target.array for target in targets]
        steering = {
            name: [pairs[pairs[:, 2] == same, :2] for pairs in lists]
            for same, name in enumerate(["cannot_link", "must_link"])
        }
    given = {name: own[0] if one_set else own for name, own in steering.items()}
    return Result.of(est, X, read, **given).labels()


def _mark_noise(labels: Any) -> Any:
    """In ``y`` a -1 is a row that is alone, while in ``known`` it is an unknown id."""
    values = as_list(labels)
    if not any(map(is_noise, dict.fromkeys(values))):
        return values
    return [ALONE if is_noise(value) else value for value in values]
