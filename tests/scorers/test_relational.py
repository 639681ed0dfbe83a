"""The thesis's methods on tables, and the choice about ABC's refinement."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from sksupclust import ABCClusterer, DACClusterer, MILClusterer, PEMClusterer
from sksupclust._neural import relational
from sksupclust._neural.scores import RowScores
from sksupclust._neural.training.pruning import zero_unless_useful
from sksupclust.assign._scores import AnchorRows
from tests.helpers import assert_all_close, tiny, together
from tests.record_tables import make_records

TABLES = [make_records(8, seed) for seed in range(12)]
NEW, TRUTH = make_records(20, 99)


@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (ABCClusterer, {}),
        (DACClusterer, {}),
        (DACClusterer, {"strategy": "min_loss"}),
        (MILClusterer, {}),
        (PEMClusterer, {}),
    ],
)
def test_comparisons_find_mistyped_names(monkeypatch, cls, params):
    est = tiny(
        cls,
        max_epochs=12 if params else 6,
        batch_size=2,
        validation_fraction=0,
        **params,
    )
    est.fit([T[["name"]] for T, _ in TABLES], [y for _, y in TABLES])
    P = est.predict_affinity(NEW)
    labels = est.predict(NEW)
    upper = np.triu_indices(len(NEW), 1)
    mistyped = ~together(NEW.name.to_numpy())[upper]
    auc = roc_auc_score(together(TRUTH)[upper][mistyped], P[upper][mistyped])
    assert auc > (0.7 if params else 0.95)  # minimum loss reads them only in attention
    # A large set is compared a few pairs at a time.
    monkeypatch.setattr(relational, "_LARGEST_COMPARED_WHOLE", 0)
    monkeypatch.setattr(relational, "_MOST_KEPT_VALUES", 0)
    loaded = pickle.loads(pickle.dumps(est))
    assert_all_close(loaded.predict_affinity([TABLES[0][0], NEW])[1:], [P])
    np.testing.assert_array_equal(loaded.predict([NEW[:30], NEW])[1], labels)


def test_a_subclass_with_its_own_network_gets_no_comparisons():
    class Products(torch.nn.Linear):
        def forward(self, X, mask):
            H = super().forward(X)
            return H @ H.mT

    class Own(ABCClusterer):
        def build_module(self, element_shape):
            return Products(*element_shape, 4)

    est = tiny(Own, validation_fraction=0).fit(*zip(*TABLES[:2], strict=True))
    assert est.predict(NEW).shape == TRUTH.shape


@pytest.mark.parametrize(("weight", "kept"), [(0.5, True), (0.02, False), (-1, False)])
def test_a_part_stays_only_if_it_clearly_lowers_the_loss(weight, kept):
    network = torch.nn.Module()
    network.part = torch.nn.Parameter(torch.tensor([float(weight)]))
    network.loss = lambda target: (network.part - target).abs().sum()
    zero_unless_useful(network.part, network, [({"target": torch.ones(1)}, [0])])
    assert network.part.item() == (weight if kept else 0)


def test_a_useless_refinement_is_switched_off_unless_nothing_is_held_out(data):
    tested, untested = (
        tiny(ABCClusterer, max_epochs=3, validation_fraction=share).fit(*data)
        for share in (0.2, 0)
    )
    assert (tested.n_refinements_, untested.n_refinements_) == (0, 4)


@pytest.mark.parametrize("harms", [False, True])
def test_dac_encodes_anew_only_if_that_helps_on_held_out_sets(monkeypatch, data, harms):
    answer = RowScores._rows_among_left

    def spoiled(self, queries, anew):
        found = answer(self, queries, anew)
        return [AnchorRows(a, P * (anew != harms)) for a, P in found]

    monkeypatch.setattr(RowScores, "_rows_among_left", spoiled)
    est = tiny(DACClusterer, max_epochs=6, assigner="agglomerative").fit(*data)
    assert pickle.loads(pickle.dumps(est)).encodes_anew_ != harms
