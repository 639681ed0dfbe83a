"""The comparisons, against naive versions and against what record linkers know."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import haversine_distances

from sksupclust._input.schema import infer_schema
from tests.records import make_records


def compare(pairs, types=None, **columns):
    """Return each comparison of these pairs, by its first column and its name."""
    table = pd.DataFrame(columns)
    types = types or dict.fromkeys(columns, "text")
    schema, parsed = infer_schema({0: table}, list(table), types)
    found = schema.records(parsed[0], np.arange(len(table))).comparisons(
        *np.transpose(pairs)
    )
    by_column = {(of[0], what): v for (of, what), v in reversed(found.items())}
    return {what: v for (_, what), v in found.items()} | by_column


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
    types, pairs = (
        {"name": "text"},
        np.random.default_rng(0).integers(len(table), size=(200, 2)),
    )
    there, back = (compare(p, types, **table) for p in (pairs, pairs[:, ::-1]))
    for key, values in there.items():
        np.testing.assert_array_equal(values, back[key], err_msg=str(key))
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
