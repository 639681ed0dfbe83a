import os
import pickle
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import Callback

from sksupclust import ABCClusterer, ADCCClusterer, GraphClusterer, PairClusterer
from sksupclust._neural.training import checkpoints
from sksupclust.datasets import make_mog_sets
from tests.helpers import (
    all_variants,
    assert_all_close,
    assert_all_equal,
    one_of_each,
    press_ctrl_c,
    ragged_sets,
    tiny,
    trained,
)
from tests.scorers.test_cost import LargestTensor
from tests.store_models import outputs
from tests.training.test_fit import Spy

VARIANTS = one_of_each(all_variants())
DATA = ragged_sets(40, seed=0)


class CountSteps(Callback):
    """Count training steps, and raise ``error`` after some."""

    def __init__(self, fail_after=None, error=OSError):
        self.fail_after = fail_after
        self.error = error
        self.steps = 0

    def on_batch_end(self, net, training, **_):
        self.steps += training
        if self.steps == self.fail_after:
            if self.error is KeyboardInterrupt:
                press_ctrl_c()
            raise self.error("planted")


class Kill(Callback):
    def on_epoch_begin(self, net, **_):
        if len(net.history) == 4:
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_fit_resumes_after_kill_9_and_ends_as_if_nothing_happened(tmp_path):
    est = tiny(GraphClusterer, max_epochs=8, checkpoint_dir=tmp_path)
    job = pickle.dumps((clone(est).set_params(callbacks=[Kill()]), DATA))
    code = (
        "import pickle, sys, tests.conftest\n"
        "est, data = pickle.load(sys.stdin.buffer); est.fit(*data)"
    )
    env = {**os.environ, "OMP_NUM_THREADS": "1"}
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", code], input=job, cwd=root, env=env)
    assert done.returncode == -signal.SIGKILL

    counter = CountSteps()
    est.set_params(callbacks=[counter]).fit(*DATA)
    straight = tiny(GraphClusterer, max_epochs=8).fit(*DATA)
    assert counter.steps < sum(
        epoch["train_batch_count"] for epoch in straight.history_
    )
    assert [e["train_loss"] for e in est.history_] == [
        e["train_loss"] for e in straight.history_
    ]
    assert_all_equal(outputs(est, DATA[0]), outputs(straight, DATA[0]))
    assert not any(tmp_path.iterdir())


ROWS = (np.concatenate(DATA[0]),)


