import copy
import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from skorch.callbacks import Callback

from sksupclust import ADCCClusterer, MILClusterer
from tests.helpers import (
    assert_all_close,
    network_variants,
    one_of_each,
    ragged_sets,
    tiny,
)
from tests.record_tables import make_records

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
VARIANTS = network_variants()


class RecordTypes(Callback):
    def on_train_begin(self, net, **_):
        self.seen = set()
        self.hooks = [
            layer.register_forward_hook(
                lambda _, __, out: self.seen.add((out.device.type, out.dtype))
            )
            for layer in net.module_.modules()
            if isinstance(layer, torch.nn.Linear)
        ]

    def on_train_end(self, net, **_):
        for hook in self.hooks:
            hook.remove()
        del self.hooks


@pytest.mark.parametrize("est", VARIANTS.values(), ids=VARIANTS)
def test_trains_in_mixed_precision_and_agrees_with_the_cpu(est):
    record = RecordTypes()
    state = torch.cuda.get_rng_state()
    est = clone(est).set_params(device="auto", max_epochs=14, callbacks=[record])
    est.fit(*ragged_sets(300, seed=0))
    exact = isinstance(est, MILClusterer) and est.architecture != "thesis"
    dtype = torch.float32 if exact else torch.bfloat16
    assert ("cuda", dtype) in record.seen
    assert torch.equal(torch.cuda.get_rng_state(), state)

    sets, labels = ragged_sets(60, seed=2)
    on_cpu = pickle.loads(pickle.dumps(est)).set_params(device="cpu")
    assert_all_close(est.predict_affinity(sets), on_cpu.predict_affinity(sets), 2e-3)
    for assigner in ("agglomerative", "filtering", "spectral"):
        scores = [
            copy.copy(model).set_params(assigner=assigner).score(sets, labels)
            for model in (est, on_cpu)
        ]
        assert scores[0] > 0.7
        assert np.ptp(scores) < 0.02
    assert_all_close(
        est.predict_confidence(sets[:5]), on_cpu.predict_confidence(sets[:5]), 0.02
    )
    assert (
        on_cpu.set_params(device="cuda").partial_fit(sets, labels).score(sets, labels)
        > 0.6
    )


@pytest.mark.parametrize("name", one_of_each(VARIANTS))
def test_an_encoder_and_pair_judgements_train_there(name):
    sets, labels = ragged_sets(200, seed=0)
    encoder = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh())
    est = clone(VARIANTS[name]).set_params(
        device="cuda", encoder=encoder, target="pairs", standardize=True, max_epochs=10
    )
    est.fit(sets, [y[:, None] == y for y in labels])
    assert est.encoder_[0].weight.is_cuda
    assert not encoder[0].weight.is_cuda
    assert est.score(*ragged_sets(60, seed=2)) > 0.6


@pytest.mark.parametrize("name", one_of_each(VARIANTS))
def test_a_table_trains_there_and_agrees_with_the_cpu(name):
    est = clone(VARIANTS[name]).set_params(device="cuda", max_epochs=4, batch_size=2)
    est.fit(*zip(*(make_records(8, seed) for seed in range(12)), strict=True))
    table, labels = make_records(20, 99)
    on_cpu = pickle.loads(pickle.dumps(est)).set_params(device="cpu")
    assert_all_close(
        [est.predict_affinity(table)], [on_cpu.predict_affinity(table)], 2e-3
    )
    assert est.score(table, labels) > 0.6


def test_a_checkpoint_resumes_there(tmp_path):
    class Crash(Callback):
        def on_epoch_end(self, net, **_):
            if len(net.history) == 3:
                raise OSError

    est = clone(VARIANTS["GraphClusterer"])
    est.set_params(device="cuda", max_epochs=5, checkpoint_dir=tmp_path)
    data = ragged_sets(100, seed=0)
    with pytest.raises(OSError):  # noqa: PT011
        clone(est).set_params(callbacks=[Crash()]).fit(*data)
    assert any(tmp_path.iterdir())
    assert len(est.fit(*data).history_) == 5
    assert est.score(*data) > 0.7


@pytest.mark.parametrize("solver", ["alternating", "sgd"])
def test_adcc_trains_there_and_agrees_with_the_cpu(solver):
    X, y = make_blobs(300, centers=[[0, 0], [9, 9], [0, 12]], random_state=0)
    record = RecordTypes()
    est = tiny(ADCCClusterer, solver=solver, device="auto", callbacks=[record]).fit(X)
    assert "cuda" in {device for device, _ in record.seen}
    on_cpu = tiny(ADCCClusterer, solver=solver).fit(X)
    loaded = pickle.loads(pickle.dumps(est))
    for found in (est.labels_, on_cpu.labels_, loaded.predict(X)):
        assert adjusted_rand_score(y, found) == 1
