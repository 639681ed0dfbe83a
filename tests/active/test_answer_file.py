"""The file of answers: what it survives, and what it refuses."""

import json
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from sksupclust.active import ActiveLabeler
from tests.helpers import STORED
from tests.record_tables import make_records

X = make_records(10, 0)[0].assign(name=lambda T: "é" + T.name)
KEYED = X.assign(id=[f"{i:03}" for i in X.index])
ANSWERS = [[0, 1, 1], [2, 3, 0]]


def teach(table, path, **params):
    labeler = ActiveLabeler(table, path=path, **params)
    return labeler.teach([(0, 1), (3, 2), (4, 5)], [True, False, None])


def load(table, path, **params):
    """Return the answers, with each row named by its index."""
    rows = ActiveLabeler(table, path=path, **params).judgements_.tolist()
    return [[*sorted(table.index[[i, j]]), same] for i, j, same in rows]


@pytest.fixture
def path(tmp_path):
    teach(X, tmp_path / "answers.csv")
    return tmp_path / "answers.csv"


@pytest.mark.parametrize(
    "change",
    [
        lambda T: T.convert_dtypes().iloc[:, ::-1],
        lambda T: T.astype(str).assign(born=pd.to_datetime(T.born)),
        lambda T: T.sort_values("name"),
        lambda T: pd.concat([T[9:].assign(town="new").rename(lambda i: i + 99), T]),
        lambda T: T.assign(person=T.index % 3),
    ],
)
def test_answers_follow_their_rows(path, change):
    assert load(change(X), path) == ANSWERS


def test_a_result_that_is_stored_in_the_table_may_change(path):
    ActiveLabeler(X.assign(person=X.index), path=path).teach([(6, 7)], [True])
    assert load(X.assign(person=X.index % 2), path) == [*ANSWERS, [6, 7, 1]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pl.DataFrame])
def test_rows_of_numbers_and_copies_are_identified_too(form, tmp_path):
    rows = np.random.default_rng(0).random((8, 2))[[0, 0, 1, 2, 3, 4, 5, 6]]
    teach(form(rows), tmp_path / "a")
    found = ActiveLabeler(form(rows[::-1]), path=tmp_path / "a").judgements_
    assert found.tolist() == [[6, 7, 1], [4, 5, 0]]


def test_answers_on_rows_that_are_gone_are_counted_and_kept(path):
    with pytest.warns(UserWarning, match="2 answers .* rows that are gone"):
        labeler = ActiveLabeler(X.drop([0, 4]), path=path)
    labeler.teach([(5, 6)], [True])
    assert load(X, path) == [*ANSWERS, [7, 8, 1]]


