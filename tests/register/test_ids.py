from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sksupclust import RecordClusterer
from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import _changes
from sksupclust.register._ids import continue_ids
from tests.register.conftest import N_STORED
from tests.register.helpers import answers, dump, entity_of, keys_by_size, query

STRANGER = {"name": "quorxa whyffel", "born": "1950-07-19", "town": None, "zip": 10_001}


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.booleans()), min_size=1)
)
def test_ids_follow_the_naive_rule(rows):
    before, clusters, edited = map(np.array, zip(*rows, strict=True))
    after, merges = continue_ids(before, clusters, edited, 10)
    assert pd.factorize(after)[0].tolist() == pd.factorize(clusters)[0].tolist()
    heirs = {}
    for entity in set(before) - {0}:
        sizes = Counter(clusters[before == entity])  # in the order of their first rows
        plain = Counter(clusters[(before == entity) & ~edited])
        heirs[entity] = max(sizes, key=lambda c: (sizes[c], plain[c]))
    for cluster, entity in zip(clusters, after, strict=True):
        own = [e for e in heirs if heirs[e] == cluster]
        assert entity == min(own) if own else entity >= 10
        assert {e for e in merges if merges[e] == entity} == set(own) - {entity}


def test_the_first_batch_is_clustered_as_by_fit_predict(register, people):
    table, found = people[0][:N_STORED], register.records()
    est = RecordClusterer().fit(table.drop(columns="id"))
    assert pairwise_f1_score(est.predict(table), found.entity) == 1
    np.testing.assert_allclose(
        found.confidence, est.predict_confidence(table), atol=1e-5
    )
    assert register.refit().empty


def test_small_batches_join_their_entities_without_a_refit(
    register, people, monkeypatch
):
    (table, y), before = people, entity_of(register)
    monkeypatch.delattr(_changes, "score_all")
    changes = [
        register.upsert(table[at : at + 20]) for at in range(N_STORED, len(y), 20)
    ]
    found = entity_of(register)
    assert pairwise_f1_score(y, found) > 0.97
    assert (found[:N_STORED] != before).mean() < 0.01
    for change in changes:  # which together lead from the one state to the other
        assert (
            before.reindex(change.id).fillna(0).tolist()
            == change.before.fillna(0).tolist()
        )
        before = change.set_index("id").after.combine_first(before)
    assert before.tolist() == found.tolist()


def test_the_counts_after_changes_are_those_of_a_new_index(register, people):
    table = people[0]
    register.upsert(table[N_STORED:][:20])
    register.upsert(table[:5].assign(name="someone else"))
    register.delete(range(10, 30))
    counts = query(register, "SELECT * FROM counts")
    posted = b"".join(
        ids for (ids,) in query(register, "SELECT readings FROM postings")
    )
    stored = {one for (one,) in query(register, "SELECT id FROM readings")}
    assert set(np.frombuffer(posted, "<i4")) == stored
    register.refit()
    assert query(register, "SELECT * FROM counts") == counts


def test_rows_that_are_sent_again_change_nothing(register, people):
    table, before = people[0][:N_STORED], dump(register)
    again = table.sample(frac=1, random_state=0).iloc[:, ::-1].convert_dtypes()
    for batch in (
        again,
        table.astype({"id": str}),
        table.set_index("id"),
        table[:0],
        [],
    ):
        assert register.upsert(batch).columns.tolist() == ["id", "before", "after"]
        assert dump(register) == before


@pytest.mark.parametrize("size", [2, 4])
def test_an_edited_row_stays_or_leaves(register, size):
    key, before = keys_by_size(register, size)[0][0], entity_of(register)
    name = register.records().name[key]
    assert register.upsert([{"id": key, "name": f"{name}e"}]).empty
    changes = register.upsert([{"id": key, **STRANGER}])
    assert changes.to_numpy().tolist() == [[key, before[key], before.max() + 1]]


