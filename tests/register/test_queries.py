import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import pair_confusion_matrix

from sksupclust import RecordClusterer
from sksupclust.register import _explanation
from sksupclust.register._audit import estimate_quality
from tests.record_tables import make_records
from tests.register.conftest import N_STORED
from tests.register.helpers import answers, dump, entity_of, keys_by_size, query


def test_search_finds_the_known_and_no_stranger(register, people):
    (table, y), before = people, dump(register)
    entity = entity_of(register).groupby(y[:N_STORED]).first()
    rows = table[N_STORED:][np.isin(y[N_STORED:], entity.index)][:60]
    found = [register.search(row) for _, row in rows.iterrows()]
    right = [
        f.entity[:1].tolist() == [entity[p]]
        for f, p in zip(found, y[rows.id], strict=True)
    ]
    assert np.mean(right) > 0.9
    strangers = make_records(30, 77)[0].drop(columns="noise").to_dict("records")
    assert np.mean([register.search(row).empty for row in strangers]) > 0.95
    assert register.search({"name": None}).columns.tolist() == ["entity", "probability"]
    assert dump(register) == before
    with pytest.raises(ValueError, match=r"the columns \['nmae'\]"):
        register.search({"nmae": "ana"})


@pytest.mark.parametrize("has_duplicates", [True, False])
def test_search_does_not_borrow_the_registers_base_rate(create, people, has_duplicates):
    table, y = people
    table = table if has_duplicates else table[~pd.Series(y).duplicated()]
    records = (register := create(table)).records()
    for row in records.drop_duplicates("name", keep=False)[:40].itertuples():
        assert register.search({"name": row.name}).entity.tolist() == [row.entity]
    nearest = register.search({"name": row.name[:-4] + "zyq"}, k=5, threshold=0)
    assert len(set(nearest.entity)) == 5
    assert nearest.probability.is_monotonic_decreasing
    assert nearest.probability.sum() <= 1


@pytest.mark.parametrize("n_first", [2, 1500])
def test_a_clean_register_finds_later_duplicates_as_a_refit_would(create, n_first):
    table, y = make_records(1500, 3)
    table = table.drop(columns="noise").reset_index(names="id")
    is_first = ~pd.Series(y).duplicated()
    register = create(table[is_first][:n_first])
    register.upsert(table[is_first][n_first:][:600])
    later = table[~is_first & np.isin(y, y[register.records().id])][:60]
    for start in range(0, 60, 10):
        register.upsert(later[start : start + 10])

    def count_joined():
        return entity_of(register).duplicated().sum()

    n_joined = count_joined()
    register.refit()
    assert n_joined >= count_joined() - 2 >= 50


def test_a_filler_is_no_evidence_in_a_later_batch(create, people):
    (table, y), rng = people, np.random.default_rng(0)
    phones = np.array([f"555-{n}" for n in rng.integers(10**6, 10**7, len(y))])[y]
    table = table.assign(
        phone=np.where(rng.random(len(y)) < 0.3, "555-1234567", phones)
    )
    register = create(table)
    new = [{"id": -1, "name": "quorxa", "phone": "555-1234567"}]
    register.upsert([*new, {**new[0], "id": -2, "name": "whyffel"}])
    assert register.explain(-1, -2).reason["phone"] == "Both rows have no value."
    phones = register.records().groupby("entity").phone.agg(set)
    is_filler = register.entities().phone == "555-1234567"
    assert is_filler.tolist() == (phones == {"555-1234567"}).tolist()


def test_master_rows(create):
    rows = [
        ("web", "ANN LEE", "N/A", "2001-02-03", None),
        ("web", "Ann Lee", "N/A", "3 Feb 2001", "x"),
        ("web", "Ann Lee", "Oslo", "2001-02-04", None),
        ("crm", "Anne Lee", None, "1999-01-01", None),
        ("web", "Bo Chan", "-", "1980-05-06", None),
    ]
    table = pd.DataFrame(rows, columns=["source", "name", "town", "born", "note"])
    est = RecordClusterer(must_link_on="person", column_types={"note": "ignore"})
    register = create(table.assign(id=[*"abcde"], person=[*"ppppq"]), estimator=est)
    found = register.entities()
    assert found.columns.tolist() == ["entity", "n_records", *table, "id", "person"]
    shown = ["n_records", "id", "name", "town", "born", "note"]
    assert found[shown].fillna("").to_numpy().tolist() == [
        [4, "a", "Ann Lee", "Oslo", "2001-02-03", "x"],
        [1, "e", "Bo Chan", "-", "1980-05-06", ""],
    ]
    first = register.entities(prefer={"source": ["CRM", "web"]}).iloc[0]
    assert first[shown].tolist() == [4, "d", "Anne Lee", "Oslo", "1999-01-01", "x"]
    with pytest.raises(ValueError, match="no row has any"):
        register.entities(prefer={"source": ["cmr"]})


