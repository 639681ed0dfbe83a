"""Tables of text, dates and gaps, as users hold them."""

import pickle
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from sksupclust import GraphClusterer, PairClusterer
from tests.helpers import (
    all_variants,
    assert_all_close,
    assert_same_partition,
    one_of_each,
    tiny,
)
from tests.record_tables import linker, make_namesakes, make_records

NEW, TRUTH = make_records(40, 1)
TEXT = ["name", "born", "town"]


@pytest.fixture(scope="module", params=["Graph", "Pair", "Record"])
def est(request):
    return linker(request.param)


def test_one_labelled_table_is_enough(est):
    kinds = ["text", "date", "category", "number", "number"]
    assert est.column_types_ == dict(zip(NEW, kinds, strict=True))
    assert est.validation_score_ > 0.9
    assert est.score(NEW, TRUTH) > 0.95
    assert est.score(NEW[TRUTH < 4], TRUTH[TRUTH < 4]) == 1


FORMS = {
    "case and spaces": lambda T: T.assign(
        name=" " + T.name.str.upper().str.replace(" ", "  ")
    ),
    "empty strings": lambda T: T.fillna(dict.fromkeys(TEXT, "")),
    "all text": lambda T: T.fillna(np.nan).astype(str),
    "words for gaps": lambda T: T.astype(object).fillna("NULL"),
    "months by name": lambda T: T.assign(
        born=pd.to_datetime(T.born).dt.strftime("%b. %d, %Y")
    ),
    "dates": lambda T: T.assign(born=pd.to_datetime(T.born)),
    "categorical": lambda T: T.astype("category"),
    "nullable": pd.DataFrame.convert_dtypes,
    "Arrow dtypes": lambda T: T.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": pa.Table.from_pandas,
    "polars": pl.from_pandas,
    "dictionaries": lambda T: [row.dropna().to_dict() for _, row in T.iterrows()],
    "other columns": lambda T: T.assign(more=1).iloc[:, ::-1],
    "a stray period": lambda T: T.assign(
        town=T.town.mask(T.index % 2 == 0, T.town + ".")
    ),
    "one index": lambda T: T.set_axis([0] * len(T)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_result(est, form):
    assert_all_close(
        [est.predict_affinity(form(NEW))], [est.predict_affinity(NEW)], 1e-6
    )


@pytest.fixture(scope="module")
def clean():
    return tiny(PairClusterer, validation_fraction=0).fit(NEW, TRUTH)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_trains_alike(form, clean):
    found = tiny(PairClusterer, validation_fraction=0).fit(form(NEW), TRUTH)
    assert adjusted_rand_score(found.predict(form(NEW)), clean.predict(NEW)) == 1


def test_columns_are_found_whatever_their_case_and_spaces(est):
    renamed = NEW.rename(columns=lambda name: f" {name.title()}")
    np.testing.assert_array_equal(est.predict(renamed), est.predict(NEW))


def test_blank_rows_are_alone_and_copies_and_order_change_nothing(est):
    labels, n = est.predict(NEW), len(NEW)
    rows = np.random.default_rng(0).permutation([*range(n + 3), *[0] * 50, 1])
    found = est.predict(NEW.reindex(rows))
    np.testing.assert_array_equal(found[rows < n], labels[rows[rows < n]])
    assert (np.bincount(found)[found[rows >= n]] == 1).all()


def test_a_far_larger_table_of_namesakes_stays_precise(est):
    assert est.score(*make_namesakes(150, 6)) > 0.8


def test_it_is_stored_as_plain_values(est):
    saved, name = skops.io.dumps(est), f"sksupclust.{type(est).__name__}"
    untrusted = skops.io.get_untrusted_types(data=saved)
    assert [kind for kind in untrusted if "sksupclust" in kind] == [name]
    loaded = skops.io.loads(saved, trusted=untrusted)
    assert_all_close([loaded.predict_affinity(NEW)], [est.predict_affinity(NEW)], 0)


def test_verbose_shows_the_steps_of_predict(est, capsys):
    pickle.loads(pickle.dumps(est)).set_params(verbose=True).predict(NEW)
    shown = capsys.readouterr().err
    assert all(step in shown for step in ("Reading", "candidates", "Comparing"))


@pytest.mark.parametrize(
    "name", ["ABCClusterer", "DACClusterer", "MILClusterer", "PEMClusterer"]
)
def test_the_networks_of_rows_read_text_and_gaps(name):
    def blocks(count, seed):
        rng = np.random.default_rng(seed)
        labels = rng.integers(3, size=(count, 10))
        tables = [
            {
                "kind": np.array(["ash", "oak", "elm"])[y],
                "size": rng.choice([*range(9), np.nan], 10),
            }
            for y in labels
        ]
        return list(map(pd.DataFrame, tables)), labels

    est = one_of_each(all_variants())[name].set_params(max_epochs=8, batch_size=4)
    est.fit(*blocks(30, 0))
    assert est.score(*blocks(5, 1)) > 0.8


def test_column_types_override_and_mistakes_are_named():
    est = PairClusterer(column_types={"zip": "category", "noise": "ignore"})
    assert est.fit(NEW, TRUTH).column_types_["zip"] == "category"
    assert est.feature_names_in_.tolist() == [*TEXT, "zip"]
    assert est.score(NEW.drop(columns="noise"), TRUTH) > 0.95
    for types, message in [
        ({"zap": "text"}, "names .'zap'."),
        ({"zip": "int"}, "one of"),
        ({"born": "date:dd/mm"}, "such as 'date:%d/%m/%Y'"),
    ]:
        with pytest.raises(ValueError, match=message):
            PairClusterer(column_types=types).fit(NEW, TRUTH)


def test_pair_features_adds_to_the_comparisons_of_every_column():
    counts = []

    def same_town(left, right):
        counts.append(len(left))
        return left.town == right.town

    est = tiny(
        GraphClusterer,
        pair_features=same_town,
        max_epochs=1,
    )
    assert list(est.fit(NEW, TRUTH).column_types_) == list(NEW)
    X, y = make_records(1250, 2)
    assert len(X) > 3000
    assert est.score(X, y) > 0.9
    assert sum(counts) < 150 * len(X)


def test_pair_scores_only_a_users_candidates():
    def same_initial(table):
        initial = table.name.str[0].to_numpy(str)
        return np.argwhere(initial[:, None] == initial)

    est = PairClusterer(candidates=same_initial, random_state=0).fit(NEW, TRUTH)
    np.testing.assert_array_equal(
        np.argwhere(est.predict_affinity(NEW).toarray()), same_initial(NEW)
    )


@pytest.mark.parametrize("name", ["Graph", "Pair"])
@pytest.mark.parametrize(
    "blank", [["name"], ["name", "town", "zip"], ["born", "noise"]]
)
def test_columns_that_are_blank_throughout_warn_and_the_others_rank(name, blank):
    table, people = make_records(60, 1)
    with pytest.warns(UserWarning, match="blank throughout") as caught:
        pairs = linker(name).predict_affinity(table.assign(**dict.fromkeys(blank)))
    assert [n for n in table if repr(n) in str(caught[0].message)] == blank
    pairs = sparse.triu(pairs, 1)
    assert roc_auc_score(people[pairs.row] == people[pairs.col], pairs.data) > 0.85


def test_a_blank_column_is_no_cause_to_warn_in_a_few_rows_or_one_set_of_several(est):
    blank = NEW.assign(town=None)
    assert len(est.predict(blank[:10])) == 10
    assert len(est.predict([blank, NEW])) == 2


@pytest.mark.parametrize(
    "name", [lambda y: uuid.UUID(int=y), lambda y: ("crm", y), lambda y: -5 - y]
)
def test_known_takes_any_hashable_id(name):
    est, is_known = linker("Pair"), np.arange(len(NEW)) % 2 == 0
    ids = [name(int(y)) if k else None for y, k in zip(TRUTH, is_known, strict=True)]
    found = est.predict(NEW, known=ids)
    assert found[is_known].tolist() == ids[::2]
    plain = est.predict(NEW, known=np.where(is_known, TRUTH, -1))
    assert_same_partition(pd.factorize(found)[0], plain)


def test_a_gap_that_became_text_is_no_id():
    est, ids = linker("Pair"), [f"P{y}" for y in TRUTH[:20]]
    gaps = len(NEW) - 20
    np.testing.assert_array_equal(
        est.predict(NEW, known=np.array(ids + [np.nan] * gaps)),
        est.predict(NEW, known=ids + [None] * gaps),
    )


def test_a_series_in_another_order_than_its_table_is_refused():
    est, table, y = linker("Pair"), NEW[::-1], pd.Series(TRUTH)
    for call in (est.fit, est.score, lambda X, y: est.predict([X], known=[y])):
        with pytest.raises(ValueError, match=r"set 0 .* another order.*loc.*to_numpy"):
            call(table, y)
    assert est.score(table, y.loc[table.index]) == est.score(NEW, TRUTH)


@pytest.mark.skipif(not hasattr(pa, "string_view"), reason="needs pyarrow 16")
def test_an_arrow_table_of_string_views_is_fitted_as_its_frame_is():
    X, y = make_records(40, 0)
    views = pa.table(pl.from_pandas(X))
    found = [PairClusterer(random_state=0).fit(T, y).predict(T) for T in (X, views)]
    np.testing.assert_array_equal(*found)
