import copy
import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch

from sksupclust import ABCClusterer
from sksupclust.assign import Filtering
from tests.helpers import all_variants, assert_all_close, assert_all_equal

STORED = sorted((Path(__file__).parent / "stored").glob("*.pkl"))


class Recorder(pickle.Unpickler):
    def find_class(self, module, name):
        self.needed.add(f"{module}.{name}")
        return super().find_class(module, name)


def test_a_pickle_names_only_public_classes_and_arrays(abc):
    reader = Recorder(
        io.BytesIO(pickle.dumps(copy.copy(abc).set_params(assigner=Filtering())))
    )
    reader.needed = set()
    reader.load()
    ours = {name for name in reader.needed if not name.startswith("numpy.")}
    assert ours == {"sksupclust.ABCClusterer", "sksupclust.assign.Filtering"}


def test_a_pickle_holds_little_more_than_the_weights(abc):
    weights = 4 * sum(p.numel() for p in abc._network.parameters())
    assert weights < len(pickle.dumps(abc)) < weights + 8000


def test_parameters_set_after_the_fit_do_not_break_loading(abc, data, tmp_path):
    joblib.dump(copy.copy(abc).set_params(hidden_size=8, n_heads=4), tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert loaded.hidden_size == 8
    assert_all_equal(loaded.predict_affinity(data[0]), abc.predict_affinity(data[0]))


def test_a_newer_format_is_refused(abc):
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade sksupclust"):
        ABCClusterer().__setstate__({**abc.__getstate__(), "format_version": 99})


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_model_set_to_cuda_still_predicts_without_it(abc, data):
    with pytest.warns(UserWarning, match="predicting on the CPU"):
        labels = copy.copy(abc).set_params(device="cuda").predict(data[0])
    assert_all_equal(labels, abc.predict(data[0]))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_models_of_earlier_releases_load_whole(path):
    stored = pickle.loads(path.read_bytes())
    est, sets = stored["estimator"], stored["sets"]
    assert_all_close(est.predict_affinity(sets), stored["affinities"], atol=2e-3)
    assert_all_equal(est.predict(sets), stored["labels"])
    assert np.isfinite(
        est.partial_fit(sets, stored["labels"]).history_[-1]["train_loss"]
    )


@pytest.mark.parametrize("name", all_variants())
def test_every_variant_has_a_stored_model(name):
    assert name in {path.stem.rsplit("_", 2)[0] for path in STORED}
