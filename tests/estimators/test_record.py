"""What is particular to RecordClusterer. The common tests cover the rest."""

import gc
import os
import pickle
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from sksupclust import AutoClusterer, RecordClusterer
from sksupclust._records import (
    adaptation,
    candidates,
    compare,
    evidence,
    refinement,
    table_model,
)
from sksupclust._records import networks as network
from sksupclust._threads import run_all, use_threads
from sksupclust.datasets import make_people
from sksupclust.metrics import pairwise_f1_score
from tests.helpers import assert_same_partition, press_ctrl_c
from tests.record_tables import (
    SYLLABLES,
    linker,
    make_lookalikes,
    make_namesakes,
    make_records,
    well_taught,
    with_settings,
    without_adaptation,
)

NEW, TRUTH = make_records(40, 1)


@pytest.fixture
def est():
    return linker("Record")


def test_threads_chunks_and_row_order_change_nothing(est, monkeypatch):
    X = make_namesakes(100, 4)[0]
    monkeypatch.setattr(candidates, "_LARGEST_SEARCHED_WHOLE", 100)
    scorer = est._model.scorer
    settings = scorer.model.settings._replace(fewest_gated=0)
    scorer.model = replace(scorer.model, settings=settings)
    before = pickle.dumps(est.set_params(n_jobs=1))
    expected = est.predict_affinity(X)
    assert pickle.dumps(est) == before
    for module, name, size in [
        (candidates, "_ROWS_PER_TASK", 500),
        (candidates, "_ROWS_PER_PIECE", 70),
        (compare, "_TOKENS_PER_TASK", 30_000),
        (compare, "_VALUES_PER_CHUNK", 64 * 70),
        (table_model, "_PAIRS_PER_TASK", 640),
        (network, "_PAIRS_PER_TASK", 640),
    ]:
        monkeypatch.setattr(module, name, size)
    found = est.set_params(n_jobs=3).predict_affinity(X[::-1])[::-1, ::-1]
    assert abs(found - expected).max() < 1e-5


@pytest.mark.parametrize("how", ["whole", "on a sample"])
def test_many_labels_adapt_to_a_table_of_lookalikes(how, monkeypatch):
    est, (X, y) = well_taught(), make_lookalikes(1500, 1)
    if how == "on a sample":
        monkeypatch.setattr(evidence, "MOST_KEPT_BYTES", 2**20)
        monkeypatch.setattr(adaptation, "_N_SEEDS", 2000)
    assert est.score(X, y) > without_adaptation(est).score(X, y) + 0.015


def test_with_no_labels_a_large_table_learns_from_its_own_clusters():
    X, y = make_lookalikes(1500, 1)
    est = RecordClusterer().fit(X)
    adapted = with_settings(est, fewest_self_trained=0, least_stage_agreement=0)
    assert adapted.score(X, y) > est.score(X, y) + 0.015


@pytest.mark.parametrize("how", ["whole", "on a sample"])
def test_it_does_so_only_where_the_two_stages_agree(how, monkeypatch):
    if how == "on a sample":
        monkeypatch.setattr(evidence, "MOST_KEPT_BYTES", 2**10)
    est = RecordClusterer().fit(X := make_records(300, 0)[0])
    large = with_settings(est, fewest_self_trained=0)
    assert abs(large.predict_affinity(X) - est.predict_affinity(X)).max() > 0.01

    def overrule_a_third(_, standing, pair_index):
        standing.graph.log_odds[pair_index[::3]] = -5

    monkeypatch.setattr(refinement.Refinement, "correct", overrule_a_third)
    # Comparisons that were kept are cut into other chunks, which round otherwise.
    assert abs(large.predict_affinity(X) - est.predict_affinity(X)).max() < 1e-5


def test_the_gate_of_a_large_table_spares_sure_matches_at_little_loss(monkeypatch):
    est, (X, y) = well_taught(), make_lookalikes(1500, 1)
    gate, closed = table_model.TableModel.gate, []

    def watch(*args, **options):
        graph, is_open, _ = gated = gate(*args, **options)
        closed.extend(graph.log_odds[~is_open])
        return gated

    monkeypatch.setattr(table_model.TableModel, "gate", watch)
    whole = with_settings(est, fewest_gated=np.inf).score(X, y)
    large = with_settings(est, fewest_gated=20_000, most_gated_first=0)
    assert large.score(X, y) > whole - 0.02
    assert min((np.array(closed) > 4).sum(), (np.array(closed) < -4).sum()) > 100


