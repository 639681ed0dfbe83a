import copy
import pickle

import numpy as np
import pytest
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, ProgressBar

from sksupclust import ABCClusterer, SupervisedClusterer
from tests.helpers import assert_all_equal, press_ctrl_c, ragged_sets, set_clock, tiny


class Spy(Callback):
    """Note the weights at each epoch's end, and run ``action`` there."""

    def __init__(self, action=lambda net: None):
        self.action = action
        self.weights = []

    def on_epoch_end(self, net, **_):
        assert isinstance(net, NeuralNet)
        self.weights.append(flat_weights(net.module_))
        self.action(net)


def flat_weights(module):
    return torch.nn.utils.parameters_to_vector(module.parameters()).detach()


def scripted_losses(*losses):
    return Spy(
        lambda net: net.history.record("valid_loss", losses[len(net.history) - 1])
    )


def test_stops_early_and_restores_the_best_weights(data):
    spy = scripted_losses(3, 1, 2, 2, 0)
    est = tiny(
        ABCClusterer, max_epochs=5, patience=2, callbacks=[spy], n_refinements=0
    ).fit(*data)
    assert [epoch["epoch"] for epoch in est.history_] == [1, 2, 3, 4]
    assert torch.equal(flat_weights(est._model.scorer.network), spy.weights[1])
    assert not torch.equal(spy.weights[1], spy.weights[3])


def test_defaults_train_long_enough_on_50_sets():
    est = tiny(ABCClusterer, max_epochs=None, n_refinements=0)
    est.fit(*ragged_sets(50, seed=0))
    assert sum(epoch["train_batch_count"] for epoch in est.history_) >= 500
    assert est.score(*ragged_sets(100, seed=1)) > 0.8


def test_max_time_covers_the_whole_fit_and_can_end_an_epoch(monkeypatch):
    ticks = []

    class Tick(Callback):
        def on_batch_end(self, net, **_):
            ticks.append(1)

    set_clock(monkeypatch, lambda: len(ticks))
    params = {
        "max_epochs": None,
        "max_time": 60,
        "batch_size": 1,
        "callbacks": [Tick()],
    }
    est = tiny(ABCClusterer, **params).fit(*ragged_sets(200, seed=0))
    (epoch,) = est.history_
    assert 50 <= epoch["train_batch_count"] < len(ticks) <= 60


def test_held_out_sets_are_never_trained_on_even_after_a_warm_start():
    sizes = {True: set(), False: set()}

    class Sizes(Callback):
        def on_batch_begin(self, net, batch, training, **_):
            sizes[training].update(batch[0]["mask"].sum(1).tolist())

    sets = [np.arange(2.0 * n).reshape(n, 2) for n in range(2, 22)]
    labels = [np.arange(len(X)) % 2 for X in sets]
    params = {"validation_fraction": 0.25, "warm_start": True, "random_state": None}
    # The default architecture thins some sets, which would change their sizes.
    est = tiny(ABCClusterer, architecture="prenorm", callbacks=[Sizes()], **params)
    est.fit(sets, labels).fit(sets, labels)
    assert (len(sizes[True]), len(sizes[False])) == (15, 5)
    assert not sizes[True] & sizes[False]


def test_partial_fit_learns_an_epoch_at_a_time(data):
    est = tiny(ABCClusterer)
    for _ in range(12):
        est.partial_fit(*data)
    assert [epoch["epoch"] for epoch in est.history_] == list(range(1, 13))
    assert not any("valid_loss" in epoch for epoch in est.history_)
    assert est.history_[-1]["train_loss"] < est.history_[0]["train_loss"] / 2


