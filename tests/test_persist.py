import copy
import io
import json
import pickle
import shutil
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
import torch
from packaging.version import parse
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.metrics import adjusted_rand_score

from sksupclust import PairClusterer, link
from sksupclust._columns import COLUMN_TYPES
from sksupclust._pairs.describer import PairDescriber
from sksupclust.assign import Filtering
from sksupclust.register import Register
from tests.helpers import (
    STORED,
    all_variants,
    assert_all_close,
    assert_all_equal,
    letters_as_meaning,
    one_of_each,
    trained,
)
from tests.record_tables import linker, make_records
from tests.store_models import as_frames, outputs, read_register

RELEASED = 4  # the newest format version whose fixtures are stored
FILES = sorted(STORED.glob("*.pkl"))
PAIR_ON_A_TABLE = STORED / "PairClusterer-table_v2_cpu.pkl"
NAMES = [*all_variants(), "ADCCClusterer"]


class Recorder(pickle.Unpickler):
    def find_class(self, module, name):
        self.needed.add(f"{module}.{name}")
        return super().find_class(module, name)


def public_classes(est):
    given = [member for _, member in getattr(est, "estimators", ())]
    return sorted(f"sksupclust.{type(one).__name__}" for one in [est, *given])


every_estimator = pytest.mark.parametrize("name", [n for n in NAMES if "-" not in n])


@every_estimator
def test_a_pickle_names_only_public_classes_and_arrays(name):
    est = trained(name)
    expected = set(public_classes(est))
    if hasattr(est, "assigner"):
        est.set_params(assigner=Filtering())
        expected.add("sksupclust.assign.Filtering")
    reader = Recorder(io.BytesIO(pickle.dumps(est)))
    reader.needed = set()
    reader.load()
    assert {
        n for n in reader.needed if not n.startswith(("numpy.", "sklearn."))
    } == expected


@every_estimator
def test_a_skops_round_trip_predicts_alike(name, data):
    est = trained(name)
    saved = skops.io.dumps(est)
    assert skops.io.get_untrusted_types(data=saved) == public_classes(est)
    loaded = skops.io.loads(saved, trusted=public_classes(est))
    assert_all_equal(map(loaded.predict, data[0][:5]), map(est.predict, data[0][:5]))


def test_a_pickle_holds_little_more_than_the_weights(abc):
    weights = 4 * sum(p.numel() for p in abc._model.scorer.network.parameters())
    assert weights < len(pickle.dumps(abc)) < weights + 8000


