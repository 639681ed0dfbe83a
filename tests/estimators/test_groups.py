import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksupclust import ABCClusterer, AutoClusterer, PairClusterer
from sksupclust._auto import scorer
from sksupclust._input.read_set import Example, ReadSet, Source
from sksupclust._input.split import Sampling, Share, split_examples
from sksupclust._input.targets import ClusterLabels
from sksupclust._model import fit
from sksupclust.preprocessing import PerSet
from tests.helpers import ragged_sets, tiny

SETS = ragged_sets(40, seed=0)
VIDEOS = np.array([f"video {at % 10}" for at in range(40)])


def watch_splits(monkeypatch):
    """Collect the positions of the sets on each side of every split."""
    splits, split = [], fit.split_examples

    def watch(*args):
        found = split(*args)
        if found.held_out:
            splits.append([[e.read.number for e in side] for side in found[:2]])
        return found

    monkeypatch.setattr(fit, "split_examples", watch)
    return splits


@given(groups=st.lists(st.integers(0, 8), min_size=12, max_size=12))
def test_no_group_is_on_both_sides(groups):
    examples = [
        Example(
            ReadSet(Source(at, X, group=group), np.arange(len(X))), ClusterLabels(y)
        )
        for at, (X, y, group) in enumerate(zip(*SETS, groups, strict=False))
    ]
    split = split_examples(examples, Sampling(), 0, np.empty(0, np.uint32), Share(0.1))
    train, held_out = ([e.read.number for e in side] for side in split[:2])
    assert sorted(train + held_out) == list(range(12))
    assert bool(held_out) == (np.unique(groups, return_counts=True)[1].min() <= 4)
    assert not {groups[at] for at in train} & {groups[at] for at in held_out}


def test_large_sets_are_held_out_by_group_too(monkeypatch):
    splits = watch_splits(monkeypatch)
    monkeypatch.setattr("sksupclust._pairs.classifier_scorer._LARGEST_DENSE", 12)
    monkeypatch.setattr("sksupclust._input.subsets._FEWEST_DRAWS", 300)
    tiny(PairClusterer).fit(*SETS, groups=VIDEOS)
    ((train, held_out),) = splits
    assert not set(VIDEOS[held_out]) & set(VIDEOS[train])


def test_a_warm_start_holds_out_only_groups_that_it_never_trained_on(monkeypatch):
    splits = watch_splits(monkeypatch)
    est = tiny(ABCClusterer, max_epochs=4, warm_start=True)
    est.fit(SETS[0][:5], SETS[1][:5]).fit(*SETS, groups=VIDEOS)
    assert {at % 10 for at in splits[-1][1]} <= {5, 6, 7, 8, 9}


def test_routing_takes_groups_through_a_search_and_a_pipeline(monkeypatch):
    splits = watch_splits(monkeypatch)
    steps = make_pipeline(
        PerSet(StandardScaler()), tiny(PairClusterer, validation_fraction=0.1)
    )
    with config_context(enable_metadata_routing=True):
        GridSearchCV(steps, {}, cv=GroupKFold(2)).fit(*SETS, groups=VIDEOS)
    assert [len(held_out) for _, held_out in splits] == [4, 4, 4]
    assert len(set(VIDEOS[splits[-1][1]])) == 1


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_auto_deals_whole_groups_into_its_folds(monkeypatch, cv):
    folds, make = [], scorer.make_folds
    monkeypatch.setattr(
        scorer, "make_folds", lambda *a: folds.extend(make(*a)) or folds
    )
    members = [("pair", tiny(PairClusterer))]
    tiny(AutoClusterer, estimators=members, cv=cv).fit(*SETS, groups=VIDEOS)
    assert len(folds) == 3
    for fold in folds:
        train, held_out = ({VIDEOS[e.read.number] for e in side} for side in fold)
        assert not train & held_out


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, 2], "one value for each set"), ([1, None, 2], "no value for set 1")],
)
def test_bad_groups_are_explained(groups, message):
    with pytest.raises(ValueError, match=message):
        tiny(PairClusterer).fit(SETS[0][:3], SETS[1][:3], groups)
