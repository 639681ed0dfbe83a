import copy
import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from skorch.callbacks import Callback

from sksupclust import MILClusterer
from tests.helpers import all_variants, assert_all_close, ragged_sets

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
VARIANTS = all_variants()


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
    dtype = torch.float32 if isinstance(est, MILClusterer) else torch.bfloat16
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
    assert (
        on_cpu.set_params(device="cuda").partial_fit(sets, labels).score(sets, labels)
        > 0.6
    )