def test_parameters_set_after_the_fit_do_not_break_loading(abc, data, tmp_path):
    joblib.dump(copy.copy(abc).set_params(hidden_size=8, n_heads=4), tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert loaded.hidden_size == 8
    assert_all_equal(loaded.predict_affinity(data[0]), abc.predict_affinity(data[0]))


@every_estimator
def test_a_newer_format_is_refused(name):
    est = trained(name)
    with pytest.raises(ValueError, match=rf"{name} .* format version 99.*Upgrade"):
        type(est)().__setstate__({**est.__getstate__(), "format_version": 99})


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_model_set_to_cuda_still_predicts_without_it(abc, data):
    with pytest.warns(UserWarning, match="predicting on the CPU"):
        labels = copy.copy(abc).set_params(device="cuda").predict(data[0])
    assert_all_equal(labels, abc.predict(data[0]))


def assert_same_outputs(found, stored):
    # Comparisons are float16. Where another CPU's logarithm rounds one of them the
    # other way, that pair moves by more than float32's error.
    assert_all_close(found, stored, atol=1e-3)
    errors = [abs(a - b)[b != 0] for a, b in zip(found, stored, strict=True)]
    assert np.quantile(np.concatenate(errors), 0.95) < 1e-5


def candidates_of_version_2(_, read):
    """Return the candidates that the largest stored table had, which Pair's shows."""
    if len(read) < 200:
        return None
    stored = pickle.loads(PAIR_ON_A_TABLE.read_bytes())
    return np.triu(stored["outputs"][-1][read.rows][:, read.rows], 1).nonzero()


def skip_if_stored_by_a_later_scikit_learn(path):
    try:
        with warnings.catch_warnings(action="error"):
            pickle.loads(path.read_bytes())
    except InconsistentVersionWarning as warning:
        if parse(warning.original_sklearn_version) > parse(sklearn.__version__):
            pytest.skip("holds objects of a later scikit-learn")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
@letters_as_meaning()
def test_models_of_earlier_releases_load_whole(path, monkeypatch):
    skip_if_stored_by_a_later_scikit_learn(path)
    stored = pickle.loads(path.read_bytes())
    sets = as_frames(stored["sets"])
    if path.stem.endswith("-table_v2_cpu"):
        found = stored["estimator"].predict(sets[-1])
        assert adjusted_rand_score(stored["labels"][-1], found) > 0.95
        skip_if_stored_by_a_later_scikit_learn(PAIR_ON_A_TABLE)
        monkeypatch.setattr(PairDescriber, "call_candidates", candidates_of_version_2)
    # Saved again, so that what it lost in either direction shows.
    est = pickle.loads(pickle.dumps(stored["estimator"]))
    assert_same_outputs(outputs(est, sets), stored["outputs"])
    assert_all_equal(map(est.predict, sets), stored["labels"])
    assert repr(clone(est)) == repr(stored["estimator"])
    if hasattr(est, "partial_fit"):
        est.partial_fit(sets, stored["labels"])
        assert np.isfinite(est.history_[-1]["train_loss"])


@pytest.mark.parametrize("name", ["ABC", "DAC", "MIL", "PEM"])
def test_models_of_version_1_keep_their_architecture_through_a_refit(name):
    stored = pickle.loads((STORED / f"{name}Clusterer_v1_cpu.pkl").read_bytes())
    assert clone(stored["estimator"]).architecture == "prenorm"
    with pytest.raises(ValueError, match="built with architecture='prenorm'"):
        stored["estimator"].set_params(architecture="relational").partial_fit(
            stored["sets"], stored["labels"]
        )


def test_stored_predictions_load():
    stored = pickle.loads((STORED / "predictions_v1.pickle").read_bytes())
    assert_all_equal(stored["predictions"], stored["plain"])
    assert np.asarray(stored["predictions"]).shape == (3,)


def test_a_comparison_of_a_later_release_is_refused():
    state = linker("Pair").__getstate__()
    state["_model"]["scorer"]["describer"]["comparison_scaling"]["names"][0] = (), "new"
    (est := PairClusterer()).__setstate__(state)
    with pytest.raises(ValueError, match=r"reads the comparison 'new'.* Upgrade"):
        est.predict(make_records(5, 0)[0])


@pytest.mark.parametrize("name", NAMES)
def test_every_variant_has_a_stored_model(name):
    assert STORED / f"{name}_v{RELEASED}_cpu.pkl" in FILES


@pytest.mark.parametrize("name", one_of_each(all_variants()))
def test_every_estimator_is_stored_with_every_column_type(name):
    path = STORED / f"{name}-table_v{RELEASED}_cpu.pkl"
    skip_if_stored_by_a_later_scikit_learn(path)
    types = pickle.loads(path.read_bytes())["estimator"].column_types_
    assert {*types.values()} == {*COLUMN_TYPES, "ignore"}


def test_what_answers_on_links_taught_loads_whole():
    est = pickle.loads((STORED / "links_v4.pickle").read_bytes())
    stored = json.loads((STORED / "links_v4.json").read_text())
    tables, expected = as_frames(stored["tables"]), stored["probability"]
    taught, untaught = (
        link(*tables, estimator=one, threshold=0).probability.to_numpy(float)
        for one in (est, None)
    )
    assert abs(taught - expected).max() < 1e-3 < abs(untaught - expected).max()


@pytest.mark.filterwarnings("ignore:There are too few answers")
@pytest.mark.parametrize("version", [3, 4])
@letters_as_meaning()
def test_a_register_of_an_earlier_release_opens_whole_and_goes_on(version, tmp_path):
    path = STORED / f"register_v{version}.db"
    stored = json.loads(path.with_suffix(".json").read_text())
    with Register(shutil.copy(path, tmp_path)) as register:
        found = read_register(register)
        assert found.pop("ids") == stored["ids"] != list(range(1, 41))
        for name, table in found.items():
            now, then = pd.DataFrame(**table), pd.DataFrame(**stored[name])
            if (name, version) == (
                "search",
                3,
            ):  # whose probabilities have been corrected
                now, then = now[["entity"]], then[["entity"]]
            pd.testing.assert_frame_equal(now[: len(then)], then, atol=1e-3)
            assert len(now) == len(then) + 2 * ((name, version) == ("quality", 3))
        before = register.records()
        row = before[:1].drop(columns=["entity", "confidence"]).assign(id=999)
        assert register.upsert(row).after.tolist() == [before.entity[0]]
        register.refit()  # by today's pretrained model
        assert (register.records().entity[:-1] == before.entity).mean() > 0.95