@pytest.mark.parametrize(
    ("est", "data", "fail_after"),
    [
        (tiny(ABCClusterer, max_epochs=3), DATA, 8),
        (tiny(ADCCClusterer), ROWS, 8),
        (tiny(ADCCClusterer), ROWS, 38),
    ],
    ids=["ABC", "pretraining", "joint"],
)
def test_a_fit_resumes_inside_an_epoch(est, data, fail_after, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_MOST_SECONDS_UNSAVED", -1)
    straight, resumed = CountSteps(), CountSteps()
    expected = outputs(clone(est).set_params(callbacks=[straight]).fit(*data), DATA[0])
    est = clone(est).set_params(checkpoint_dir=tmp_path)
    with pytest.raises(OSError, match="planted"):
        est.set_params(callbacks=[CountSteps(fail_after)]).fit(*data)
    est.set_params(callbacks=[resumed]).fit(*data)
    assert resumed.steps == straight.steps - fail_after + 1
    assert_all_close(outputs(est, DATA[0]), expected)


def test_only_the_same_fit_resumes(tmp_path):
    est = tiny(ABCClusterer, max_epochs=3, checkpoint_dir=tmp_path)
    with pytest.raises(OSError, match="planted"):
        clone(est).set_params(callbacks=[CountSteps(12)]).fit(*DATA)
    shifted = [X + 1 for X in DATA[0]], DATA[1]
    for params, data in [({"learning_rate": 0.02}, DATA), ({}, shifted)]:
        counter = CountSteps()
        other = clone(est).set_params(callbacks=[counter], **params).fit(*data)
        assert counter.steps == sum(e["train_batch_count"] for e in other.history_)
    (path,) = tmp_path.iterdir()
    path.write_bytes(b"cut short")
    with pytest.raises(Exception, match=r"is damaged\. Delete it"):
        est.fit(*DATA)


def test_ctrl_c_stops_a_search_at_its_first_fit():
    class Interrupt(Callback):
        def on_train_begin(self, net, **_):
            fits.append(1)

        def on_epoch_end(self, net, **_):
            press_ctrl_c()

    fits = []
    search = GridSearchCV(
        tiny(ABCClusterer, callbacks=[Interrupt()]), {"n_layers": [1, 2]}
    )
    with pytest.raises(KeyboardInterrupt):
        search.fit(*DATA)
    assert len(fits) == 1


def test_ctrl_c_during_the_choice_of_assigner_keeps_the_weights(monkeypatch):
    expected = outputs(tiny(ABCClusterer).fit(*DATA), DATA[0])
    monkeypatch.setattr(
        "sksupclust._model.fit.choose_assigner",
        lambda *_, **__: signal.default_int_handler(0, None),
    )
    est = tiny(ABCClusterer)
    with pytest.raises(KeyboardInterrupt):
        est.fit(*DATA)
    assert_all_equal(outputs(est, DATA[0]), expected)


@pytest.mark.parametrize("steps", [8, 35])
def test_ctrl_c_leaves_adcc_usable(steps):
    est = tiny(ADCCClusterer, callbacks=[CountSteps(steps, KeyboardInterrupt)])
    with pytest.raises(KeyboardInterrupt):
        est.fit(*ROWS)
    np.testing.assert_array_equal(est.predict(*ROWS), est.labels_)


@pytest.mark.parametrize("name", [*VARIANTS, "ADCCClusterer"])
def test_a_failed_fit_leaves_the_earlier_model_whole(name):
    est = trained(name)
    before = outputs(est, DATA[0][:3])
    if hasattr(est, "callbacks"):
        est.set_params(callbacks=[CountSteps(2, ValueError)])
    elif name == "AutoClusterer":
        est.set_params(estimators=[("pair", PairClusterer(LogisticRegression(C=-1)))])
    elif name == "RecordClusterer":
        est.set_params(column_types={"planted": "text"})
    else:
        est.set_params(classifier__C=-1)
    wider = [np.c_[X, X] for X in DATA[0]]
    with pytest.raises(ValueError, match=r"planted|'C' parameter"):
        est.fit(wider[0] if name == "ADCCClusterer" else wider, DATA[1])
    assert_all_equal(outputs(est, DATA[0][:3]), before)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_set_past_the_limit_is_refused_before_it_is_read(name):
    est = trained(name)
    unreadable = np.broadcast_to(np.nan, (est.max_set_size + 1, 2))
    message = r"Set 1 has \d+ elements.*max_set_size.*DACClusterer.*GraphClusterer"
    if name == "RecordClusterer":
        with pytest.raises(ValueError, match=r"16777217 elements.* fixed, so split"):
            est.predict([np.eye(2), unreadable])
        return
    with pytest.raises(ValueError, match=message):
        est.predict([np.eye(2), unreadable])
    with pytest.raises(ValueError, match=message):
        est.set_params(max_set_size=2).fit(
            [np.eye(2), unreadable[:3]], [[0, 1], [0, 1, 2]]
        )


@pytest.mark.parametrize("name", ["DACClusterer", "GraphClusterer", "MILClusterer"])
def test_working_memory_bounds_the_temporaries(name):
    est, sets = trained(name), make_mog_sets(4, n_elements=60, random_state=0)[0]
    sizes, found = [], []
    for mebibytes in (1024, 1):
        with config_context(working_memory=mebibytes), LargestTensor() as largest:
            found.append(est.predict(sets))
        sizes.append(largest.size)
    assert sizes[1] < sizes[0] / 2
    assert_all_equal(*found)


def test_one_large_set_shares_no_batch_with_small_ones():
    class Shapes(Callback):
        def on_batch_begin(self, net, batch, **_):
            shapes.add(tuple(batch[0]["mask"].shape))

    shapes = set()
    sets, labels = make_mog_sets(30, n_elements=20, random_state=0)
    (X,), (y,) = make_mog_sets(1, n_elements=3000, random_state=0)
    tiny(GraphClusterer, max_epochs=1, callbacks=[Shapes()]).fit(
        [*sets, X], [*labels, y]
    )
    assert max(shapes, key=np.prod) == (1, 3000)


def interrupt(est, steps, data=DATA):
    with pytest.raises(KeyboardInterrupt):
        est.set_params(callbacks=[CountSteps(steps, KeyboardInterrupt)]).fit(*data)
    return est.set_params(callbacks=None)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("encoder", torch.nn.Linear(2, 8), torch.nn.Linear(2, 8)),
        ("pair_features", lambda a, b: a * b, lambda a, b: a + b),
    ],
)
def test_other_weights_or_other_code_make_another_fit(name, before, after, tmp_path):
    est, counter = tiny(GraphClusterer, checkpoint_dir=tmp_path), CountSteps()
    interrupt(clone(est).set_params(**{name: before}), 8)
    est.set_params(callbacks=[counter], **{name: after}).fit(*DATA)
    assert counter.steps == sum(epoch["train_batch_count"] for epoch in est.history_)
    assert len(list(tmp_path.iterdir())) == 1


