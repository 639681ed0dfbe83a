"""Checks that every supervised estimator must pass."""

import copy
import pickle
from itertools import product

import numpy as np
import pytest
import torch
from sklearn.base import clone
from torch._subclasses.fake_tensor import FakeTensorMode

from sksupclust._input.examples import make_examples
from sksupclust._input.targets import ClusterLabels
from sksupclust.datasets import make_mog_sets
from tests.helpers import (
    all_variants,
    assert_all_close,
    assert_all_equal,
    dense,
    network_variants,
    one_of_each,
    ragged_sets,
    trained,
)

VARIANTS = all_variants()
NEW_SETS, NEW_LABELS = ragged_sets(12, seed=1)
every_variant = pytest.mark.parametrize("est", VARIANTS.values(), ids=VARIANTS)
DEFAULTS = one_of_each(VARIANTS)
every_network = pytest.mark.parametrize("name", network_variants())
# The other variants differ in their networks alone, so one assigner shows enough.
WITH_ASSIGNERS = [
    *product(DEFAULTS, ["agglomerative", "filtering", "spectral"]),
    *((name, "filtering") for name in VARIANTS if "-" in name),
]


@pytest.fixture(params=WITH_ASSIGNERS, ids="-".join)
def assigning(request):
    name, assigner = request.param
    return trained(name).set_params(assigner=assigner)


@pytest.fixture(scope="module", params=VARIANTS)
def fitted(request):
    return trained(request.param)


def network_and_batch(name, n_sets):
    """Return a trained network and one batch for its loss, as training builds it."""
    est = trained(name)
    targets = list(map(ClusterLabels, NEW_LABELS))
    examples = make_examples(est._model.reader.read(NEW_SETS), targets, required=True)
    data = est._model.scorer._batches(examples, None)
    return est._model.scorer.network.eval(), data, data.load(list(range(n_sets)))


def test_learns_with_every_assigner(assigning):
    assert assigning.score(*ragged_sets(40, seed=2)) > 0.7


def test_row_order_changes_no_label(assigning):
    est = assigning
    rng = np.random.default_rng(0)
    for X in [*NEW_SETS[:3], rng.integers(-3, 3, size=(30, 2))]:
        order = rng.permutation(len(X))
        np.testing.assert_array_equal(est.predict(X[order]), est.predict(X)[order])


def test_a_set_is_clustered_alike_alone_or_in_a_batch(assigning):
    est = assigning
    sets = [*NEW_SETS, np.empty((0, 2)), np.ones((1, 2)), np.eye(2)]
    predicted = est.predict(sets)
    assert_all_equal(predicted, map(est.predict, sets))
    for X, labels in zip(sets, predicted, strict=True):
        assert labels.shape == (len(X),)
        assert set(labels) == set(range(len(set(labels))))


def test_affinities_are_symmetric_probabilities_in_the_users_order(fitted):
    matrices = fitted.predict_affinity(NEW_SETS)
    assert_all_close(matrices, map(fitted.predict_affinity, NEW_SETS))
    matrices = [dense(P) for P in matrices]
    assert_all_close(matrices, [P.T for P in matrices], atol=1e-6)
    assert all(P.min() >= 0 and P.max() <= 1 and P.trace() == len(P) for P in matrices)
    errors = [
        abs(P - (y[:, None] == y))[P > 0].mean()
        for P, y in zip(matrices, NEW_LABELS, strict=True)
    ]
    assert np.mean(errors) < 0.25


@every_network
def test_padding_does_not_reach_the_loss(name):
    network, data, batch = network_and_batch(name, 4)
    alone = torch.stack([network.loss(**data.load([index])) for index in range(4)])
    assert not batch["mask"].all()
    torch.testing.assert_close(
        network.loss(**batch), alone.mean(), atol=1e-4, rtol=1e-4
    )


@every_network
def test_mixed_precision_barely_changes_the_loss(name):
    network, _, batch = network_and_batch(name, 8)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        mixed = network.loss(**batch)
    mixed.backward()
    torch.testing.assert_close(mixed, network.loss(**batch), rtol=0.05, atol=0)
    assert all(
        p.grad.isfinite().all() for p in network.parameters() if p.grad is not None
    )


