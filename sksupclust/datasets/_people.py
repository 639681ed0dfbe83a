"""Invented persons, whose records have the errors and gaps of a real register."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from sksupclust._arrays import Indices
from sksupclust._params import POSITIVE_COUNT, check_value
from sksupclust.datasets._sizes import Seed

if TYPE_CHECKING:
    import pandas as pd

_FIRST_NAMES = {
    "female": "Maria Anna Sarah Emma Laura Sofia Fatima Elena Priya Grace Hannah Mei "
    "Olga Amara Ingrid Leila Naomi Chloe Yuki Teresa Miriam Zoe Helen Nadia Beatrice",
    "male": "David James Daniel Thomas Michael Omar Peter Samuel Luis Ivan Rahul Wei "
    "Henry Kofi Lars Tariq Simon Felix Kenji Andrew Mateo Hugo George Emil Benjamin",
}
_OCCUPATIONS = "teacher nurse driver clerk engineer cook farmer lawyer painter chemist"
_STREET_KINDS = {"Road": "Rd", "Street": "St", "Avenue": "Ave", "Lane": "Ln"}
_SYLLABLES = [
    a + b for a in "bdfghklmnprstvw" for b in ("a", "e", "i", "o", "ar", "en")
]
_SURNAME_ENDS = "son", "ley", "man", "er", "ova", "ini", "ez", "berg", "ski", "ton"
_PLACE_ENDS = "ford", "ham", "bury", "wick", "field", "mouth"
_FIRST_BIRTHDAY, _N_BIRTHDAYS = date(1940, 1, 1), 65 * 365
_RECORDS_PER_PERSON = 3  # on average


def make_people(
    n_people: int = 500, random_state: Seed = None
) -> tuple["pd.DataFrame", Indices]:
    """Make a table of invented persons, each with one record or several.

    Records have typos, initials, abbreviations and gaps. Some persons move house, and
    some share a surname and an address with a relative. All of it is generated, so a
    score on it says little about real tables. This needs pandas.

    Parameters
    ----------
    n_people : int, default=500
        The number of persons. Each has three records on average.
    random_state : int, RandomState or None, default=None
        An integer makes the result reproducible.

    Returns
    -------
    table : DataFrame
        The records, in random order. The columns ``name``, ``born``, ``gender``,
        ``street``, ``town``, ``postcode`` and ``occupation`` hold text and gaps.
    labels : ndarray of shape (n_records,)
        The person of each record.

    Examples
    --------
    >>> from sksupclust.datasets import make_people
    >>> table, labels = make_people(100, random_state=0)
    >>> len(table) == len(labels), len(set(labels))
    (True, 100)
    """
    import pandas as pd

    check_value("n_people", n_people, POSITIVE_COUNT)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    population = _Population(n_people, rng)
    records, labels, person = [], [], None
    for label in range(n_people):
        person = population.draw_person(person if rng.random() < 0.1 else None)
        for _ in range(rng.geometric(1 / _RECORDS_PER_PERSON)):
            if rng.random() < 0.05:
                person = person | population.draw_address()
            records.append(_write_record(person, rng))
            labels.append(label)
    order = rng.permutation(len(records))
    return pd.DataFrame([records[at] for at in order]), np.array(labels)[order]


class _Population:
    """Names and places, of which a few are common and most are rare."""

    def __init__(self, n_people: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.surnames = self._invent(200 + n_people // 2, _SURNAME_ENDS)
        self.towns = self._invent(20 + n_people // 50, _PLACE_ENDS)
        self.streets = self._invent(100 + n_people // 10, _PLACE_ENDS)

    def draw_person(self, relative: dict[str, Any] | None) -> dict[str, Any]:
        gender = "female" if self.rng.random() < 0.5 else "male"
        family = (
            relative or {"surname": self._pick(self.surnames)} | self.draw_address()
        )
        return family | {
            "first name": self._pick(_FIRST_NAMES[gender].split()),
            "born": _FIRST_BIRTHDAY + timedelta(int(self.rng.integers(_N_BIRTHDAYS))),
            "gender": gender,
            "occupation": self._pick(_OCCUPATIONS.split()),
        }

    def draw_address(self) -> dict[str, Any]:
        return {
            "street": f"{self.rng.integers(1, 200)} {self._pick(self.streets)}",
            "street kind": self._pick(list(_STREET_KINDS)),
            "town": self._pick(self.towns),
            "postcode": str(self.rng.integers(10_000, 100_000)),
        }

    def _invent(self, count: int, endings: tuple[str, ...]) -> list[str]:
        parts = self.rng.choice(_SYLLABLES, (count, 2)), self.rng.choice(endings, count)
        return ["".join(word).title() for word in np.column_stack(parts)]

    def _pick(self, words: list[str]) -> str:
        return words[int(len(words) * self.rng.random() ** 2)]


def _write_record(person: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    first_name, born, kind = person["first name"], person["born"], person["street kind"]
    if rng.random() < 0.08:
        first_name = f"{first_name[0]}."
    if rng.random() < 0.1 and born.day <= 12:
        born = born.replace(month=born.day, day=born.month)
    if rng.random() < 0.3:
        kind = _STREET_KINDS[kind]
    name = _mistype(f"{first_name} {person['surname']}", 0.3, rng)
    details = {
        "born": born.isoformat(),
        "gender": person["gender"],
        "street": f"{_mistype(person['street'], 0.15, rng)} {kind}",
        "town": _mistype(person["town"], 0.1, rng),
        "postcode": person["postcode"],
        "occupation": person["occupation"],
    }
    return {"name": name} | {
        column: None if rng.random() < 0.15 else cell
        for column, cell in details.items()
    }


def _mistype(text: str, chance: float, rng: np.random.Generator) -> str:
    """Drop a letter, double it, or swap it with the next."""
    if rng.random() >= chance:
        return text
    at = rng.integers(1, len(text) - 1)
    letter, following = text[at], text[at + 1]
    slips = following, 2 * letter + following, following + letter
    return text[:at] + slips[rng.integers(3)] + text[at + 2 :]