def test_an_early_ctrl_c_leaves_the_earlier_model():
    est = trained("ABCClusterer")
    before = outputs(est, DATA[0][:3])
    assert_all_equal(outputs(interrupt(est, 1), DATA[0][:3]), before)


def test_a_warm_start_resumes_its_checkpoint(tmp_path):
    est = tiny(ABCClusterer, max_epochs=3, warm_start=True, checkpoint_dir=tmp_path)
    assert len(interrupt(est, 12).fit(*DATA).history_) == 3
    assert not any(tmp_path.iterdir())


def test_a_failed_write_warns_and_training_goes_on(tmp_path):
    vanish = Spy(lambda _: shutil.rmtree(tmp_path / "run", ignore_errors=True))
    est = tiny(ABCClusterer, checkpoint_dir=tmp_path / "run", callbacks=[vanish])
    with pytest.warns(UserWarning, match="Could not write the checkpoint"):
        assert len(est.fit(*DATA).history_) == 2


def test_equal_fits_in_threads_share_a_folder(tmp_path):
    est = tiny(ABCClusterer, max_epochs=3, checkpoint_dir=tmp_path)
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda _: clone(est).fit(*DATA), range(3)))
    assert [len(fit.history_) for fit in fits] == [3] * 3
    assert not any(tmp_path.iterdir())


def test_a_warm_start_validates_on_unseen_sets_alone():
    est = tiny(ABCClusterer, warm_start=True, validation_fraction=0).fit(*DATA)
    assert np.isnan(
        est.set_params(validation_fraction=0.3).fit(*DATA).validation_score_
    )
    more = [old + new for old, new in zip(DATA, ragged_sets(9, seed=1), strict=True)]
    assert est.fit(*more).validation_score_ > 0.5


def test_a_warm_start_on_a_few_sets_keeps_what_was_learned():
    est, test = trained("GraphClusterer"), ragged_sets(100, seed=2)
    before = est.score(*test)
    est.set_params(warm_start=True, max_epochs=30).fit(*ragged_sets(4, seed=1))
    assert est.score(*test) > before - 0.01


@pytest.mark.parametrize("max_time", [None, 600])
def test_a_warm_start_on_a_few_sets_is_short_and_keeps_the_assigner(max_time):
    est = tiny(ABCClusterer, max_epochs=3, validation_fraction=0)
    before = est.fit(*ragged_sets(95, seed=0)).assigner_.get_params()
    est.set_params(warm_start=True, max_epochs=None, max_time=max_time, patience=None)
    est.set_params(validation_fraction=0.5)
    sets, labels = ragged_sets(10, seed=1)
    est.fit([X / 3 for X in sets], labels)  # so crowded that a higher threshold wins
    steps = sum(epoch["train_batch_count"] for epoch in est.history_[3:])
    assert steps == 30  # 5 sets of 100, so a twentieth of the usual 600
    assert est.assigner_.get_params() == before