def test_identical_rows_share_a_cluster(fitted):
    est = copy.copy(fitted).set_params(assigner="filtering")
    strict = est.assigner_.set_params(threshold=1)
    labels = est.set_params(assigner=strict).predict([[1, 2], [0, 0], [1, 2], [1, 3]])
    assert labels.tolist() == [1, 0, 1, 2]


def test_a_pickle_predicts_and_trains_on_alike(fitted):
    loaded = pickle.loads(pickle.dumps(fitted))
    assert repr(loaded.assigner_) == repr(fitted.assigner_)
    assert_all_equal(
        loaded.predict_affinity(NEW_SETS), fitted.predict_affinity(NEW_SETS)
    )
    if hasattr(fitted, "partial_fit"):
        assert loaded.history_ == fitted.history_
        loaded.partial_fit(NEW_SETS, NEW_LABELS)
    assert loaded.score(NEW_SETS, NEW_LABELS) > 0.6


@every_variant
def test_the_seed_decides_and_global_generators_are_untouched(est):
    numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    torch_state = torch.get_rng_state()
    fits = [
        clone(est).set_params(random_state=seed).fit(NEW_SETS[:4], NEW_LABELS[:4])
        for seed in (0, 0, 1, None)
    ]
    first, again, other, _ = (
        dense(pickle.loads(pickle.dumps(fit)).predict_affinity(NEW_SETS[0]))
        for fit in fits
    )
    np.testing.assert_array_equal(first, again)
    # On so few labels, RecordClusterer draws nothing at random.
    assert np.array_equal(first, other) == (type(est).__name__ == "RecordClusterer")
    assert pickle.dumps(np.random.get_state()) == numpy_state  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), torch_state)


@pytest.mark.parametrize("est", DEFAULTS.values(), ids=DEFAULTS)
def test_inputs_are_left_unchanged(est):
    sets, labels = make_mog_sets(6, n_elements=(1, 9), random_state=0)
    sets = [X.astype(np.float32) for X in sets]
    labels = [np.where(y == 0, -1, np.where(y == 1, np.nan, y)) for y in labels]
    before = copy.deepcopy(sets + labels)
    for array in sets + labels:
        array.flags.writeable = False
    raw = {"standardize": False} if "standardize" in est.get_params() else {}
    clone(est).set_params(**raw).fit(sets, labels).score(sets, labels)
    assert_all_equal(sets + labels, before)


def run_on_a_pretend_device(name, monkeypatch, tamper=lambda network: None):
    _, _, batch = network_and_batch(name, 2)
    est = trained(name)
    # Pretend tensors have no values to branch on.
    monkeypatch.setattr(
        "sksupclust._neural.networks.abc._refines_this_step", lambda: True
    )
    monkeypatch.setattr(
        "sksupclust._neural.networks.refine.Refinement.is_off", lambda _: False
    )
    monkeypatch.setattr(
        "sksupclust._neural.networks.mil.MILNetwork.forward",
        lambda self, X, _: self._matrix(X[:1], None),
    )
    monkeypatch.setattr(
        "sksupclust._neural.networks.thesis.dac.ThesisMinLossDAC.decode",
        lambda self, sets, anchors: self.rows(sets, anchors)[1],
    )
    with FakeTensorMode():
        with torch.device("meta"):
            network = est._model.scorer._build()
            batch = {k: torch.ones(v.shape, dtype=v.dtype) for k, v in batch.items()}
        tamper(network)
        loss = network.loss(**batch)
        loss.backward()
        graph = [batch[key] for key in ("neighbours", "edge_values") if key in batch]
        logits = network(batch["X"], *(graph or [batch["mask"]]))
        return loss, network.eval().loss(**batch), logits


@every_network
def test_no_tensor_is_made_on_the_wrong_device(name, monkeypatch):
    results = run_on_a_pretend_device(name, monkeypatch)
    assert {result.device.type for result in results} == {"meta"}


def test_the_device_check_catches_a_planted_mix_up(monkeypatch):
    def tamper(network):
        network.embed.register_forward_hook(lambda _, __, H: H + torch.ones(16))

    with pytest.raises(RuntimeError, match="device"):
        run_on_a_pretend_device("ABCClusterer", monkeypatch, tamper)
