"""The generator of tables, and the command that trains on them."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pretraining import __main__ as command
from pretraining import examples, refinement, training
from pretraining.derived_tables import derive_table
from pretraining.real_tables import CHECK, TRAIN
from pretraining.tables import make_table, table, varied
from pretraining.tables.further_subjects import ALL_SUBJECTS
from pretraining.tables.subjects import SUBJECTS
from sksupclust._records.link_model import load_link_weights
from sksupclust._records.pretrained import load_pretrained
from tests.helpers import assert_same_partition
from tests.record_tables import make_lists, make_records


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(10, 100))
def test_a_table_has_its_rows_and_a_label_for_each(seed, n_rows):
    X, y = make_table(seed, n_rows)
    assert len(X) == len(y) == n_rows
    assert "label" not in X
    np.testing.assert_array_equal(np.unique(y), np.arange(y.max() + 1))


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.__name__)
def test_records_of_one_thing_agree_more_than_others(subject, monkeypatch):
    monkeypatch.setattr(table, "SUBJECTS", {subject: 1})
    compared = (examples.compare_table(*make_table(seed, 80)) for seed in range(4))
    parts = [(evidence.pairs.similarity, same) for evidence, same in compared]
    similarity, same = map(np.concatenate, zip(*parts, strict=True))
    assert similarity[same].mean() > 1.2 * similarity[~same].mean()


@pytest.mark.parametrize("subject", ALL_SUBJECTS, ids=lambda subject: subject.__name__)
def test_each_subject_makes_labelled_tables(subject, monkeypatch):
    monkeypatch.setattr(varied, "ALL_SUBJECTS", {subject: 1})
    monkeypatch.setattr(varied, "_SIZES", {(40, 50): 1})
    for seed in range(3):
        X, y, family = varied.make_varied_table(seed, None)
        assert 40 <= len(X) == len(y) <= 50
        assert (family, "label" in X) == (None, False)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_a_derived_table_keeps_its_rows_truth(seed):
    X, y = make_lists(100, 0)
    derived, labels = derive_table(X, y, seed)
    titles = derived[derived.isin({*X.title}).any().idxmax()]
    truth = titles.map(dict(zip(X.title, y, strict=True)))
    assert_same_partition(labels[truth.notna()], truth.dropna().to_numpy())


def test_no_family_that_is_checked_or_left_out_moves_a_weight(tmp_path, monkeypatch):
    assert not {*CHECK} & {*TRAIN}
    (tmp_path / "records").mkdir()
    for name in ("shiw", "febrl3"):
        X, y = make_lists(60, len(name))
        X.assign(label=y).to_csv(tmp_path / "records" / f"{name}.csv.gz", index=False)
    monkeypatch.setattr(refinement, "TRAIN", ["shiw", "febrl3"])
    tasks = list(refinement.list_tasks(tmp_path, 0, 0))
    first = load_pretrained().first_stage()
    for task in tasks:
        refinement.store_example(task, first, tmp_path, tmp_path)

    def train(tasks, left_out):
        folder = tmp_path / f"{len(tasks)} {left_out}"
        model = refinement.train_refinement(
            first, tasks, tmp_path, left_out, 1, 0, folder
        )
        return model.weights["prior"]

    alone = train(tasks[:1], [])
    np.testing.assert_array_equal(train(tasks, ["febrl3"]), alone)
    assert abs(train(tasks, []) - alone).max() > 0


def test_a_seed_gives_the_same_table_in_every_process():
    code = "from pretraining.tables import *; print(make_table(3, 60)[0].to_json())"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == make_table(3, 60)[0].to_json()
    assert not pd.DataFrame.equals(make_table(3, 60)[0], make_table(4, 60)[0])


def test_an_interrupted_run_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "make_table", lambda seed: make_table(seed, 30))
    monkeypatch.setattr(command, "_TABLES_PER_CONTEXT_TABLE", 2)
    run = partial(command.train_first_stage, 0, 8, 2)
    begin = training.Schedule.on_epoch_begin
    expected = run(tmp_path / "whole").weights
    assert {name: matrix.shape for name, matrix in expected.items()} == {
        name: matrix.shape
        for name, matrix in load_pretrained().first_stage().weights.items()
    }

    def crash(self, net, **_):
        if len(net.history) == 2:
            raise KeyboardInterrupt
        begin(self, net)

    with monkeypatch.context() as patch:
        patch.setattr(training.Schedule, "on_epoch_begin", crash)
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / "cut")
    for name, matrix in run(tmp_path / "cut").weights.items():
        np.testing.assert_array_equal(matrix, expected[name])


def test_the_networks_of_links_can_be_made_again(tmp_path, monkeypatch):
    def make(seed, folder):
        return *make_records(40, seed), None

    monkeypatch.setattr(refinement, "make_varied_table", make)
    options = f"--links --n-generated 6 --n-second-epochs 1 --checkpoints {tmp_path}"
    command.main([*options.split(), "--out", str(path := tmp_path / "links.npz")])
    made, shipped = load_link_weights(path), load_link_weights()
    assert {n: w.shape for n, w in made.items()} == {
        n: w.shape for n, w in shipped.items()
    }
    assert all(np.isfinite(matrix).all() for matrix in made.values())