def test_merges_splits_and_deletions(register):
    (older,), younger = keys_by_size(register, 1)[0], keys_by_size(register, 3)[-1]
    before = entity_of(register)
    old, young = before[older], before[younger[0]]
    assert old < young
    register.teach(answers(*((older, key, "yes") for key in younger)))
    assert set(entity_of(register)[[older, *younger]]) == {old}
    assert register.current_id(young) == register.current_id(old) == old

    register.teach(answers(*((older, key, "no") for key in younger)))
    after = entity_of(register)
    assert set(after[younger]) == {old}
    assert after[older] > before.max()
    assert (after != before).mean() < 0.02

    changes = register.delete(younger[0])
    assert changes.fillna(0).to_numpy().tolist() == [[younger[0], old, 0]]
    assert register.current_id(young) == old
    register.delete(younger[1:])
    assert register.current_id(young) is register.current_id(old) is None


def test_no_id_is_used_again(create, people):
    register = create(people[0][:30])
    used = set(entity_of(register))
    register.delete(register.records())
    assert register.records().empty
    assert register.entities().empty
    assert register.search(STRANGER).empty
    assert register.refit().empty
    assert used.isdisjoint(register.upsert(people[0][:30]).after)


def test_a_register_grows_from_one_row(create, people):
    table, y = people
    rows = np.flatnonzero(y < 12)
    register = create(table.iloc[rows[:1]])
    for row in rows[1:]:
        register.upsert(table.iloc[[row]])
    assert pairwise_f1_score(y[rows], register.records().entity) > 0.85


def test_blank_rows_and_copies(register, people):
    before = entity_of(register)
    key = int(people[0].dropna().id.iloc[0])
    copies = people[0].iloc[[key] * 3].assign(id=[-1, -2, -3])
    assert set(register.upsert(copies).after) == {before[key]}
    blank = register.upsert([{"id": -4}, {"id": -5, "name": "N/A"}]).after
    assert blank.tolist() == [before.max() + 1, before.max() + 2]
    register.teach(answers((-4, key, "yes"), (-1, -2, "no")))
    found = entity_of(register)
    assert found[-4] == found[key]
    assert found[-1] != found[-2]


def test_rules_hold_for_later_batches(create, people):
    table = people[0][:N_STORED].assign(
        mail=lambda t: "m" + t.id.astype(str) + "@x.org"
    )
    table = table.assign(sex=np.array(["f", "m"])[people[1][:N_STORED] % 2])
    est = RecordClusterer(must_link_on="mail", cannot_link_on="sex")
    register = create(table, estimator=est)
    before, row = entity_of(register), table.dropna().iloc[0].to_dict()
    other = {**row, "id": -2, "mail": None, "sex": "mf"[row["sex"] == "m"]}
    assert register.search(other).empty
    found = register.search({**STRANGER, "mail": row["mail"].upper()})
    assert found.to_numpy().tolist() == [[before[row["id"]], 1]]
    register.upsert([{"id": -1, **STRANGER, "mail": row["mail"]}, other])
    assert entity_of(register)[[-1, -2]].tolist() == [
        before[row["id"]],
        before.max() + 1,
    ]
    state = dump(register)
    with pytest.raises(ValueError, match=r"'-3'.* differ in the cannot_link_on"):
        register.upsert([{**other, "id": -3, "mail": row["mail"]}])
    assert dump(register) == state


def test_a_source_in_the_key_may_be_distinct(create, people):
    table = people[0].dropna()[:300]
    both = pd.concat([table.assign(source="a"), table.assign(source="b")])
    register = create(
        both, ["source", "id"], estimator=RecordClusterer(distinct="source")
    )
    register.upsert(table[:1].assign(source="a", id=-1))
    assert not register.records().duplicated(["source", "entity"]).any()
    assert register.delete(("a", -1))[["source", "id"]].to_numpy().tolist() == [
        ["a", -1]
    ]
