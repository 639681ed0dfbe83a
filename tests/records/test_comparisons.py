"""The comparisons, against naive versions and against what record linkers know."""

from collections import Counter
from itertools import chain
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rapidfuzz.distance import OSA, JaroWinkler
from sklearn.metrics.pairwise import haversine_distances

from sksupclust import RecordClusterer
from sksupclust._columns.spell import spell
from sksupclust._columns.tokens import split_items, split_plain_words, squeeze
from sksupclust._model.fit import fit_reader
from sksupclust._records.compare import Comparer, count_agreeing_rows, name_comparisons
from tests.record_tables import make_records


def read_table(table, types=None):
    return fit_reader(RecordClusterer(column_types=types), [table], 0)[1][0]


def compare(pairs, types=None, names=None, **columns):
    """Return each comparison of these pairs, by its name, and by its column too."""
    table = pd.DataFrame(columns).assign(row=lambda T: T.index / 2)  # so no copies
    types = types or dict.fromkeys(columns, "text")
    read = read_table(table, types)
    names = names or name_comparisons(read.records)
    left, right = (read.records.positions(end) for end in np.transpose(pairs))
    out = np.empty((len(left), len(names) + 1))
    Comparer(read.records, names).run(left, right, out.__setitem__, np.nan)
    found = {n: v for n, v in zip(names, out.T, strict=False) if n[0] != ("row",)}
    by_column = {(*of, what): v for (of, what), v in found.items()}
    return {what: v for (_, what), v in reversed(found.items())} | by_column


def tokens_of(text):
    words = {*split_plain_words(text), *map(squeeze, text.split())} - {""}
    padded = f" {squeeze(text) or text} "
    return {
        "words": words,
        "trigrams": set(zip(padded, padded[1:], padded[2:], strict=False)),
    }


TEXTS = st.text("ab1 -,é😀", min_size=1, max_size=20).map(lambda t: f"a{spell(t)}")


@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_tokens_have_the_hashes_that_stored_models_keep(texts):
    table = read_table(pd.DataFrame({"c": [*texts, "b, 1 a"]}), {"c": "text"}).records
    table.fields["c"].settings["items"] = True
    vars(table).pop("encoded", None)
    for value, text in enumerate(table.fields["c"].values.texts):
        codes = [squeeze(p) for p in text.split() if "1" in p and len(squeeze(p)) > 2]
        expected = {"whole": [text], "items": split_items(text), "codes": codes}
        for kind, some in {**expected, "words": tokens_of(text)["words"]}.items():
            ids = table.encoded.token_matrix(kind)[[value]].indices
            hashes = table.encoded.keys[ids].astype(np.uint32).tolist()
            assert sorted(hashes) == sorted({crc32(t.encode()) for t in some if t})


@given(st.lists(st.text("abc ", min_size=1, max_size=80), min_size=2, max_size=2))
def test_spelling_is_compared_as_rapidfuzz_does(texts):
    texts = sorted(spell(f"{text}x") for text in texts)
    names = [(("c",), what) for what in ("typos", "prefix", "edits")]
    found = compare([(1, 0)], names=names, c=[*texts, "other"])
    one, other = (text[:64] for text in texts)
    assert found["typos"] == pytest.approx(
        OSA.normalized_similarity(one, other), abs=1e-6
    )
    assert found["prefix"] == pytest.approx(
        JaroWinkler.similarity(one, other), abs=1e-6
    )
    assert found["edits"] == pytest.approx(max(OSA.distance(one, other), 1) ** -2)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=3, max_size=6))
def test_whole_rows_are_compared_by_tf_idf_over_all_columns(rows):
    rows = [*rows, ("zz", "yy")]
    whats = [
        "trigrams",
        "words, cosine",
        "words, containment",
        "words, rarest_unshared",
    ]
    names = [*(((), what) for what in whats), (("c",), "found, most")]
    pairs = [(0, 1), (0, 2), (1, 2)]
    found = compare(
        pairs, names=names, **dict(zip("cd", zip(*rows, strict=True), strict=True))
    )
    for at, pair in enumerate(pairs):
        for kind, name in (("trigrams", "trigrams"), ("words", "words, cosine")):
            held = [tokens_of(c)[kind] | tokens_of(d)[kind] for c, d in rows]
            counts = Counter(chain(*held))
            rarity = {t: np.log((len(rows) + 1) / n) for t, n in counts.items()}
            one, other = (held[row] for row in pair)
            a, b, both = (
                np.array([0, *map(rarity.get, s)]) for s in (one, other, one & other)
            )
            cosine = both @ both / np.sqrt((a @ a) * (b @ b))
            assert found[name][at] == pytest.approx(cosine, abs=1e-5)
        own = [tokens_of(rows[row][0])["words"] for row in pair]
        expected = {
            "words, containment": both.sum() / min(a.sum(), b.sum()),
            "words, rarest_unshared": min(
                max(map(rarity.get, s), default=0) for s in (one - other, other - one)
            ),
            "found, most": max(
                sum(map(rarity.get, words & there)) / sum(map(rarity.get, words))
                for words, there in zip(own, (other, one), strict=True)
            ),
        }
        assert {k: found[k][at] for k in expected} == pytest.approx(expected, abs=1e-5)


