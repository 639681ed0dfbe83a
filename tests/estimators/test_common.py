"""Checks that every estimator must pass."""

import copy
import pickle
import re

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from torch._subclasses.fake_tensor import FakeTensorMode

from sksupclust.datasets import make_mog_sets
from tests.helpers import all_variants, assert_all_close, assert_all_equal, ragged_sets

VARIANTS = all_variants()
NEW_SETS, NEW_LABELS = ragged_sets(12, seed=1)
every_variant = pytest.mark.parametrize("est", VARIANTS.values(), ids=VARIANTS)
every_assigner = pytest.mark.parametrize(
    "assigner", ["agglomerative", "filtering", "spectral"]
)


@pytest.fixture(scope="module", params=VARIANTS)
def fitted(request):
    est = clone(VARIANTS[request.param]).set_params(max_epochs=6)
    if "thesis" in request.param:
        est.set_params(max_epochs=14)  # it learns slowly
    return est.fit(*ragged_sets(300, seed=0))


@parametrize_with_checks(
    list({type(est): est for est in reversed(VARIANTS.values())}.values()),
    expected_failed_checks=lambda _: {
        "check_methods_subset_invariance": "A cluster depends on the rest of the set."
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_assigner
def test_learns_with_every_back_end(fitted, assigner):
    est = copy.copy(fitted).set_params(assigner=assigner)
    assert est.score(*ragged_sets(60, seed=2)) > 0.7


@every_assigner
def test_row_order_changes_no_label(fitted, assigner):
    est = copy.copy(fitted).set_params(assigner=assigner)
    rng = np.random.default_rng(0)
    for X in [*NEW_SETS[:3], rng.integers(-3, 3, size=(30, 2))]:
        order = rng.permutation(len(X))
        np.testing.assert_array_equal(est.predict(X[order]), est.predict(X)[order])


@every_assigner
def test_a_set_is_clustered_alike_alone_or_in_a_batch(fitted, assigner):
    est = copy.copy(fitted).set_params(assigner=assigner)
    sets = [*NEW_SETS, np.empty((0, 2)), np.ones((1, 2)), np.eye(2)]
    predicted = est.predict(sets)
    assert_all_equal(predicted, map(est.predict, sets))
    for X, labels in zip(sets, predicted, strict=True):
        assert labels.shape == (len(X),)
        assert set(labels) == set(range(len(set(labels))))


def test_affinities_are_symmetric_probabilities_in_the_users_order(fitted):
    matrices = fitted.predict_affinity(NEW_SETS)
    assert_all_close(matrices, map(fitted.predict_affinity, NEW_SETS))
    assert_all_close(matrices, [P.T for P in matrices], atol=1e-6)
    assert all(P.min() >= 0 and P.max() <= 1 and P.trace() == len(P) for P in matrices)
    errors = [
        abs(P - (y[:, None] == y)).mean()
        for P, y in zip(matrices, NEW_LABELS, strict=True)
    ]
    assert np.mean(errors) < 0.25


def test_padding_reaches_neither_logits_nor_loss(fitted):
    network = copy.deepcopy(fitted._network).eval()
    X = torch.randn(1, 12, 2, generator=torch.Generator().manual_seed(0))
    mask = torch.arange(12)[None] < 7
    labels = torch.where(mask, torch.arange(12) % 3, -1)
    alone = X[:, :7], mask[:, :7]
    close = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(network(X, mask)[:, :7, :7], network(*alone), **close)
    torch.testing.assert_close(
        network.loss(X, mask, labels), network.loss(*alone, labels[:, :7]), **close
    )


def test_mixed_precision_barely_changes_the_loss(fitted):
    network = copy.deepcopy(fitted._network).eval()
    batch = (
        torch.randn(4, 12, 2, generator=torch.Generator().manual_seed(0)),
        torch.ones(4, 12, dtype=bool),
        (torch.arange(12) % 3).expand(4, -1),
    )
    with torch.autocast("cpu", dtype=torch.bfloat16):
        mixed = network.loss(*batch)
    mixed.backward()
    torch.testing.assert_close(mixed, network.loss(*batch), rtol=0.05, atol=0)
    assert all(p.grad.isfinite().all() for p in network.parameters())


def test_identical_rows_share_a_cluster(fitted):
    est = copy.copy(fitted).set_params(assigner="filtering")
    strict = est.assigner_.set_params(threshold=1)
    labels = est.set_params(assigner=strict).predict([[1, 2], [0, 0], [1, 2], [1, 3]])
    assert labels.tolist() == [1, 0, 1, 2]


def test_a_pickle_predicts_and_trains_on_alike(fitted):
    loaded = pickle.loads(pickle.dumps(fitted))
    assert loaded.history_ == fitted.history_
    assert repr(loaded.assigner_) == repr(fitted.assigner_)
    assert_all_equal(
        loaded.predict_affinity(NEW_SETS), fitted.predict_affinity(NEW_SETS)
    )
    assert loaded.partial_fit(NEW_SETS, NEW_LABELS).score(NEW_SETS, NEW_LABELS) > 0.6


@every_variant
def test_the_seed_decides_and_global_generators_are_untouched(est):
    numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    torch_state = torch.get_rng_state()
    fits = [
        clone(est).set_params(random_state=seed).fit(NEW_SETS, NEW_LABELS)
        for seed in (0, 0, 1, None)
    ]
    first, again, other, _ = (
        pickle.loads(pickle.dumps(fit)).predict_affinity(NEW_SETS[0]) for fit in fits
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert pickle.dumps(np.random.get_state()) == numpy_state  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), torch_state)


@every_variant
def test_inputs_are_left_unchanged(est):
    sets, labels = make_mog_sets(6, n_elements=(1, 9), random_state=0)
    sets = [X.astype(np.float32) for X in sets]
    labels = [np.where(y == 0, -1, np.where(y == 1, np.nan, y)) for y in labels]
    before = copy.deepcopy(sets + labels)
    for array in sets + labels:
        array.flags.writeable = False
    clone(est).set_params(standardize=False).fit(sets, labels).score(sets, labels)
    assert_all_equal(sets + labels, before)


@every_variant
def test_every_parameter_is_documented_with_its_default(est):
    for name, default in type(est)().get_params().items():
        shown = repr(default).replace("'", '"')
        assert re.search(rf"^ *{name} : .*default={shown}$", est.__doc__, re.MULTILINE)


def run_on_a_pretend_device(build):
    with FakeTensorMode():
        with torch.device("meta"):
            network = build()
            X, mask = torch.ones(2, 5, 2), torch.ones(2, 5, dtype=bool)
            labels = torch.zeros(2, 5, dtype=int)
        loss = network.loss(X, mask, labels)
        loss.backward()
        return loss, network.eval().loss(X, mask, labels), network(X, mask)


@every_variant
def test_no_tensor_is_made_on_the_wrong_device(est):
    results = run_on_a_pretend_device(lambda: est.build_module((2,)))
    assert {result.device.type for result in results} == {"meta"}


def test_the_device_check_catches_a_planted_mix_up():
    def build():
        network = VARIANTS["ABCClusterer"].build_module((2,))
        network.embed.register_forward_hook(lambda _, __, H: H + torch.ones(16))
        return network

    with pytest.raises(RuntimeError, match="device"):
        run_on_a_pretend_device(build)