def test_a_key_survives_edits_and_is_never_compared(tmp_path):
    labeler = teach(KEYED, tmp_path / "a", key="id")
    assert "id" not in labeler.estimator_.feature_names_in_
    edited = KEYED.assign(name=X.name + "x", id=X.index)[::-1]
    assert load(edited, tmp_path / "a", key="id") == ANSWERS
    for ids, cause in [
        (1, "Rows 0 and 1 .* same key"),
        (None, "Row 0 .* has no value"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ActiveLabeler(X.assign(id=ids), key="id")


def test_the_file_shows_the_rows_and_runs_no_formula(tmp_path):
    teach(X.rename(columns={"name": "=name"}), tmp_path / "a")
    sheet = pd.read_csv(tmp_path / "a")
    assert sheet.answer.tolist() == ["yes", "no", "unsure"]
    assert sheet.left[0].startswith(f"'=name: {X.name[0]} | ")


@pytest.mark.parametrize(
    "save",
    [
        lambda S, p: S.to_csv(p, index=False, sep=";", encoding="cp1252"),
        lambda S, p: S.to_csv(p, index=False, sep="\t", encoding="utf-16"),
        lambda S, p: S[::-1].iloc[:, ::-1].to_csv(p, quoting=1, lineterminator="\r\n"),
        lambda S, p: S.assign(answer=["TRUE", "N", "?"], note="a\nb").to_csv(p),
        lambda S, p: p.write_bytes(f"Answers\n\n{S.to_csv(index=False)},,,".encode()),
        lambda S, p: p.write_bytes(
            S.rename(columns=str.title).to_csv().strip().encode()
        ),
    ],
)
def test_a_file_that_a_spreadsheet_saved_is_read_and_extended(path, save):
    save(pd.read_csv(path), path)
    before = path.read_bytes()
    ActiveLabeler(X, path=path).teach([(6, 7)], [True])
    assert load(X, path) == [*ANSWERS, [6, 7, 1]]
    assert path.read_bytes().startswith(before)


def test_the_latest_answer_wins_in_any_order_of_lines(path):
    ActiveLabeler(X, path=path).teach([(0, 1)], [False])
    pd.read_csv(path).sort_values("answer").to_csv(path, index=False)
    assert load(X, path) == [[2, 3, 0], [0, 1, 0]]


def test_a_file_cut_at_any_byte_keeps_its_whole_answers(path):
    contents = path.read_bytes()
    for length in [*range(0, len(contents), 37), len(contents) - 3, len(contents) - 1]:
        path.write_bytes(contents[:length])
        ActiveLabeler(X, path=path).teach([(6, 7)], [True])
        n_whole = max(contents[: length + 1].count(b"\n") - 1, 0)
        assert pd.read_csv(path).answer.tolist() == [
            *["yes", "no", "unsure"][:n_whole],
            "yes",
        ]


def test_two_people_share_a_file_that_is_then_moved(path):
    one, other = (ActiveLabeler(X, path=path, random_state=0) for _ in range(2))
    pairs = one.query(3)
    one.teach(pairs, [False] * 3)
    assert not {*map(tuple, pairs)} & {*map(tuple, other.query(3))}
    path.rename(path.with_name("backup.csv"))
    other.teach([(0, 1)], [True])
    assert len(load(X, path)) == 5
    np.testing.assert_array_equal(one.judgements_, other.judgements_)


@pytest.mark.parametrize(
    ("table", "edit", "message"),
    [
        (X.drop(columns="town"), bytes, r"lacks the columns \['town'\]"),
        (X, lambda _: b"name,town", "not a file of answers"),
        (X, lambda old: old.replace(b",no,", b",purple,"), "Line 3 of .* 'purple'"),
        (X, lambda old: old.replace(b"Z,r", b"Z,"), "Line 2 of .* names no two rows"),
    ],
)
def test_another_file_is_refused_and_left_untouched(path, table, edit, message):
    path.write_bytes(contents := edit(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        ActiveLabeler(table, path=path)
    assert path.read_bytes() == contents


def test_a_file_of_version_2_opens_beside_its_table_and_is_converted(tmp_path):
    stored = json.loads((STORED / "answers_v2.json").read_text())
    path = shutil.copy(STORED / "answers_v2.csv", tmp_path)
    table = pd.DataFrame(stored["table"])
    with pytest.raises(ValueError, match="for another table"):
        ActiveLabeler(table[::-1], path=path)
    assert load(table, path) == stored["judgements"]
    ActiveLabeler(table, path=path).teach([(1, 2)], [False])
    assert load(table.reindex([*range(1, len(table)), 0][::-1]), path)[-1] == [1, 2, 0]
    assert load(table, path) == [*stored["judgements"], [1, 2, 0]]


@pytest.mark.parametrize("version", [3, 4])
def test_a_later_file_opens_beside_its_table_in_any_order(version, tmp_path):
    stored = json.loads((STORED / f"answers_v{version}.json").read_text())
    path = shutil.copy(STORED / f"answers_v{version}.csv", tmp_path)
    found = load(pd.DataFrame(stored["table"])[::-1], path)
    assert sorted(found) == sorted(stored["judgements"]) != []
