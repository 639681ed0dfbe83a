"""Devices that fail or lack something, simulated on the CPU."""

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from sksupclust import ADCCClusterer, GraphClusterer
from sksupclust._neural.graph.scorer import GraphScorer
from sksupclust._neural.networks import refine
from sksupclust._neural.training.trainer import Trainer
from tests.helpers import assert_all_equal, ragged_sets, tiny

SETS, LABELS = ragged_sets(12, 0)


def run(cls, device):
    est = tiny(cls, device=device)
    if cls is ADCCClusterer:
        return est, [est.fit_predict(np.vstack(SETS[:3]))]
    return est, est.fit(SETS, LABELS).predict_affinity(SETS)


def fail_once(monkeypatch, owner, name):
    original = getattr(owner, name)

    def fail(*_):
        monkeypatch.setattr(owner, name, original)
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(owner, name, fail)


def test_a_gpu_that_cannot_start_leaves_the_work_to_the_cpu(monkeypatch):
    ones = torch.ones

    def start(*args, device=None, **kwargs):
        if device == torch.device("cuda"):
            raise RuntimeError("no kernel image is available")
        return ones(*args, device=device, **kwargs)

    expected = run(GraphClusterer, "cpu")[1]
    monkeypatch.setattr(torch, "ones", start)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    with pytest.warns(UserWarning, match="cannot start .*no kernel image"):
        assert_all_equal(run(GraphClusterer, "auto")[1], expected)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
@pytest.mark.parametrize(
    ("cls", "owner", "step"),
    [
        (GraphClusterer, Trainer, "run"),
        (ADCCClusterer, Trainer, "run"),
        (GraphClusterer, GraphScorer, "score"),
    ],
)
def test_only_auto_falls_back_when_memory_runs_out(monkeypatch, cls, owner, step):
    fitted, expected = run(cls, "auto")
    fail_once(monkeypatch, owner, step)
    with pytest.warns(UserWarning, match="ran out of memory .* on the CPU"):
        est, found = (
            run(cls, "auto")
            if step == "run"
            else (fitted, fitted.predict_affinity(SETS))
        )
    assert_all_equal(found, expected)
    assert est.device == "auto"
    fail_once(monkeypatch, owner, step)
    with pytest.raises(torch.OutOfMemoryError):
        run(cls, "cpu")


@pytest.mark.parametrize("cls", [GraphClusterer, ADCCClusterer])
def test_the_users_default_device_changes_nothing(cls):
    with torch.device("meta"):
        found = run(cls, "cpu")[1]
    assert_all_equal(found, run(cls, "cpu")[1])


def test_refinement_puts_no_float64_on_a_device_that_lacks_it(monkeypatch):
    monkeypatch.setattr(refine, "_NO_FLOAT64", "meta")
    seen = set()

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, function, _, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if isinstance(result, torch.Tensor):
                seen.add((result.device.type, result.dtype))
            return result

    with FakeTensorMode(), torch.device("meta"), torch.no_grad():
        layer = refine.Refinement(2, 2)
        X = torch.ones(1, 9, 2)
        mask = torch.ones(1, 9).bool()
        logits, labels = torch.ones(1, 9, 9), torch.ones(1, 9).long()
    with X.fake_mode, Record(), torch.no_grad():
        results = layer(X, mask, logits), layer.flatness_loss(X, mask, labels)
    assert {result.device.type for result in results} == {"meta"}
    assert {device for device, dtype in seen if dtype == torch.float64} == {"cpu"}


def test_prediction_ignores_a_callers_autocast(abc, data):
    expected = abc.predict_affinity(data[0][0])
    with torch.autocast("cpu", dtype=torch.bfloat16):
        np.testing.assert_array_equal(abc.predict_affinity(data[0][0]), expected)
