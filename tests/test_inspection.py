import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import logit
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sksupclust import GraphClusterer, PairClusterer, inspection
from sksupclust.inspection import column_importance, explain_pairs
from sksupclust.metrics import bcubed_scorer, pairwise_f1_scorer
from tests.helpers import tiny
from tests.record_tables import SYLLABLES, linker, make_records


def coded(seed, n=150):
    """A table in which the column "code" alone decides."""
    rng, y = np.random.default_rng(seed), np.arange(n) // 3
    words = ["".join(word) for word in rng.choice(SYLLABLES, (2 * n, 4))]
    table = {"note": words[n:], "code": np.array(words)[y], "size": rng.random(n)}
    return pd.DataFrame(table, index=[7] * n), y


@pytest.fixture(
    scope="module",
    params=[tiny(GraphClusterer), PairClusterer()],
    ids=["Graph", "Pair"],
)
def est(request):
    return request.param.set_params(random_state=0).fit(*coded(0))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_only_the_deciding_column_matters(est, form):
    X, y = coded(1, n=60)
    X = form(X.assign(unread=pd.Timestamp(0)))
    found = column_importance(est, X, y, n_repeats=2, random_state=0)
    assert found.importances.shape == (4, 2)
    np.testing.assert_allclose(found.importances_mean, [0, 1, 0, 0], atol=0.1)
    added = explain_pairs(est, X, [(0, 1), (0, 30), (59, 4)])
    assert np.sign(added[:, 1]).tolist() == [1, -1, -1]
    assert added[0, 1] > 2 * abs(np.delete(added, 1, axis=1)).max()
    assert not added[:, 3].any()


def test_any_pairs_can_be_explained(est):
    X = coded(1)[0].iloc[[*range(149), 0]].reset_index(drop=True)
    X.loc[5] = np.nan
    pairs = [(0, 1), (0, 149), (2, 2), (5, 6), *((0, other) for other in range(20, 50))]
    added = explain_pairs(est, X, pairs)
    assert np.isfinite(added).all()
    assert added[0, 1] > 2 * abs(added[4:]).max()
    assert explain_pairs(est, X, []).shape == (0, 3)


@pytest.mark.parametrize(
    "est", [tiny(GraphClusterer), PairClusterer()], ids=["Graph", "Pair"]
)
def test_a_column_that_parts_lookalikes_speaks_against_them(est):
    def with_namesakes(seed):
        X, y = coded(seed, n=750)
        names = coded(seed + 2, n=750)[0].code.to_numpy()
        return X.assign(note=names[3 * np.where(y % 10 == 1, y - 1, y)]), y

    est = clone(est).set_params(random_state=0).fit(*with_namesakes(0))
    added = explain_pairs(est, with_namesakes(1)[0], [(0, 3), (30, 33)])
    assert (added.argmin(axis=1) == 1).all()
    assert added[:, 1].max() < -1


def test_a_value_is_the_change_in_log_odds_from_a_blank_column():
    est, X = PairClusterer(random_state=0).fit(*coded(0)), coded(1, n=30)[0]
    whole = logit(est.predict_affinity(X)[0, 1])
    with pytest.warns(UserWarning, match="blank throughout"):
        blank = logit(est.predict_affinity(X.assign(code=None))[0, 1])
    assert explain_pairs(est, X, [(0, 1)])[0, 1] == pytest.approx(
        whole - blank, abs=0.01
    )


def test_many_sets_several_scorers_and_a_pipeline(data):
    sets = [pd.DataFrame(np.c_[X, np.ones(len(X))]) for X in data[0][:20]]
    est = make_pipeline(tiny(PairClusterer)).fit(sets, data[1][:20])
    scoring = {"f1": pairwise_f1_scorer, "bcubed": bcubed_scorer}
    found = column_importance(est, sets, data[1][:20], scoring=scoring, n_repeats=2)
    assert set(found) == set(scoring)
    assert found["f1"].importances_mean[:2].min() > found["f1"].importances_mean[2] == 0


def test_a_network_on_arrays_is_explained(abc):
    added = explain_pairs(abc, [[-4, 0], [4, 0.1], [-4, 0.1], [4, 0]], [(0, 1)])
    assert added[0, 0] < -1 < added[0, 1]


def test_misuse_is_explained(abc, data):
    with pytest.raises(ValueError, match=r"scorer of sksupclust\.metrics"):
        column_importance(abc, *data, scoring="adjusted_rand_score")
    with pytest.raises(ValueError, match="several sets"):
        explain_pairs(abc, data[0], [(0, 1)])
    with pytest.raises(TypeError, match="pipeline's last step"):
        explain_pairs(make_pipeline(abc), data[0][0], [(0, 1)])


@pytest.mark.parametrize("name", ["Record", "Pair", "Graph"])
def test_a_pair_in_a_large_table_is_explained_from_its_surroundings(name, monkeypatch):
    est, (X, y) = linker(name), make_records(450, 1)
    X = X.assign(unread=1)[["unread", *X.columns[::-1]]]
    full = X.dropna().index
    one, other = full[y[full] == np.bincount(y[full]).argmax()][:2]
    X.loc[other, "zip"] = 123_456 - X.zip[one]
    X.loc[other, "town"] = "town 0" if X.town[one] != "town 0" else "town 1"
    monkeypatch.delattr(inspection, "replace_column")  # by which the whole is blanked
    added = pd.Series(explain_pairs(est, X, [(one, other)])[0], X.columns)
    assert added["unread"] == 0
    assert min(added["name"], added["born"]) > 5 * abs(added["town"])
    assert added["born"] > 5 * abs(added["noise"])
