import pickle
import sys
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score

import sksupclust
from sksupclust import ADCCClusterer, RecordClusterer
from sksupclust._columns import sentences
from sksupclust._input.texts import TextVectors
from sksupclust.inspection import explain_pairs, top_features
from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import Register
from tests.helpers import tiny
from tests.record_tables import SYLLABLES


class Sentences:
    """A model for which random words have a meaning that their spelling hides."""

    def __init__(self):
        self.topics, self.seen = {}, []

    def make(self, seed, n_topics=20, size=4):
        rng, y = np.random.default_rng(seed), np.arange(n_topics * size) // size
        words = rng.choice(SYLLABLES, (len(y), 3, 3))
        texts = [" ".join(map("".join, row)).title() for row in words]
        self.topics.update(zip(texts, 1000 * seed + y, strict=True))
        return texts, y

    def encode(self, texts, **options):
        self.seen += texts
        seeds = [(self.topics[text], crc32(text.encode())) for text in texts]
        draws = [
            [np.random.default_rng(s).normal(size=16) for s in two] for two in seeds
        ]
        vectors = np.array([topic + 0.15 * own for topic, own in draws])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def model(monkeypatch):
    model = Sentences()
    monkeypatch.setattr(sentences, "_load_model", lambda name: model)
    sentences._recent_vectors.cache_clear()
    yield model
    sentences._recent_vectors.cache_clear()


@pytest.mark.parametrize("name", ["Record", "Pair", "Graph", "ABC"])
def test_meaning_groups_what_spelling_cannot(model, name):
    cls = getattr(sksupclust, f"{name}Clusterer")
    est = tiny(cls) if name in ("Graph", "ABC") else cls(random_state=0)
    sets, labels = zip(*(model.make(seed, 8) for seed in range(40)), strict=True)
    est.set_params(column_types="meaning").fit(list(sets), list(labels))
    texts, y = model.make(99, 8)
    found = est.predict([*texts, None, " "])
    assert pairwise_f1_score(y, found[:-2]) > 0.9
    assert est.column_types_ == {"text": "meaning"}
    assert (pickle.loads(pickle.dumps(est)).predict(texts) == est.predict(texts)).all()


def test_each_text_is_encoded_once_and_only_if_asked(model):
    sets, labels = zip(*(model.make(seed) for seed in range(3)), strict=True)
    sets = [pd.DataFrame({"note": s * 2, "desk": [*"ab"] * len(s)}) for s in sets]
    labels = [np.tile(y, 2) for y in labels]
    RecordClusterer().fit(sets[0])
    assert model.seen == []
    cross_val_score(RecordClusterer(column_types="meaning"), sets, labels, cv=3)
    assert sorted(model.seen) == sorted(model.topics)


def test_a_large_table_finds_candidates_by_meaning_and_explains_them(model):
    est = RecordClusterer(column_types={"note": "meaning:other"}, random_state=0)
    texts, y = model.make(0, 300)
    est.fit(pd.DataFrame({"note": texts}), y)
    texts, y = model.make(1, 300)
    table = pd.DataFrame({"id": range(len(y)), "note": texts})
    assert pairwise_f1_score(y, est.predict(table)) > 0.95
    assert explain_pairs(est, table, [(0, 1)]).tolist() > [[0, 2]]


def test_a_register_keeps_meanings(model, tmp_path):
    texts, y = model.make(0, 300)
    est = RecordClusterer(column_types="meaning", random_state=0)
    est.fit(pd.DataFrame({"note": texts}), y)
    texts, y = model.make(1, 300)
    table = pd.DataFrame({"id": range(len(y)), "note": texts})
    with Register(tmp_path / "a.db", key="id", estimator=est) as register:
        entity = register.upsert(table[1:]).after[0]
        assert register.search({"note": texts[0]}).entity[0] == entity
        assert register.upsert(table[:1]).after.tolist() == [entity]
        assert register.explain(0, 1).weight["note"] > 2
        assert register.entities().note[0] in texts[:4]
        register.delete(0)


