"""What each column tells, and how a reader would match two rows' words."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sksupclust import RecordClusterer
from sksupclust._model.fit import fit_reader
from sksupclust._records.kernels import rivals
from sksupclust._records.role_features import SLOT, RoleFeatures
from sksupclust.datasets import make_people

RNG = np.random.default_rng(0)
NAMES = make_people(80, random_state=0)[0].name.dropna().to_numpy()[:60]
COLUMNS = {
    "name": ("Full Name", NAMES),
    "place": ("street", [f"{RNG.integers(1, 99)} {name} Road" for name in NAMES]),
    "contact": ("E-Mail", [f"{name.replace(' ', '.')}@example.com" for name in NAMES]),
    "identifier": ("customerNo", RNG.integers(10**7, 10**8, 60)),
    "amount": ("total", RNG.uniform(1, 500, 60).round(2)),
    "coordinate": ("lat", RNG.normal(52, 0.1, 60)),
    "birth": ("dob", RNG.integers(-9000, 12_000, 60).astype("M8[D]")),
    "time": ("updated", RNG.integers(18_000, 19_000, 60).astype("M8[D]")),
}


def read_records(table, types=None):
    return fit_reader(RecordClusterer(column_types=types), [table], 0)[1][0].records


def list_roles(table):
    return [field.role for field in read_records(table).fields.values()]


def test_roles_come_from_the_headers_or_else_from_the_values():
    table = pd.DataFrame(dict(COLUMNS.values()))
    assert list_roles(table) == list(COLUMNS)
    assert list_roles(table.set_axis([*"abcdefgh"], axis=1)) == list(COLUMNS)


def test_a_header_that_the_values_belie_is_not_believed():
    table = pd.DataFrame({"title": NAMES, "name": COLUMNS["contact"][1]})
    assert list_roles(table.assign(id=np.arange(60) % 3)) == [
        "name",
        "contact",
        "other",
    ]


def test_scores_and_measurements_are_no_coordinates():
    for numbers in (RNG.random((60, 2)), RNG.normal(50, 10, (60, 3))):
        table = pd.DataFrame(numbers).add_prefix("m").assign(name=NAMES)
        assert set(list_roles(table)) == {"other", "name"}


def compare_names(one, other):
    records = read_records(pd.DataFrame({"name": [one, other, *NAMES]}))
    ends = (records.positions(np.array([row])) for row in (0, 1))
    found = RoleFeatures(records, []).describe(
        np.zeros((1, 0), np.int8), *ends, np.zeros(1)
    )
    return {what: found[0, at] for (role, what), at in SLOT.items() if role == "name"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Smith, John", "JOHN SMITH"),
        ("Acme Ltd", "Acme Limited"),
        ("J. Appl. Phys.", "Journal Applied Physics"),
        ("IBM Research", "International Business Machines Research"),
        ("Sunflower Oil", "Sun Flower Oil"),
        ("Katherine Mendel", "Kathrine Mendle"),
        ("Иван Петров", "Ivan Petrov"),
    ],
)
def test_every_word_finds_its_other_spelling(one, other):
    found = compare_names(one, other)
    assert found["unmatched words, most"] == 0
    assert found["share matched, least"] > 32


@pytest.mark.parametrize(
    ("one", "other"),
    [("Fund II", "Fund III"), ("Oil 1L", "Oil 3L"), ("A 100", "A 1000")],
)
def test_numbers_are_equal_or_not(one, other):
    assert compare_names(one, other)["unmatched numbers, least"] > 0
    assert compare_names(one, f"{one} extra")["unmatched numbers, most"] == 0


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 12))
def test_each_row_knows_its_best_pairs_in_each_source(seed, n):
    rng, ends = np.random.default_rng(seed), np.array(np.triu_indices(n, 1), np.int32)
    sources = rng.integers(3, size=n, dtype=np.int32)
    scores = rng.random(ends.shape[1], np.float32)
    best, matrix = np.zeros((n, 3, 3), np.float32), np.zeros((n, n), np.float32)
    rivals.find_best_three(*ends, scores, sources, best)
    matrix[*ends] = matrix[*ends[::-1]] = scores
    for source in range(3):
        padded = np.pad(matrix[:, sources == source], ((0, 0), (0, 3)))
        np.testing.assert_array_equal(best[:, source], -np.sort(-padded)[:, :3])
