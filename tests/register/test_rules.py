"""A small batch and a search obey what the whole register knows."""

import pandas as pd
import pytest

from sksupclust import RecordClusterer
from sksupclust.datasets import make_people
from sksupclust.register import Register


def one_row_each(n_people):
    table, y = make_people(n_people, random_state=0)
    return (
        table[~pd.Series(y).duplicated()].reset_index(drop=True).reset_index(names="id")
    )


def test_a_filler_that_a_small_batch_brings_joins_nobody(tmp_path):
    table = one_row_each(2030)
    table["mail"] = [
        f"p{n}@example.org" if n < 2000 else "no@example.org" for n in table.id
    ]
    est = RecordClusterer(must_link_on="mail")
    with Register(tmp_path / "r.db", key="id", estimator=est) as register:
        register.upsert(table[:2000])
        assert register.upsert(table[2000:]).after.nunique() == 30
        assert register.search({"mail": "no@example.org"}).empty


@pytest.mark.parametrize(
    ("rule", "refused", "allowed"),
    [
        ({"distinct": "shop"}, "a", "b"),
        ({"cannot_link_on": "shop"}, "b", "a"),  # which is constant, and not compared
        ({"max_cluster_size": 1}, "a", None),
    ],
)
def test_a_search_finds_only_what_upsert_may_join(tmp_path, rule, refused, allowed):
    table = one_row_each(40).assign(shop="a")
    record, est = table.iloc[3].to_dict(), RecordClusterer(**rule)
    with Register(tmp_path / "r.db", key="id", estimator=est) as register:
        entity = register.upsert(table).after[3]
        assert register.search(record).entity.tolist() == [entity]  # it replaces itself
        if allowed:
            found = register.search(record | {"id": 99, "shop": allowed})
            assert found.entity.tolist() == [entity]
        assert register.search(new := record | {"id": 99, "shop": refused}).empty
        assert register.upsert([new]).after.nunique() == 1
        assert register.records().entity.nunique() == 41


def test_an_error_names_its_subject_and_quotes_the_cell_as_it_is(tmp_path):
    table = one_row_each(700).assign(price=lambda rows: rows.id * 1.5)
    batch = table[:9].assign(price=[f"Chess set 0{n}" for n in range(9)])
    with Register(tmp_path / "r.db", key="id") as register:
        register.upsert(table)
        with pytest.raises(ValueError, match=r"^The batch holds 'Chess set 00'"):
            register.upsert(batch)
