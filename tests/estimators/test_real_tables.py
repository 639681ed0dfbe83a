"""RecordClusterer with no labels, on the kinds of table that users really have."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sksupclust import RecordClusterer
from sksupclust.datasets import make_people
from sksupclust.metrics import pairwise_f1_score
from tests.helpers import assert_same_partition
from tests.record_tables import SYLLABLES, make_chains, make_lists

pytestmark = pytest.mark.filterwarnings("ignore:.*can be read in several ways")

PEOPLE, PERSONS = make_people(200, random_state=0)
SINGLES = PEOPLE[~pd.Series(PERSONS).duplicated().to_numpy()].dropna(subset="name")


def cluster(table, **params):
    return RecordClusterer(**params).fit_predict(table)


def coin(rng, count, length=3):
    return ["".join(word).title() for word in rng.choice(SYLLABLES, (count, length))]


def count_joined(one, other, rest):
    """Cluster pairs of rows among others."""
    labels = cluster(pd.concat([one, other, rest], ignore_index=True))
    return np.equal(*labels[: 2 * len(one)].reshape(2, -1)).sum()


def test_a_shared_first_name_is_no_match():
    rng = np.random.default_rng(0)
    first, last = rng.choice(coin(rng, 15, 2), 60), coin(rng, 60)
    table = pd.DataFrame({"name": np.char.add(np.char.add(first, " "), last)})
    table["email"] = table.name.str.replace(" ", ".") + "@example.com"
    assert len(set(cluster(table))) >= 58


def test_measurements_join_no_strangers():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(50, 10, (30, 30)).round(1)).add_prefix("m")
    assert len(set(cluster(make_firms(rng, 30).join(noise)))) >= 29


def test_two_rows_with_a_typo_are_one():
    row = {"email": "ab@example.com", "phone": "212-555-0187", "born": "1981-06-23"}
    table = pd.DataFrame([{"name": name, **row} for name in ("Anna Berg", "Ana Berg")])
    assert cluster(table).tolist() == [0, 0]


def test_copies_with_a_gap_are_one():
    table = SINGLES.dropna()[:30].assign(phone=[None, *range(5550100, 5550187, 3)])
    assert count_joined(table[:1], table[:1], table[1:]) == 1


def make_firms(rng, count):
    trades = rng.choice(["Trading", "Capital", "Foods", "Motors", "Partners"], count)
    table = pd.DataFrame(
        {"name": np.char.add(np.char.add(coin(rng, count), " "), trades)}
    )
    table["street"] = [
        f"{rng.integers(1, 300)} {word} Road" for word in coin(rng, count, 2)
    ]
    return table.assign(number=rng.integers(10**7, 10**8, count))


def test_a_legal_form_may_be_written_out():
    names = make_firms(np.random.default_rng(0), 400)[["name"]]
    assert (
        count_joined(names[:30] + " Ltd", names[:30] + " Limited", names[30:] + " Ltd")
        >= 28
    )


def test_the_next_of_a_series_is_another_thing():
    rng = np.random.default_rng(0)
    firms = make_firms(rng, 300)
    second, rest = firms[:20].assign(name=firms.name + " Fund II"), firms[20:]
    third = second.assign(name=second.name + "I", number=rng.integers(10**7, 10**8, 20))
    retyped = rest[:60].assign(name=rest.name.str[1:])
    assert count_joined(second, third, pd.concat([rest, retyped])) <= 2


def test_row_numbers_are_not_compared():
    table, _ = make_lists(150, 0)
    numbered = table.assign(id=table.groupby("source").cumcount() + 1)
    assert RecordClusterer().fit(numbered).column_types_["id"] == "ignore"
    assert_same_partition(cluster(numbered), cluster(table))
    stated = RecordClusterer(column_types={"id": "number"}).fit(numbered)
    assert stated.column_types_["id"] == "number"


def test_a_source_is_known_by_its_header_or_by_its_values():
    table, y = make_lists(150, 0)
    table["colour"] = np.array(["red", "blue"])[y % 2]
    for header in ("source", "c7"):
        types = (
            RecordClusterer()
            .fit(table.rename(columns={"source": header}))
            .column_types_
        )
        assert (types[header], types["colour"]) == ("source", "category")


def test_lookalikes_in_a_list_that_does_not_repeat_itself_stay_apart():
    table, y = make_lists(300, 0)
    with_source, without = cluster(table), cluster(table.drop(columns="source"))
    assert pairwise_f1_score(y, with_source) > max(0.9, pairwise_f1_score(y, without))


def test_features_name_the_columns_that_describe_the_thing():
    table = PEOPLE.assign(note=coin(np.random.default_rng(0), len(PEOPLE)))
    assert_same_partition(cluster(table, features=list(PEOPLE)), cluster(PEOPLE))
    by_name = pd.Series(cluster(table, features="name"))
    assert (by_name.groupby(table.name).nunique() == 1).all()
    distinct = table.name.dropna().drop_duplicates()
    assert_same_partition(by_name[distinct.index], cluster(distinct.to_frame()))
    with pytest.raises(ValueError, match="nam"):
        cluster(table, features="nam")


def test_rows_from_across_a_large_cluster_are_compared():
    est = RecordClusterer(random_state=0).fit(*make_chains(20, 10))
    table = make_chains(1, 600)[0]
    scored = est.predict_affinity(table).toarray()
    model = est._model.scorer.model
    settings = model.settings._replace(far_rounds=0)
    est._model.scorer.model = replace(model, settings=settings)
    labels, is_candidate = est.predict(table), est.predict_affinity(table).toarray() > 0
    left, right = ((scored > 0) & ~is_candidate).nonzero()
    assert np.mean(labels[left] == labels[right]) > 0.8
    assert len(np.unique(left)) > 0.8 * (np.bincount(labels)[labels] >= 30).sum() > 0
    assert np.median(scored[left, right]) < 0.1
