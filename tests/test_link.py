import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sksupclust import PairClusterer, RecordClusterer, link
from sksupclust._input.alignment import align_columns
from sksupclust._records.kernels.lookup import find_nearest
from sksupclust._records.lookup import _unpack
from sksupclust.active import ActiveLabeler
from sksupclust.datasets import make_people
from tests.record_tables import make_records

FIRMS = ["Harbour Foods Ltd", "Northern Glass plc", "Okafor & Sons", "Vega Marine"]
PAYEES = ["OKAFOR AND SONS", "harbor foods", "City Taxis", None, "Harbour Foods"]


@pytest.fixture(scope="module")
def task():
    """Later rows of 300 people, the first rows of 200 of them, and the right keys."""
    table, y = make_records(300, 0)
    table = table.drop(columns="noise")
    is_stored = ~pd.Series(y).duplicated().to_numpy() & (y < 200)
    reference = table[is_stored].assign(person=y[is_stored])
    return table[~is_stored], reference, np.where(y < 200, y, -1)[~is_stored]


def accuracy(result, truth):
    return np.mean(result.match.fillna(-1).to_numpy() == truth)


def test_many_rows_find_one_match_and_strangers_none(task):
    table, reference, truth = task
    result = link(table, reference, key="person")
    assert accuracy(result, truth) > 0.97
    assert result.index.equals(table.index)
    assert (result.match.notna() == (result.probability >= 0.5)).all()
    assert (result.runner_up_probability <= result.probability).all()
    assert (result.probability + result.runner_up_probability <= 1 + 1e-9).all()
    nearest = link(table, reference, key="person", threshold=0)
    assert nearest.match.notna().all()
    assert not (nearest.match == nearest.runner_up).any()


def test_rows_do_not_drag_each_other_along(task):
    table, reference, _ = task
    whole = link(table, reference)
    copied = link(pd.concat([table[::-1], *[table[:1]] * 50]), reference)
    assert copied.match[: len(table)][::-1].equals(whole.match)
    alone = pd.concat([link(table[at : at + 1], reference) for at in range(20)])
    assert alone.match.equals(whole.match[:20])


def test_the_share_of_matches_is_estimated(task):
    table, reference, truth = task
    doubtful = table[truth >= 0][:15].drop(columns=["born", "zip"])
    doubtful["name"] = doubtful.name.str[:7]
    among = [
        link(pd.concat([others, doubtful]), reference).probability[-15:].mean()
        for others in (table[truth < 0], table[truth >= 0])
    ]
    assert among[0] < among[1] - 0.1


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_result_is_of_the_tables_library(make):
    reference = make({"code": [2**60 + at for at in range(4)], "name": FIRMS})
    result = link(table := make({"payee": PAYEES}), reference, key="code")
    assert type(result) is type(table)
    assert pa.table(result)["match"].to_pylist() == [
        *(2**60 + 2, 2**60, None, None, 2**60)
    ]
    assert len(link(table[:0], reference)) == 0


def test_lists_of_strings_and_a_key_that_is_the_name():
    assert link(PAYEES, FIRMS).match.fillna(-1).tolist() == [2, 0, -1, -1, 0]
    reference = pd.DataFrame({"name": FIRMS, "rating": [3, 1, 4, 1]})
    assert link(PAYEES, reference, key="name").match[0] == "Okafor & Sons"


def test_a_repeated_key_is_one_thing_and_equal_rows_share():
    reference = pd.DataFrame({"name": [*FIRMS, "Harbour Food", FIRMS[3]]})
    result = link(
        ["harbor foods", FIRMS[3]], reference.assign(id=[*"abcdae"]), key="id"
    )
    assert result.match[0] == "a"
    assert result.probability[0] > 0.8
    assert result.probability[1] == pytest.approx(result.runner_up_probability[1])


def test_columns_need_not_align(task):
    table, reference, truth = task
    parts = table.name.str.split(expand=True).set_axis(["a", "b"], axis=1)
    other = parts.assign(dob=table.born, id=np.arange(len(table)), paid=12.5)
    reference = reference.assign(id=np.arange(len(reference)))
    assert accuracy(link(other, reference, key="person"), truth) > 0.95
    mapping = {"a": "name", "b": "name", "dob": "born"}
    mapped = link(other, reference, key="person", features=mapping)
    assert mapped.equals(link(other, reference, key="person"))


def test_alignment_joins_parts_but_not_repeats():
    people = make_people(200, random_state=0)[0]
    names = people.name.dropna()
    first, last = (names.str.split().str[at].tolist() for at in (0, -1))
    parts = {"x": first, "y": last, "z": ["paid"] * len(first)}
    assert align_columns({"who": names.tolist()}, parts) == [(["who"], ["x", "y"])]
    parts["Who"] = names.tolist()
    assert align_columns({"who": names.tolist()}, parts) == [(["who"], ["Who"])]


