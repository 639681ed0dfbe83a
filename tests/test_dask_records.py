"""One table of records on Dask, in shards of a few hundred rows."""

from collections import defaultdict
from unittest.mock import patch

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sksupclust import RecordClusterer
from sksupclust._distributed import (
    candidates,
    components,
    counts,
    groups,
    mail,
    rows,
    sample,
    shards,
)
from sksupclust._distributed import table as steps
from sksupclust._distributed.scoring import ScoredPairs
from sksupclust._records.candidates import Search
from sksupclust._records.compare import count_agreeing_rows
from sksupclust.dask import predict_table
from sksupclust.metrics import pairwise_f1_score
from tests.helpers import assert_same_partition
from tests.record_tables import (
    count_far_pairs,
    linker,
    make_chains,
    make_every_type,
    make_lists,
    make_lookalikes,
    make_namesakes,
    make_records,
    well_taught,
    without_adaptation,
)

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

TABLE, TRUTH = make_records(300, 5)


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    monkeypatch.setattr(steps, "_ROWS_PER_SHARD", 300)
    settings = {"dataframe.shuffle.method": "tasks", "dataframe.convert-string": False}
    with dask.config.set(settings, scheduler="sync"):
        yield


def cluster(est, table, n_partitions=3):
    found = predict_table(
        est, dd.from_pandas(table, n_partitions, sort=False)
    ).compute()
    pd.testing.assert_frame_equal(found.loc[table.index, table.columns], table)
    return found.cluster.loc[table.index].to_numpy()


def scored(left, right, log_odds):
    return ScoredPairs(left, right, log_odds, *np.zeros((2, len(left), 2), np.int8))


def limit_groups(monkeypatch, n_rows):
    for module in (groups, components):
        monkeypatch.setattr(module, "LARGEST_GROUP", n_rows)


@pytest.mark.parametrize("has_labels", [True, False])
def test_it_is_as_good_as_predict_whatever_the_partitions(has_labels, monkeypatch):
    est = linker("Record") if has_labels else RecordClusterer().fit(TABLE[:200])
    found = cluster(est, TABLE)
    local = pairwise_f1_score(TRUTH, est.predict(TABLE))
    assert pairwise_f1_score(TRUTH, found) > local - 0.02 > 0.9
    monkeypatch.setattr(sample, "_SHARDS_PER_PIECE", 1)
    # Nor do the rounds of the shuffles matter, or which counts travel with the rows.
    monkeypatch.setattr(mail, "_MOST_RECEIVERS", 2)
    monkeypatch.setattr(counts, "_MOST_SHARED_KEYS", 60)
    np.testing.assert_array_equal(cluster(est, TABLE[::-1], 11)[::-1], found)


def test_an_unfitted_estimator_learns_the_columns_from_the_whole_table(monkeypatch):
    table = TABLE.sort_values("born", na_position="first", ignore_index=True)
    table, est, seen = table.reset_index(names="row"), RecordClusterer(), []
    monkeypatch.setattr(
        "sksupclust.dask.cluster_table",
        lambda est, *rest: seen.append(est) or steps.cluster_table(est, *rest),
    )
    found = cluster(est, table, 9)
    assert not hasattr(est, "column_types_")
    assert pairwise_f1_score(est.fit(table).predict(table), found) > 0.95
    assert seen[0].column_types_ == est.column_types_
    assert (est.column_types_["row"], est.column_types_["born"]) == ("ignore", "date")


@given(st.integers(1, 40), st.integers(1, 40), st.integers(2, 5))
def test_mail_arrives_whole_and_in_order(n_senders, n_shards, most):
    rng = np.random.default_rng(0)
    to = rng.integers(n_shards, size=(n_senders, 30))
    numbers = np.arange(to.size).reshape(to.shape)
    held = dict(enumerate(zip(to, numbers, strict=True)))
    with patch.object(mail, "_MOST_RECEIVERS", most):
        rounds = mail.plan_rounds(n_senders, n_shards)
    for step in rounds:
        inboxes = defaultdict(list)
        for sender in sorted(held):
            sent = list(mail.dispatch([mail.Mail(*held[sender])], step, sender))
            assert len(sent) <= most + 1 or step.n_senders < n_shards
            for receiver, (part,) in sent:
                inboxes[receiver].append(part)
        held = {shard: mail.join(parts) for shard, parts in inboxes.items()}
    for shard in range(n_shards):
        np.testing.assert_array_equal(held[shard], numbers[to == shard])


