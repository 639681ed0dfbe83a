"""The pretrained model in the package, against torch and against naive versions."""

from importlib.resources import files

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from pretraining.examples import compare_table
from pretraining.modules import ColumnModule, ContextModule, RefinementModule
from pretraining.refinement import describe_table
from pretraining.tables import make_table
from sksupclust import RecordClusterer
from sksupclust._records.candidates import find_candidates
from sksupclust._records.context import Contexts, PairGraph
from sksupclust._records.pretrained import load_pretrained
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel
from sksupclust._records.table_summary import draw_by_priority, summarize


def load_modules(kind):
    weights = load_pretrained().weights
    for matrices in zip(*(weights[name] for name in kind.shapes), strict=True):
        module = kind().requires_grad_(False)
        for layer, matrix in zip(module.layers.values(), matrices, strict=True):
            layer.weight.copy_(torch.tensor(matrix[:-1].T))
            layer.bias.copy_(torch.tensor(matrix[-1]))
        yield module


def as_batch(**parts):
    return {name: torch.tensor(part)[None] for name, part in parts.items()}


@pytest.mark.parametrize("seed", range(6))
def test_the_kernels_give_what_torch_gives(seed):
    evidence, _ = compare_table(*make_table(seed, 100))
    ones, n_rows = np.ones(len(evidence), np.float32), np.float32(evidence.n_rows)
    batch = as_batch(**summarize(evidence, evidence.take(), ones)._asdict())
    expected = np.mean(
        [m(**batch)[-1, 0].numpy() for m in load_modules(ColumnModule)], 0
    )
    networks = load_pretrained().write_networks(evidence, 4000)
    odds = evidence.apply(networks.predict)
    np.testing.assert_allclose(odds, expected, atol=1e-3)

    # One pass at a time, since a context is rounded to bytes.
    passes = load_pretrained().list_passes()
    for step, module in zip(passes, load_modules(ContextModule), strict=True):
        model = TableModel(evidence.names, PredictionSettings(), networks, [step])
        graph = PairGraph(*evidence.pairs[:2], odds, evidence.n_rows)
        contexts, some = Contexts(graph), np.flatnonzero(odds > -6)
        inputs = contexts.describe(some) / np.float32(64)
        batch = as_batch(
            contexts=inputs, odds=odds[some], weights=ones[some], n_rows=n_rows
        )
        odds = model.settle(graph)[1].log_odds
        np.testing.assert_allclose(odds[some], module(**batch)[0, 0], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_second_stage_predicts_what_it_was_trained_to(seed):
    table, labels = make_table(seed, 40)
    weights = load_pretrained().weights
    module = RefinementModule().requires_grad_(False)
    for name, layer in module.layers.items():
        layer.weight.copy_(torch.tensor(weights[name][:-1].T))
        layer.bias.copy_(torch.tensor(weights[name][-1]))
    parts = describe_table(table, labels, load_pretrained().first_stage(), 0)
    inputs = {name: parts[name] for name in ("features", "standing", "odds")}
    expected = module(**as_batch(**inputs))[0, 0]

    model = RecordClusterer().fit(table)._model
    record_model, (read,) = model.scorer.model, model.reader.read([table])
    _, graph = record_model.for_table(read, find_candidates(read, record_model.search))
    # The package rounds a pair's codes to bytes.
    np.testing.assert_allclose(np.sort(graph.log_odds), np.sort(expected), atol=0.15)


def test_the_weights_are_small_and_no_pickle():
    path = files("sksupclust._records") / "pretrained.npz"
    assert len(path.read_bytes()) < 2_000_000
    with np.load(path, allow_pickle=False) as stored:
        assert all(np.isfinite(stored[n]).all() for n in stored if n != "architecture")


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 9))
def test_contexts_are_the_naive_ones(seed, n):
    rng, (left, right) = np.random.default_rng(seed), np.triu_indices(n, 1)
    left, right = np.c_[left, right][rng.random(len(left)) < 0.7].T
    odds = rng.normal(0, 4, len(left)).astype(np.float32)
    P = np.full((n, n), np.nan)
    P[left, right] = P[right, left] = expit(odds)

    def log_odds(p):
        return np.log((p + 1e-4) / (1 - p + 1e-4))

    def squash(values):
        return 1.98 * (1 - (1 + np.nansum(values)) ** -0.5)

    def describe_row(i, j):
        thirds = (P[i] >= 0.01) & (np.arange(n) != j)
        here, there = np.r_[P[i, thirds], 0], np.r_[P[j, thirds], 0]
        lead = log_odds(here.max()) - log_odds(P[i, j])
        above = (0.5 + 5 * (here - P[i, j])).clip(0, 1)
        return [
            *(here.max(), log_odds(here.max()) / 6, lead / (abs(lead) + 2)),
            np.nan_to_num(there[here.argmax()]),
            *(squash(here * part) for part in (1, above, 1 - there, np.isnan(there))),
        ], np.nansum(here * there)

    found = Contexts(PairGraph(left, right, odds, n)).describe(np.arange(len(left)))
    for i, j, row in zip(left, right, found, strict=True):
        sides, shared = zip(describe_row(i, j), describe_row(j, i), strict=True)
        own = P[i, j], log_odds(P[i, j]) / 6, squash(np.mean(shared))
        expected = np.r_[own, np.sort(sides, axis=0).T.ravel()]
        np.testing.assert_allclose(row, 64 * expected, atol=0.51)


def test_a_weighted_sample_estimates_totals_without_bias():
    rng = np.random.default_rng(0)
    rates, values = rng.random((2, 300)) + 0.1
    samples = (draw_by_priority(rates, 30, rng.random(300)) for _ in range(1000))
    totals = [values[chosen] @ weights for chosen, weights in samples]
    assert np.mean(totals) == pytest.approx(values.sum(), rel=0.02)