def test_the_weights_add_up_to_the_whole_tables_log_odds(register, people):
    table = people[0][:N_STORED].drop(columns="id")
    affinity = RecordClusterer().fit(table).predict_affinity(table).tocoo()
    doubtful = np.flatnonzero(
        (abs(affinity.data - 0.5) < 0.49) & (affinity.row < affinity.col)
    )
    some = doubtful[:: len(doubtful) // 30]
    found = [
        register.explain(*pair)
        for pair in zip(affinity.row[some], affinity.col[some], strict=True)
    ]
    probabilities = np.array([expit(one.weight.sum()) for one in found])
    assert np.median(abs(probabilities - affinity.data[some])) < 0.02
    assert found[0].index.tolist() == ["id", *table, "baseline"]


def test_an_explanation_names_what_agrees_and_the_path(register):
    row = {
        "name": "quorxa whyffel",
        "born": "1950-07-19",
        "town": "town 1",
        "zip": 10_001,
    }
    register.upsert([{"id": -1, **row}, {"id": -2, **row, "zip": 87_654, "town": None}])
    found = register.explain(-1, -2)
    assert found.weight["zip"] < 0 == found.weight["town"] < 2 < found.weight["name"]
    assert (
        found.reason["name"]
        == "They are the same, as in 2 rows, which speaks strongly for a match."
    )
    assert found.loc["zip", ["left", "right"]].tolist() == [10_001, 87_654]
    (stranger,) = keys_by_size(register, 1)[0]
    assert register.explain(-1, stranger).attrs["path"] == []
    register.teach(answers((stranger, -2, "yes"), (-1, -2, "yes")))
    found = register.explain(-1, stranger)
    assert found.attrs["path"] == [-1, -2, stranger]
    assert found.reason["baseline"].endswith("joined through -2.")


def test_a_sheet_comes_back_as_people_return_it(create, people):
    table = people[0][:400]
    register = create(table.assign(id=table.id.map("{:05}".format)))
    sheet = register.review(12)
    assert sheet.columns.tolist()[:4] == [
        "left_id",
        "right_id",
        "left_name",
        "right_name",
    ]
    assert sheet.same.isna().all()
    left, right = sheet.left_id.astype(int), sheet.right_id.astype(float)
    words = [
        "Yes",
        " y",
        "TRUE",
        1.0,
        "yes, she moved",
        "No",
        "n",
        False,
        "0",
        "no - a twin",
        None,
        "?",
    ]
    back = sheet.assign(left_id=left, right_id=right, same=words, notes="checked")
    register.teach(back[::-1].rename(columns=str.upper))
    found = entity_of(register)
    together = found[sheet.left_id].to_numpy() == found[sheet.right_id].to_numpy()
    assert together[:10].tolist() == [True] * 5 + [False] * 5
    assert query(register, "SELECT count(*) FROM answers") == [(10,)]
    assert register.teach(back).empty
    again = register.review(50)
    assert again.merge(sheet[:10], on=["left_id", "right_id"]).empty


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (answers((0, 1, "no idea")), "line for '0' and '1' has the answer 'no idea'"),
        (answers((0, 1, "y"), (1, 0, "n")), "contradicts another"),
        (answers((0, 1, "y"), (0, -9, "y")), "not in the register"),
        (answers((0, 0, "y")), "one row twice"),
        (answers((0, 1, "y")).drop(columns="same"), "lacks the columns"),
    ],
)
def test_a_bad_sheet_changes_nothing(register, sheet, message):
    before = dump(register)
    with pytest.raises(ValueError, match=message):
        register.teach(sheet)
    assert dump(register) == before