def test_many_labels_adapt_to_the_table_as_in_predict(monkeypatch):
    monkeypatch.setattr(steps, "_ROWS_PER_SHARD", 3000)
    est, (table, truth) = well_taught(), make_lookalikes(1500, 1)
    adapted, plain = (cluster(one, table) for one in (est, without_adaptation(est)))
    assert pairwise_f1_score(truth, adapted) > pairwise_f1_score(truth, plain) + 0.015


def test_sources_count_as_in_predict():
    table, _ = make_lists(500, 0)
    est = RecordClusterer().fit(table)
    assert pairwise_f1_score(est.predict(table), cluster(est, table)) > 0.97


def test_rows_from_across_a_large_cluster_are_compared(monkeypatch):
    est = RecordClusterer(random_state=0).fit(*make_chains(20, 10))
    drawn = count_far_pairs(monkeypatch)
    cluster(est, make_chains(1, 600)[0])
    assert sum(drawn) > 600


@pytest.mark.parametrize("n_labelled", [0, 200, 1500])
def test_a_column_that_the_first_rows_lack_counts(n_labelled):
    train, y = make_namesakes(300, 2)
    train = train[TABLE.columns].assign(born=None, zip=None)
    est = RecordClusterer(random_state=0)
    est.fit(train[: n_labelled or 200], y[:n_labelled] if n_labelled else None)
    table, truth = make_namesakes(100, 3)
    table = table[TABLE.columns]
    without = pairwise_f1_score(truth, est.predict(table.assign(born=None, zip=None)))
    for labels in (est.predict(table), cluster(est, table)):
        assert pairwise_f1_score(truth, labels) > without + 0.1


def test_a_filler_that_is_rare_in_each_shard_is_known_to_all():
    table = TABLE.assign(mail=[f"p{person}@example.org" for person in TRUTH])
    strangers = np.unique(TRUTH, return_index=True)[1][:36]
    table.loc[strangers, "mail"] = "none@example.org"
    est = RecordClusterer(must_link_on="mail").fit(table)
    assert len(set(est.predict(table)[strangers])) == 36
    assert len(set(cluster(est, table)[strangers])) == 36


def test_the_order_in_which_messages_arrive_changes_nothing(monkeypatch):
    """With no client, Dask shuffles on disk, which keeps no order."""
    monkeypatch.setattr(steps, "_ROWS_PER_SHARD", 150)
    with dask.config.set({"dataframe.shuffle.method": None}, scheduler="threads"):
        found = cluster(linker("Record"), TABLE)
    np.testing.assert_array_equal(found, cluster(linker("Record"), TABLE))


def test_every_type_of_column_with_copies_and_a_blank_row():
    (train, y), (new, truth) = make_every_type(100, 0), make_every_type(200, 1)
    est = RecordClusterer(random_state=0).fit(pd.DataFrame(train), y)
    found = cluster(est, pd.DataFrame(new))
    assert pairwise_f1_score(truth, found) > 0.95
    assert found[-2] == found[0]
    assert (found == found[-1]).sum() == 1


@pytest.mark.parametrize("n_rows", [0, 40])
def test_a_table_of_one_shard_gets_the_local_clusters(n_rows):
    est, table = linker("Record"), TABLE[:n_rows]
    assert_same_partition(cluster(est, table), est.predict(table))


@pytest.mark.parametrize("n_copies", [0, 400])
def test_a_table_of_copies_and_blanks_leaves_shards_empty(n_copies):
    table = (
        TABLE.dropna()[:1].reset_index(drop=True).reindex([0] * n_copies + [1] * 301)
    )
    found = cluster(linker("Record"), table.reset_index(drop=True))
    assert_same_partition(found, np.r_[[0] * n_copies, 1:302])


def test_the_rules_by_column_hold(monkeypatch):
    monkeypatch.setattr(groups, "_MOST_EDGES", 100)
    number = np.arange(len(TABLE))
    table = TABLE.assign(
        source=number % 3,
        sex=np.where(number % 5, None, np.where(number % 2, "f", "m")),
        # Rows that are alike in nothing else, and whose values differ in case.
        tax=[
            f"{'Tt'[n % 2]}{n // 2}" if n < 100 and n % 10 > 1 else None for n in number
        ],
    )
    rules = {"distinct": "source", "cannot_link_on": "sex", "must_link_on": "tax"}
    found = table.assign(id=cluster(linker("Record").set_params(**rules), table))
    assert not found.duplicated(["id", "source"]).any()
    assert found.groupby("id").sex.nunique().max() == 1
    assert (found.groupby(found.tax.str.lower()).id.nunique() == 1).all()
    assert pairwise_f1_score(TRUTH, found.id) > 0.5

    table.loc[[2, 3], "source"] = 0
    with pytest.raises(ValueError, match=r"joins rows [23] and [23], .* 'source'"):
        cluster(linker("Record").set_params(**rules), table)


