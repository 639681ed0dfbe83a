"""Mix several scorers' pair probabilities, and learn how from held-out pairs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from sksupclust._arrays import Floats, Table, log_odds
from sksupclust._input.read_set import Example
from sksupclust._input.targets import Pairs
from sksupclust.assign._edge_scores import LEAST_PROBABILITY, EdgeScores
from sksupclust.assign._scores import MatrixScores, PairScores

# Alike members share the weight, and one with little is not worth its time to predict.
_SHRINKAGE, _LEAST_WEIGHT = 0.02, 0.08
_MOST_PAIRS = 300_000  # ample for a few weights and lines
_CALIBRATION_PRIOR = 5.0  # in pairs' worth of evidence that none is needed


#: The slope and the intercept of Platt's correction to log-odds.
Line = tuple[float, float]
_UNCHANGED = 1.0, 0.0


class Mix(NamedTuple):
    """A weighted mean of probabilities, each calibrated, which is calibrated again."""

    weights: dict[str, float]
    lines: dict[str, Line]
    line: Line = _UNCHANGED

    def apply(self, members: Mapping[str, Sequence[Table]]) -> Table:
        """Mix one set's matrices. Those of one name are averaged as log-odds first.

        If any is sparse, the result has the pairs that a sparse one has.
        """
        matrices = [matrix for name in self.weights for matrix in members[name]]
        pairs, n = scored_pairs(matrices), matrices[0].shape[0]
        means = {
            name: _mean_by_odds([_look_up(matrix, pairs) for matrix in members[name]])
            for name in self.weights
        }
        mixed = self.combine(means).astype(np.float32)
        if pairs is None:
            np.fill_diagonal(mixed, 1)
            return mixed
        upper = sparse.csr_array((np.maximum(mixed, LEAST_PROBABILITY), pairs), (n, n))
        return upper + upper.T

    def combine(self, probabilities: Mapping[str, Floats]) -> Floats:
        """Mix each name's probabilities, in which NaN marks an unscored pair."""
        values = [_correct(probabilities[n], self.lines.get(n)) for n in self.weights]
        return _correct(_mean(values, list(self.weights.values())), self.line)


class JudgedPairs(NamedTuple):
    """Held-out pairs: each name's probabilities, NaN where unscored, and the truth."""

    probabilities: dict[str, Floats]
    same: Floats


def as_scores(matrices: Sequence[Table]) -> PairScores:
    """Offer matrices, all sparse or all dense, to the assigners."""
    if sparse.issparse(matrices[0]):
        return EdgeScores(matrices)
    return MatrixScores(matrices)


def as_matrices(scores: PairScores) -> list[Table]:
    """Undo ``as_scores``."""
    edges = [scores.edges(index) for index in range(len(scores.sizes))]
    return list(scores.matrices() if edges[0] is None else edges)


def scored_pairs(matrices: Sequence[Table]) -> Pairs | None:
    """Return the sorted pairs that any sparse matrix has; ``None`` if all are dense."""
    edges = [matrix for matrix in matrices if sparse.issparse(matrix)]
    if not edges:
        return None
    upper = sparse.triu(sum(edges[1:], edges[0]), 1, format="csr").sorted_indices()
    left, right = upper.nonzero()
    return left.astype(np.intp), right.astype(np.intp)


def judge_pairs(
    held_out: Sequence[tuple[Example, Mapping[str, Table]]], rng: np.random.Generator
) -> JudgedPairs:
    """Collect the pairs that a mix would score, from each set's matrices by name."""
    found, truth, most = defaultdict(list), [], _MOST_PAIRS // len(held_out) + 1
    for (_, target), matrices in held_out:
        pairs = scored_pairs(list(matrices.values())) or target.listed_pairs()
        left, right = pairs or np.triu_indices(len(target), 1)
        same = target.judge(left, right)
        usable = same >= 0
        if target.counted is not None:  # over the folds, each pair then counts once
            usable &= target.counted[left]
        kept = rng.permutation(np.flatnonzero(usable))[:most]
        truth.append(same[kept].astype(np.float64))
        for name, matrix in matrices.items():
            found[name].append(_look_up(matrix, (left[kept], right[kept])))
    pooled = {name: np.concatenate(parts) for name, parts in found.items()}
    return JudgedPairs(pooled, np.concatenate(truth))


def fit_mix(pairs: JudgedPairs) -> Mix:
    """Calibrate each name, weigh them, and calibrate their mean."""
    # Uncalibrated, a scorer that ranks pairs well but timidly would get no weight.
    lines = {
        n: _fit_line(found, pairs.same) for n, found in pairs.probabilities.items()
    }
    mix = Mix(learn_weights(pairs, lines), lines)
    return mix._replace(line=_fit_line(mix.combine(pairs.probabilities), pairs.same))


def learn_weights(pairs: JudgedPairs, lines: Mapping[str, Line]) -> dict[str, float]:
    """Return the weights of least squared error, without the negligible ones."""
    found = [_correct(p, lines.get(name)) for name, p in pairs.probabilities.items()]
    errors = np.array(found) - pairs.same
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    products, count = errors @ errors.T + 1e-12, len(errors)
    products /= products.diagonal().min()
    factor = np.linalg.cholesky(products + _SHRINKAGE * np.eye(count)).T
    # The last row asks for a sum of 1; missing it scales all weights alike.
    system = np.vstack([factor, np.ones(count)]), np.r_[np.zeros(count), 1]
    weights = optimize.nnls(*system)[0]
    weights[weights < min(_LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    shares = zip(pairs.probabilities, (weights / weights.sum()).tolist(), strict=True)
    return {name: share for name, share in shares if share}


def _fit_line(probabilities: Floats, same: Floats) -> Line:
    """Fit Platt's correction, which few pairs leave close to none."""
    scored = ~np.isnan(probabilities)
    odds, same = log_odds(probabilities[scored]).astype(np.float64), same[scored]
    features = np.c_[odds, np.ones(len(odds))]

    def loss(line: Floats) -> tuple[float, Floats]:
        corrected, change = features @ line, line - _UNCHANGED
        value = (np.logaddexp(0, corrected) - same * corrected).sum()
        gradient = (expit(corrected) - same) @ features
        penalty = _CALIBRATION_PRIOR * change
        return value + penalty @ change / 2, gradient + penalty

    bounds = [(0.05, None), (None, None)]
    slope, intercept = optimize.minimize(loss, _UNCHANGED, jac=True, bounds=bounds).x
    return float(slope), float(intercept)


def _correct(probabilities: Floats, line: Line | None) -> Floats:
    if line is None:
        return probabilities
    return expit(line[0] * log_odds(probabilities) + line[1])


def _look_up(matrix: Table, pairs: Pairs | None) -> Floats:
    if pairs is None:
        return matrix
    if not len(pairs[0]):
        return np.empty(0, np.float32)
    found = matrix[pairs]
    return np.where(found > 0, found, np.nan) if sparse.issparse(matrix) else found


def _mean_by_odds(values: Sequence[Floats]) -> Floats:
    if len(values) == 1:
        return values[0]
    return expit(_mean(list(map(log_odds, values)), [1.0] * len(values)))


def _mean(values: Sequence[Floats], weights: Sequence[float]) -> Floats:
    """Average what is not NaN."""
    total, weight_sum = np.zeros((2, *values[0].shape), dtype=np.float32)
    for some, weight in zip(values, weights, strict=True):
        total += np.float32(weight) * np.nan_to_num(some)
        weight_sum += np.float32(weight) * ~np.isnan(some)
    with np.errstate(invalid="ignore"):
        return total / weight_sum