@given(arrays(float, (12, 3), elements=st.sampled_from([1, 2, 3, np.nan])))
def test_rows_that_agree_alike_are_counted(cells):
    cells = np.c_[np.r_[cells, [[4, 4, 4]]], np.arange(13) / 2]
    records = read_table(pd.DataFrame(cells)).records
    left, right = np.triu_indices(13, 1)
    varied = cells[:, list(records.fields)]
    expected = [
        ((varied == varied[i]) | (varied[i] != varied[j])).all(axis=1).sum()
        for i, j in zip(left, right, strict=True)
    ]
    found = count_agreeing_rows(records, *map(records.positions, (left, right)))
    np.testing.assert_allclose(np.exp(found), expected, rtol=1e-5)


@given(st.lists(st.sets(st.sampled_from("abcdef"), min_size=2), min_size=3, max_size=8))
def test_the_cosine_of_words_is_that_of_tf_idf(texts):
    texts = [*texts, {"y", "z"}]
    present = np.array([[word in text for word in "abcdefyz"] for text in texts])
    weights = present * np.log((len(texts) + 1) / present.sum(axis=0).clip(min=1))
    expected = weights[0] @ weights[1] / np.linalg.norm(weights[:2], axis=1).prod()
    found = compare([(0, 1)], c=[" ".join(text) for text in texts])
    assert found["words, cosine"] == pytest.approx([expected], abs=1e-5)


def test_comparisons_are_symmetric_and_a_gap_is_unknown():
    table = make_records(30, 0)[0]
    types = {"name": "text"}
    pairs = np.random.default_rng(0).integers(len(table), size=(200, 2))
    there, back = (compare(p, types, **table) for p in (pairs, pairs[:, ::-1]))
    for key, values in there.items():
        np.testing.assert_allclose(values, back[key], 1e-6, err_msg=str(key))
    for column in ("born", "town", "zip"):
        gap = table[column].isna().to_numpy()[pairs].any(axis=1)
        np.testing.assert_array_equal(np.isnan(there[column, "equal"]), gap)


def test_a_match_on_a_rare_value_counts_for_more():
    rare, common = compare([(0, 1), (2, 3)], c=["zoe"] * 2 + ["ann"] * 9)["rare match"]
    assert rare > 2 * common > 0


@pytest.mark.parametrize(
    ("what", "text", "alike", "unlike"),
    [
        ("typos", "jonathan", "jonahtan", "johnston"),
        ("equal", "Zoë  MÜLLER", " zoe muller", "zoe miller"),
        ("initials", "john r smith", "j. r. smith", "k. l. smith"),
        ("words, cosine", "smith, john", "john smith", "john smithy"),
        ("items, cosine", "li wei, bo chen", "chen bo; eva roy", "li chen, bo wei"),
        (
            "codes found, most",
            "tv kdl-40z black",
            "KDL40Z television",
            "tv kdl-52w black",
        ),
        ("trigrams", "東京都港区芝公園", "東京港区芝公園4", "大阪市北区梅田"),
        ("words, cosine", "राम किशोर", "किशोर राम", "रीमा केशर"),
    ],
)
def test_what_is_alike_scores_higher(what, text, alike, unlike):
    higher, lower = compare([(0, 1), (0, 2)], c=[text, alike, unlike, "x"])[what]
    assert higher > lower + 0.2


def test_a_value_in_another_column_or_in_anothers_text():
    found = compare(
        [(0, 1), (0, 2), (0, 3)],
        speaker=["ann", "bo", "cy", "ann"],
        text=["hello", "ann: hi", "hi all", "bye"],
    )
    assert found["speaker", "in another column"].tolist() == [1, 0, 0]


def test_rows_between_two_are_counted():
    types = {"speaker": "category", "line": "number"}
    found = compare([(0, 4)], types, speaker=[*"abaab"], line=range(5))
    assert np.expm1(
        [found["fewest between"], found["most between"]]
    ).ravel() == pytest.approx([1, 2])


def test_vectors_are_compared_by_their_cosine():
    found = compare([(0, 1), (0, 2)], {"v": "vector"}, v=[[3.0, 4.0], [8.0, 6.0], None])
    np.testing.assert_allclose(found["cosine"], [0.96, np.nan], rtol=1e-6)


def test_places_are_compared_by_the_distance_on_the_globe():
    places = [(51.5, -0.12), (48.85, 2.35), (10.0, 179.999), (10.0, -179.999)]
    found = compare([(0, 1), (2, 3)], {"p": "place"}, p=places)
    expected = 6_371_000 * haversine_distances(np.radians(places))[[0, 2], [1, 3]]
    np.testing.assert_allclose(np.expm1(found["distance"]), expected, rtol=1e-5)