def test_common_tokens_and_a_giant_component_are_shared_out(monkeypatch):
    table, truth = make_namesakes(60, 5)
    expected = pairwise_f1_score(truth, cluster(linker("Record"), table))
    monkeypatch.setattr(candidates, "_LARGEST_BLOCK", 30)
    monkeypatch.setattr(sample, "_MOST_ROWS_PER_HOP", 100)
    monkeypatch.setattr(groups, "_MOST_EDGES", 300)
    limit_groups(monkeypatch, 100)
    assert pairwise_f1_score(truth, cluster(linker("Record"), table)) > expected - 0.05


@pytest.mark.parametrize("most_edges", [10**6, 250])
def test_components_meet_and_a_giant_is_cut_at_its_weak_edges(monkeypatch, most_edges):
    monkeypatch.setattr(groups, "_MOST_EDGES", most_edges)
    limit_groups(monkeypatch, 100)
    ids = np.random.default_rng(0).permutation(600)
    ids = ids % 3 << shards.POSITION_BITS | ids // 3
    # A chain, in which every tenth link is weak.
    log_odds = np.where(np.arange(599) % 10 == 9, -1, 6).astype(np.float32)
    everything = (
        scored(ids[:-1], ids[1:], log_odds).send_both_ways(),
        shards.send_home(rows.Members(*[ids] * 4, np.empty((600, 0), int))),
    )
    edges, members = (
        shards.send(3, lambda sent: sent, shards.Shards.of(one)) for one in everything
    )
    arrived = shards.each(tuple, groups.place_rows(edges, members, 0, 3)).compute()
    place = dict(zip(*mail.join(arrived)[:2], strict=True))
    places = np.array([place[one] for one in ids])
    assert np.ptp(places.reshape(-1, 10), axis=1).max() == 0
    assert 100 <= np.bincount(places).min() <= np.bincount(places).max() <= 300


def test_a_hop_that_reaches_too_many_rows_takes_the_likeliest(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_ROWS_PER_HOP", 2)
    seeds = np.array([0, 0, 0, 1])
    pairs = scored(seeds, np.array([5, 6, 7, 8]), np.array([1.0, -9, 2, 3]))
    old, new = sample._reach((seeds[:0], seeds), sample.Hop(pairs, None))
    assert (old.tolist(), new.tolist()) == ([0, 1], [8, 7])


@pytest.mark.parametrize("n_shared", [30, 10**6])
def test_counts_and_agreeing_rows_are_those_of_the_whole_table(monkeypatch, n_shared):
    monkeypatch.setattr(counts, "_MOST_SHARED_KEYS", n_shared)
    est = linker("Record")
    (read,) = est._model.reader.read([TABLE])
    parts = (rows.read_shard(at, TABLE[at::3], est, {})[0] for at in range(3))
    own, counted = counts.count_table(shards.Shards.of(*parts), {}, 3)
    keys, expected = counts.count_keys(read.records, read.records.encoded)
    some = mail.take(mail.join(own.compute()), np.arange(0, len(read), 7))
    wanted = counts.count_keys(*counts._encode(some))[0]
    np.testing.assert_array_equal(
        counts.add_rare_counts(*counted.compute(), some).look_up(wanted),
        expected[keys.searchsorted(wanted)],
    )

    own, paired = steps._find_pairs(own, counted, Search(), n=3)
    pairs = mail.join(shards.each(lambda pairs: pairs, paired).compute())
    whole = mail.join(own.compute())
    ends = [whole.ids.searchsorted(end).astype(np.int32) for end in pairs[:2]]
    assert len(np.unique(np.sort(ends, axis=0), axis=1).T) == len(pairs.hosts)
    exact = count_agreeing_rows(counts._as_records(whole), *ends)
    np.testing.assert_array_equal(pairs.agreeing, exact.astype(np.float16))


def test_another_estimator_needs_by():
    with pytest.raises(ValueError, match=r"Pass by=.* or use a RecordClusterer"):
        predict_table(linker("Pair"), dd.from_pandas(TABLE, npartitions=2))