def test_a_missing_extra_or_model_is_named(monkeypatch, tmp_path):
    est = RecordClusterer(column_types=f"meaning:{tmp_path / 'absent'}")
    with pytest.raises(OSError, match=r"sentence model .*absent.* cannot be loaded"):
        est.fit(["a b", "c d"])
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r"sksupclust\[text\]"):
        est.fit(["a b", "c d"])


def test_the_real_model_knows_a_paraphrase():
    texts = [
        "How do I reset my password?",
        "I forgot my login",
        "How do I reset my oven?",
    ]
    vectors = sentences.encode_texts(
        [*texts, "Rain is due on Monday"], sentences.DEFAULT_MODEL
    )
    assert (
        vectors[1] @ vectors[0]
        > 0.5
        > vectors[1] @ vectors[2]
        > vectors[1] @ vectors[3]
    )
    est = RecordClusterer(column_types="meaning").fit(texts)
    assert est._model.reader.schema.settings["text"]["width"] == 384


def test_tfidf_is_scikit_learns():
    texts = [
        "Oil and oil prices rise",
        "the wheat prices fall",
        "wheat, wheat, corn",
        "",
    ]
    options = {"sublinear_tf": True, "stop_words": "english", "max_df": 0.9}
    expected = TfidfVectorizer(**options).fit_transform(texts).toarray()
    np.testing.assert_allclose(TextVectors.fit(texts).apply(texts).toarray(), expected)
    assert top_features(pd.Series(texts), [0, 1, 1, -1], n=1)[1] == ["wheat"]


@pytest.mark.parametrize("type_", [None, "meaning"])
def test_adcc_takes_strings(model, type_):
    texts, y = model.make(0, 3, 30)
    if type_ is None:
        texts = [
            f"{t} {['oil gas', 'wheat corn', 'bank rate'][k]}"
            for t, k in zip(texts, y, strict=True)
        ]
    est = tiny(ADCCClusterer).set_params(column_types=type_, n_clusters=3).fit(texts)
    assert pairwise_f1_score(y, est.labels_) > 0.9
    again = pickle.loads(pickle.dumps(est))
    assert (again.predict(pd.DataFrame({"a": texts})) == est.labels_).all()
    with pytest.raises(ValueError, match="fitted on texts"):
        est.predict(np.zeros((2, est.n_features_in_)))


@pytest.fixture
def loads(monkeypatch):
    """Stand in for the library; yield what its constructor is given."""
    calls = []

    def load(name, **options):
        calls.append((name, options))
        card = SimpleNamespace(base_model_revision="ab" * 20)
        return SimpleNamespace(encode=encode, model_card_data=card)

    def encode(texts, device, **_):
        if device != "cpu":
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")
        return np.eye(8)[[len(text) % 8 for text in texts]]

    library = SimpleNamespace(SentenceTransformer=load)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    for name in ("_load_model", "_recent_vectors"):
        monkeypatch.setattr(sentences, name, getattr(sentences, name).__wrapped__)
    return calls


def test_a_model_is_loaded_at_its_revision_and_runs_no_code(loads, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    est = RecordClusterer(column_types="meaning:some/model", device="cpu").fit(
        ["a", "bc"]
    )
    with pytest.warns(UserWarning, match="ran out of memory"):
        est.set_params(device="auto").predict(["d", "ef"])
    options = {"device": "cpu", "revision": "ab" * 20, "trust_remote_code": False}
    assert loads[-1] == ("some/model", options)


def test_a_folder_is_found_from_anywhere_and_must_not_change(
    loads, tmp_path, monkeypatch
):
    (tmp_path / "model").mkdir()
    (weights := tmp_path / "model" / "model.safetensors").write_bytes(b"1")
    monkeypatch.chdir(tmp_path)
    est = RecordClusterer(column_types="meaning:./model").fit(["a", "bc"])
    monkeypatch.chdir(tmp_path.parent)
    est.predict(["d", "ef"])
    assert loads[-1][0] == str(weights.parent.resolve())
    weights.write_bytes(b"2")
    with pytest.raises(ValueError, match="not that of training"):
        est.predict(["d", "ef"])
