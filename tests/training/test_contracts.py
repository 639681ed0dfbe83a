"""What skorch, torch and scikit-learn promise their users holds here too."""

import copy
import pickle

import pandas as pd
import pytest
import torch
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from skorch import callbacks

from sksupclust import ABCClusterer, GraphClusterer, PairClusterer
from sksupclust._neural.training.devices import has_bfloat16
from sksupclust.preprocessing import PerSet
from tests.helpers import assert_all_equal, ragged_sets, tiny
from tests.training.test_fit import Spy, flat_weights, scripted_losses

DATA = ragged_sets(20, seed=0)


def weights_after(*given, **params):
    est = tiny(ABCClusterer, n_refinements=0, callbacks=list(given), **params)
    return flat_weights(est.fit(*DATA)._model.scorer.network)


@pytest.mark.parametrize(
    "callback",
    [
        callbacks.LRScheduler(),
        callbacks.InputShapeSetter(),
        callbacks.EpochScoring("accuracy"),
        callbacks.BatchScoring("accuracy"),
        callbacks.EarlyStopping(),
        callbacks.Checkpoint(),
    ],
    ids=lambda callback: type(callback).__name__,
)
def test_callbacks_that_cannot_work_are_refused_by_name(callback):
    with pytest.raises(ValueError, match=f"{type(callback).__name__} cannot be used"):
        weights_after(callback, validation_fraction=0)


def test_clipping_freezing_and_the_log_have_their_effect(capsys):
    plain = weights_after()
    assert not torch.equal(weights_after(callbacks.GradientNormClipping(1e-9)), plain)
    spy = Spy()
    weights_after(callbacks.Freezer("embed.project.weight"), callbacks.PrintLog(), spy)
    assert torch.equal(spy.weights[0][:32], spy.weights[1][:32])
    assert not torch.equal(*spy.weights)
    assert "valid_loss" in capsys.readouterr().out


def test_skorchs_checkpoints_hold_the_weights_that_are_kept(tmp_path):
    end = callbacks.TrainEndCheckpoint(dirname=tmp_path)
    kept = weights_after(scripted_losses(1, 2), end)
    saved = torch.load(tmp_path / "train_end_params.pt", weights_only=True).values()
    assert torch.equal(torch.cat([w.flatten() for w in saved]), kept)

    first = callbacks.Checkpoint(
        lambda net: len(net.history) == 1, dirname=tmp_path, load_best=True
    )
    spy = scripted_losses(2, 1)
    assert torch.equal(weights_after(spy, first), spy.weights[0])
    weights_after(callbacks.Checkpoint(f_pickle="net.pkl", dirname=tmp_path), verbose=1)
    assert pickle.loads((tmp_path / "net.pkl").read_bytes()).history


def test_frozen_parts_of_an_encoder_stay_as_given():
    frozen = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.BatchNorm1d(8))
    encoder = torch.nn.Sequential(frozen.requires_grad_(False), torch.nn.Linear(8, 8))
    after = tiny(GraphClusterer, encoder=encoder).fit(*DATA).encoder_.state_dict()
    changed = {k for k, v in encoder.state_dict().items() if not v.equal(after[k])}
    assert changed == {"1.weight", "1.bias"}


def test_a_frozen_transformer_is_not_fitted_again():
    frozen = FrozenEstimator(StandardScaler().fit([[0, 0], [2, 2]]))
    est = tiny(PairClusterer, features=frozen).fit(*DATA)
    assert est.features_.mean_.tolist() == [1, 1]
    assert (
        make_pipeline(PerSet(frozen), tiny(PairClusterer)).fit(*DATA).score(*DATA) > 0.8
    )


def test_set_output_reaches_the_transformer():
    sets = [pd.DataFrame(X, columns=[*"xy"]) for X in DATA[0]]
    est = make_pipeline(PerSet(StandardScaler()), tiny(PairClusterer))
    est.set_output(transform="pandas").fit(sets, DATA[1])
    assert (
        est[0].feature_names_in_.tolist()
        == est[1].feature_names_in_.tolist()
        == [*"xy"]
    )


def test_a_float64_default_changes_nothing():
    expected = tiny(GraphClusterer).fit(*DATA).predict_affinity(DATA[0])
    torch.set_default_dtype(torch.float64)
    try:
        est = pickle.loads(pickle.dumps(tiny(GraphClusterer).fit(*DATA)))
        assert_all_equal(est.predict_affinity(DATA[0]), expected)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("device", ["cuda:99", "xpu:99", "hpu"])
def test_a_model_for_an_absent_device_predicts_on_the_cpu(abc, device):
    with pytest.warns(UserWarning, match="predicting on the CPU"):
        labels = copy.copy(abc).set_params(device=device).predict(DATA[0])
    assert_all_equal(labels, abc.predict(DATA[0]))


def test_bfloat16_is_asked_of_the_chosen_gpu(monkeypatch):
    monkeypatch.setattr(
        torch.cuda, "get_device_capability", lambda gpu: (7 + gpu.index, 0)
    )
    assert [has_bfloat16(torch.device("cuda", i)) for i in (0, 1)] == [False, True]