def test_warm_start_keeps_weights_and_units_and_a_plain_fit_does_not(abc, data):
    sets, labels = data
    est = copy.deepcopy(abc).set_params(
        warm_start=True, max_epochs=1, learning_rate=1e-9, validation_fraction=0
    )
    est.fit([X * 100 for X in sets], labels)
    assert len(est.history_) == len(abc.history_) + 1
    np.testing.assert_allclose(
        est.predict_affinity(sets[0]), abc.predict_affinity(sets[0]), atol=1e-4
    )
    with pytest.raises(ValueError, match=r"n_layers=2, but .* n_layers=1"):
        est.set_params(n_layers=2).fit(*data)
    assert len(est.set_params(warm_start=False).fit(*data).history_) == 1


def test_only_verbose_prints(data, capsys):
    tiny(ABCClusterer).fit(*data)
    assert capsys.readouterr() == ("", "")
    tiny(ABCClusterer, verbose=1).fit(*data)
    shown = capsys.readouterr().err
    assert "100%" in shown
    assert "valid_loss" in shown


def test_skorch_callbacks_work_and_their_stop_is_no_interrupt(data):
    callbacks = [("bar", ProgressBar()), EarlyStopping(patience=2, threshold=1.0)]
    est = tiny(ABCClusterer, max_epochs=9, callbacks=callbacks).fit(*data)
    assert len(est.history_) == 3


def test_an_interrupt_installs_the_best_weights_and_is_raised_again(data):
    def interrupt(net):
        if len(net.history) == 2:
            press_ctrl_c()

    spy = Spy(interrupt)
    est = tiny(ABCClusterer, max_epochs=9, callbacks=[spy])
    with pytest.raises(KeyboardInterrupt):
        est.fit(*data)
    assert torch.equal(flat_weights(est._model.scorer.network), spy.weights[0])


def test_a_nan_loss_is_an_error_that_leaves_the_earlier_model_whole(abc, data):
    spoil = Spy(lambda net: next(net.module_.parameters()).data.fill_(np.nan))
    est = copy.deepcopy(abc).set_params(warm_start=True, callbacks=[spoil])
    with pytest.raises(FloatingPointError, match="learning_rate"):
        est.fit(*data)
    assert est.history_ == abc.history_
    assert_all_equal(est.predict_affinity(data[0]), abc.predict_affinity(data[0]))


@pytest.mark.parametrize("optimizer", ["adam", "adamw", torch.optim.RMSprop])
def test_other_optimisers_learn(data, optimizer):
    params = {"optimizer": optimizer, "learning_rate": 0.01, "max_epochs": 10}
    assert tiny(ABCClusterer, **params).fit(*data).score(*data) > 0.7


@pytest.mark.parametrize(
    "params",
    [
        {"compat": "cosine"},
        {"assigner": "kmeans"},
        {"hidden_size": 15},
        {"max_epochs": 0},
        {"max_time": -1},
        {"validation_fraction": 1},
        {"batch_size": 2.5},
        {"device": "gpu"},
        {"device": "cuda:99"},
    ],
    ids=str,
)
def test_bad_parameters_are_quoted(data, params):
    ((name, value),) = params.items()
    with pytest.raises(ValueError, match=f"{name}.*{value}"):
        tiny(ABCClusterer, **params).fit(*data)


class Lopsided(torch.nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.score = torch.nn.Linear(2 * n_features, 1)

    def forward(self, X, mask):
        difference = X[:, :, None] - X[:, None]
        return self.score(torch.cat([difference, 10 * difference.abs()], -1))[..., 0]


class Custom(SupervisedClusterer):
    def build_module(self, element_shape):
        return Lopsided(*element_shape)


def test_a_subclass_needs_only_a_module(data):
    est = tiny(Custom, max_epochs=30, learning_rate=0.1).fit(*data)
    est = pickle.loads(pickle.dumps(est))
    assert est.score(*data) > 0.8
    P = est.predict_affinity(data[0][0])
    np.testing.assert_allclose(P, P.T, atol=1e-6)


def test_a_module_of_the_wrong_shape_is_named(data, monkeypatch):
    monkeypatch.setattr(Lopsided, "forward", lambda self, X, mask: X)
    with pytest.raises(ValueError, match="Lopsided returned shape"):
        tiny(Custom).fit(*data)