def test_a_table_without_duplicates_is_left_alone():
    est = RecordClusterer(random_state=0).fit(*make_people(600, random_state=0))
    table, persons = make_people(300, random_state=1)
    single = table[~pd.Series(persons).duplicated()]
    assert len(set(est.predict(single))) >= 0.98 * len(single)


@pytest.mark.parametrize("dirt", ["gaps", "typos"])
def test_a_larger_and_dirtier_table_keeps_its_matches(dirt):
    def make(n_people, seed):
        rng, y = np.random.default_rng(seed), np.arange(3 * n_people) // 3
        cells = rng.choice(SYLLABLES, (n_people, 6, 4))
        words = np.array([["".join(cell) for cell in row] for row in cells])
        return pd.DataFrame(words[y], columns=[*"abcdef"]), y

    (X, y), (new, truth) = make(500, 0), make(2500, 1)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1, "q" + X)
    is_dirty = np.random.default_rng(1).random(new.shape) < 0.2
    new = new.mask(is_dirty, None if dirt == "gaps" else new + "qq")
    est = RecordClusterer(random_state=0).fit(X, y)
    adapted, plain = (
        one.predict_affinity(new) for one in (est, without_adaptation(est))
    )
    assert abs(adapted - plain).max() > 0.01
    assert pairwise_f1_score(truth, est.predict(new)) > 0.95


@pytest.mark.parametrize("has_labels", [True, False])
def test_an_entity_of_a_thousand_rows_is_one_cluster(has_labels):
    X, y = make_records(350, 0)
    est = RecordClusterer(random_state=0).fit(X, y if has_labels else None)
    rng, row = np.random.default_rng(0), NEW.dropna().iloc[[0] * 1000]
    name, places = row.name.iloc[0], rng.integers(1, 10, 1000)
    row = row.assign(
        name=[f"{name[:at]}x{name[at + 1 :]}" for at in places], noise=rng.random(1000)
    )
    if not has_labels:  # nine spellings that are equally common may be nine people
        row["name"] = row.name.mask(rng.random(1000) < 0.5, name)
    row["town"] = row.town.mask(rng.random(1000) < 0.2)
    labels = est.predict(pd.concat([row, make_records(300, 5)[0]]))
    assert len(set(labels[:1000])) == 1
    # With no labels, a lookalike or two of so many rows may be drawn in.
    assert (labels[1000:] == labels[0]).sum() <= (0 if has_labels else 4)


def test_a_table_of_ten_rows_trains_and_clusters():
    X, y = NEW[TRUTH < 4], TRUTH[TRUTH < 4]
    assert RecordClusterer(random_state=0).fit(X, y).score(X, y) == 1


def test_columns_of_two_sources_need_not_be_aligned():
    def stack(seed):
        X, y = make_records(150, seed)
        one, other = X[["name", "born"]][::2], X[["name", "born"]][1::2]
        return pd.concat([one, other.add_prefix("other ")]), np.r_[y[::2], y[1::2]]

    assert RecordClusterer(random_state=0).fit(*stack(0)).score(*stack(1)) > 0.9


def test_fit_predict_keeps_ids_and_lets_unlabelled_rows_join_them():
    X, y = make_records(150, 0)
    given = pd.Series([f"P{i}" for i in y], dtype=object).where(
        np.arange(len(y)) % 3 > 0
    )
    given[1] = -1
    found = RecordClusterer(random_state=0).fit_predict(X, given)
    has_id = given.notna() & (given != -1)
    assert found[has_id].tolist() == given[has_id].tolist()
    assert (found == found[1]).sum() == 1
    assert pairwise_f1_score(y, found) > 0.97