def test_rules_hold(task):
    table, reference, truth = task
    sides = table.assign(kind=np.arange(len(table)) % 2), reference.assign(kind=0)
    est = RecordClusterer(cannot_link_on="kind")
    result = link(*sides, key="person", estimator=est, threshold=0)
    assert result.match[1::2].isna().all()
    assert np.mean((result.match == truth)[::2][truth[::2] >= 0]) > 0.97
    stranger = pd.DataFrame({"name": ["quorxa"], "zip": reference.zip.dropna()[:1]})
    est = RecordClusterer(must_link_on="zip")
    result = link(stranger, reference, key="person", estimator=est)
    assert result.match.tolist() == reference.dropna(subset="zip").person[:1].tolist()


@pytest.fixture(scope="module")
def by_year(task):
    """The same, where another year is another thing."""
    (table, reference, truth), rng = task, np.random.default_rng(0)
    years = rng.choice(["spring", "autumn"], len(truth), p=[0.6, 0.4])
    truth = np.where(years == "spring", truth, -1)
    return table.assign(term=years), reference.assign(term="spring"), truth


def test_answers_teach_what_the_same_means(by_year, tmp_path):
    (table, reference, truth), path = by_year, tmp_path / "answers.csv"
    labeler = ActiveLabeler(table, reference=reference, key="person", path=path)
    assert labeler.predict().equals(link(table, reference, key="person"))
    before, asked = accuracy(labeler.predict(), truth), []
    for _ in range(4):
        asked += (pairs := labeler.query(5)).tolist()
        labeler.teach(pairs, truth[pairs[:, 0]] == reference.person.iloc[pairs[:, 1]])
    assert before < 0.9 < 0.95 < accuracy(labeler.predict(), truth)
    assert len({*map(tuple, asked)}) == 20
    assert labeler.judgements_[:, :2].tolist() == asked
    assert 0.7 < labeler.stability_ <= 1
    again = ActiveLabeler(table[::-1], reference=reference, key="person", path=path)
    assert again.predict().match[::-1].equals(labeler.predict().match)
    est = pickle.loads(pickle.dumps(labeler.estimator_))
    assert accuracy(link(table, reference, key="person", estimator=est), truth) > 0.95


@pytest.mark.parametrize("n_people", [40, 500])
def test_labels_on_clusters_count_in_links(by_year, n_people):
    train, y = make_records(n_people, 1)
    terms = np.random.default_rng(1).integers(2, size=len(y))
    train = train.drop(columns="noise").assign(
        term=np.take(["spring", "autumn"], terms)
    )
    est = RecordClusterer(random_state=0).fit(train, 2 * y + terms)
    table, reference, truth = by_year
    plain, taught = (
        accuracy(link(table, reference, key="person", estimator=e), truth)
        for e in (None, est)
    )
    assert taught > plain + 0.05


def test_answers_are_honoured_and_asked_for(monkeypatch, capsys):
    labeler = ActiveLabeler(PAYEES, reference=FIRMS)
    labeler.teach([(2, 3), (0, 2)], ["yes", "no"])
    assert labeler.predict().match[:3].fillna(-1).tolist() == [-1, 0, 3]
    keys = iter("yf")
    monkeypatch.setattr("builtins.input", lambda question: next(keys))
    labeler.run()
    assert "of the reference" in capsys.readouterr().out
    assert len(labeler.judgements_) == 3
    with pytest.raises(ValueError, match="the reference 4"):
        labeler.teach([(0, 4)], [True])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "nope"}, r"For key, the reference lacks the columns \['nope'\]"),
        ({"key": "gappy"}, "Row 1 of the reference has no value"),
        ({"features": {"payee": "nope"}}, "For features, the reference lacks"),
        ({"features": ["paid"]}, "resemble none"),
        ({"threshold": 2}, "threshold must be"),
        ({"estimator": PairClusterer()}, "Pass a RecordClusterer"),
        ({"table": np.zeros((2, 2))}, "The table is a ndarray"),
        ({"reference": []}, "The reference has no rows"),
        ({"table": pd.DataFrame({"a": [1.5], "b": [2.5]})}, "Say which belong"),
    ],
)
def test_a_mistake_is_named(options, message):
    tables = {
        "table": pd.DataFrame({"payee": PAYEES, "paid": 1.5}),
        "reference": pd.DataFrame({"name": FIRMS, "gappy": [1, None, 2, 3]}),
    }
    with pytest.raises((ValueError, TypeError), match=message):
        link(**tables | options)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_the_index_finds_the_greatest_products(seed):
    rng = np.random.default_rng(seed)
    queries, stored = (
        sparse.csr_array(rng.random((n, 20)) * (rng.random((n, 20)) < 0.2))
        for n in (5, 30)
    )
    nearest = np.full((5, 4), -1, np.int32)
    matrices = queries, stored, stored.T.tocsr()
    find_nearest(*map(_unpack, matrices), 1000, 8, nearest)
    products = (queries @ stored.T).toarray()
    listed = np.take_along_axis(np.pad(products, ((0, 0), (0, 1))), nearest, axis=1)
    np.testing.assert_allclose(listed, -np.sort(-products)[:, :4], rtol=1e-5)