def test_answers_bind_for_ever(register, people):
    (a,), (b,), (c,) = keys_by_size(register, 1)[:3]
    one, other = keys_by_size(register, 2)[0]
    register.teach(answers((a, b, "y"), (b, c, "y"), (one, other, "n")))
    register.delete(b)
    register.upsert([{"id": a, "name": "quorxa"}])
    register.upsert(people[0].iloc[[one]].assign(id=other))
    for _ in range(2):
        found = entity_of(register)
        assert found[a] == found[c]
        assert found[one] != found[other]
        register.refit()
    register.teach(answers((a, c, "undo")))
    assert entity_of(register)[a] != entity_of(register)[c]


def test_answers_teach_what_the_same_means(create, people):
    table, y = people
    years = np.random.default_rng(0).choice([2023, 2024], len(y))
    register, truth = create(table.assign(year=years)), 2 * y + years

    def count_wrong():
        counts = pair_confusion_matrix(truth, entity_of(register))
        return counts[0, 1] + counts[1, 0]

    before = count_wrong()
    for _ in range(3):
        sheet = register.review(10)
        register.teach(sheet.assign(same=truth[sheet.left_id] == truth[sheet.right_id]))
    assert count_wrong() < before / 3


def test_a_complete_audit_gives_the_true_precision(create, people):
    table, y = people[0][:500], people[1][:500]
    register = create(table)
    kind = (
        table.drop(columns="id")
        .astype(str)
        .fillna("")
        .agg("|".join, axis=1)
        .factorize()[0]
    )
    truth = np.where(kind % 7, y, -kind - 1)
    counts = pair_confusion_matrix(truth, entity_of(register))
    with pytest.raises(ValueError, match="No audit"):
        register.quality()
    model = query(register, "SELECT value FROM models")
    sheet = register.review(10_000, audit=True)
    assert not sheet.duplicated(["left_id", "right_id"]).any()
    assert (kind[sheet.left_id] != kind[sheet.right_id]).all()
    persons = pd.Series(truth).groupby(entity_of(register)).agg(["nunique", "size"])
    share_right = (persons.query("size > 1")["nunique"] == 1).mean()
    register.teach(sheet.assign(same=truth[sheet.left_id] == truth[sheet.right_id]))
    assert query(register, "SELECT value FROM models") == model
    found = register.quality()
    np.testing.assert_allclose(
        found.loc["precision"], counts[1, 1] / counts[:, 1].sum()
    )
    np.testing.assert_allclose(found.loc["entities"], share_right)
    assert found.estimate["entities with differences"] < share_right
    assert counts[1, 1] / counts[1].sum() <= found.estimate["recall"] <= 1
    assert pair_confusion_matrix(truth, entity_of(register))[0, 1] == 0
    register.teach(answers((0, 1, "no")))  # which trains, and so does not count
    with pytest.warns(UserWarning, match="has changed since"):
        assert register.quality().equals(found)


def test_quality_says_when_it_cannot_tell(register):
    sheet = register.review(200, audit=True)
    assert len(sheet) == 200
    register.teach(sheet[:6].assign(same="yes"))
    with pytest.warns(UserWarning, match="too few answers"):
        assert register.quality().low["entities with differences"] < 0.5


def test_equal_cells_never_speak_against_a_match(register, monkeypatch):
    row = {"name": "quorxa whyffel", "town": "town 1"}
    register.upsert([{"id": -1, **row}, {"id": -2, **row, "name": "quorxa whyfel"}])
    monkeypatch.setattr(_explanation, "_share_out", lambda *_: ({"town": -3.0}, 1.0))
    assert (
        register.explain(-1, -2)
        .reason["town"]
        .endswith("adds nothing to the other columns.")
    )


def test_the_intervals_cover():
    rng, strata = np.random.default_rng(0), np.arange(180) % 6
    sizes = np.array([300, 700, 1000, 4000, 500, 100])
    shares = [0.6, 0.97, 1, 0.02, 0.1, 0.4]
    matches = sizes * shares
    truth = matches[:3].sum() / np.array([sizes[:3].sum(), matches.sum()])
    draws = (rng.random(180) < np.take(shares, strata) for _ in range(40))
    found = np.array([estimate_quality(sizes, strata, same) for same in draws])
    assert (
        ((found[..., 1] <= truth) & (truth <= found[..., 2])).mean(axis=0) >= 0.9
    ).all()
    np.testing.assert_allclose(found[..., 0].mean(axis=0), truth, atol=0.02)
    assert np.ptp(found[:, 0], axis=1).mean() < 0.15