def test_fit_predict_honours_a_pair_list():
    left, right = np.triu_indices(len(NEW), 1)
    pairs = np.c_[left, right, TRUTH[left] == TRUTH[right]]
    pairs = np.r_[pairs[pairs[:, 2] == 1][:30], pairs[pairs[:, 2] == 0][::100]]
    pairs[0, 2] = 0
    pairs = pairs[
        (pairs[:, :2] != pairs[0, 0]).all(axis=1) | (np.arange(len(pairs)) == 0)
    ]
    found = RecordClusterer(target="pair_list", random_state=0).fit_predict(NEW, pairs)
    np.testing.assert_array_equal(found[pairs[:, 0]] == found[pairs[:, 1]], pairs[:, 2])


def test_must_link_on_joins_equal_values_but_no_gap_or_filler(est):
    phones = pd.Series([f"212-555-{7919 * y % 10_000:04}" for y in TRUTH])
    phones[TRUTH == 1] = "+1 (212) 555 0000"  # as person 0 has
    phones[TRUTH > 25] = "999-999-9999"
    phones[(TRUTH > 20) & (TRUTH <= 25)] = "unknown"
    plain = est.predict(NEW)
    found = est.set_params(must_link_on="phone").predict(NEW.assign(phone=phones))
    assert len(set(found[TRUTH < 2])) == 1
    assert_same_partition(found[TRUTH > 20], plain[TRUTH > 20])


@pytest.mark.parametrize("steering", [{}, {"n_clusters": 2}, {"n_clusters": 60}])
def test_cannot_link_on_parts_unequal_values_but_no_gap(est, steering):
    sex = pd.Series(np.array(["f", "m", None])[np.arange(len(NEW)) % 3])
    found = est.set_params(cannot_link_on=["sex"]).predict(
        NEW.assign(sex=sex), **steering
    )
    assert sex.groupby(found).nunique().max() == 1
    assert (np.bincount(found)[found[sex.isna()]] > 1).mean() > 0.5


def test_rules_that_contradict_name_the_rows(est):
    X = NEW.assign(card=["a1", "b2", "a1", *[None] * (len(NEW) - 3)], sex=None)
    X.loc[[0, 2], "sex"] = "f", "m"
    est.set_params(must_link_on="card")
    with pytest.raises(
        ValueError, match="rows 0 and 2 agree in the must_link_on column"
    ):
        est.predict(X, cannot_link=[(0, 2)])
    with pytest.raises(
        ValueError, match=r"must_link_on.* rows 0 and 2, which differ .*'sex'"
    ):
        est.set_params(cannot_link_on="sex").predict(X)
    with pytest.raises(ValueError, match="For cannot_link_on, set 0 lacks"):
        est.predict(X.drop(columns="sex"))


def test_a_stored_model_holds_no_cell(est):
    stored, X = pickle.dumps(est), make_records(100, 0)[0]
    words = {word for name in X.name for word in name.split() if len(word) > 5}
    assert not [word for word in {*words, *X.born.dropna()} if word.encode() in stored]


def test_it_is_a_member_of_auto_clusterer_on_tables():
    auto = AutoClusterer([("record", RecordClusterer())], cv=2, random_state=0)
    assert auto.fit(*make_records(100, 0)).score(NEW, TRUTH) > 0.95
    with pytest.raises(ValueError, match="has must_link_on"):
        auto.set_params(record__must_link_on="zip").fit(NEW, TRUTH)


def test_too_many_columns_are_refused_at_once(est):
    with pytest.raises(ValueError, match="2001 columns, but at most 2000"):
        clone(est).fit(np.ones((3, 2001)), [0, 0, 1])


def test_ctrl_c_cancels_the_tasks_that_have_not_begun():
    begun = []
    gc.collect()  # now, since Python drops an interrupt that lands in a finalizer

    def work(number):
        begun.append(number)
        if number == 3:
            press_ctrl_c()
        time.sleep(0.01)

    with use_threads(2), pytest.raises(KeyboardInterrupt):
        run_all(work, range(1000))
    assert len(begun) < 500


def test_kernels_say_that_they_compile_once_and_need_no_torch(tmp_path):
    script = (
        "import sys, numpy as np; from sksupclust import RecordClusterer; "
        "from sksupclust._kernels.network import quantize as q; "
        "q(np.ones((1, 1)), np.ones(1), np.ones((1, 1))); print('torch' in sys.modules)"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True
        )
        for _ in range(2)
    )
    assert b"compiling" in first.stderr
    assert (second.stderr, second.stdout.strip()) == (b"", b"False")
