"""Invented persons, whose records have the errors and gaps of a real register."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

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
_STREET_KINDS = "Road", "Street", "Avenue", "Lane", "Rd", "St", "Ave", "Ln"
_SYLLABLES = [
    a + b for a in "bdfghklmnprstvw" for b in ("a", "e", "i", "o", "ar", "en")
]
_FIRST_NAME_ENDS = {"female": ("a", "ine", "ette"), "male": ("n", "s", "rd")}
_SURNAME_ENDS = "son", "ley", "man", "er", "ova", "ini", "ez", "berg", "ski", "ton"
_PLACE_ENDS = "ford", "ham", "bury", "wick", "field", "mouth"
_LAST_BIRTHDAY, _DAYS_PER_YEAR = np.datetime64("2006-12-31"), 365.25
_FULL_YEARS, _THINNING_YEARS = 45, 35  # of birth; the second are the oldest
_FIRST_POSTCODE, _N_POSTCODES = 10_000, 80_000
_RECORDS_PER_PERSON = 3  # on average


class _Frequencies(NamedTuple):
    """The Zipf-Mandelbrot law, by which names and towns are about distributed."""

    n_words: int
    offset: float
    power: float

    @property
    def cumulative(self) -> Any:
        totals = (1 / (np.arange(self.n_words) + self.offset) ** self.power).cumsum()
        return totals / totals[-1]

    def draw(self, size: int, rng: np.random.Generator) -> Indices:
        return self.cumulative.searchsorted(rng.random(size))


# The commonest has 1% of the people, and the hundred commonest a quarter.
_SURNAMES = _Frequencies(200_000, 10, 1)
_NAMES_OF_GENDER = _Frequencies(5000, 15, 1.4)  # 3%, and three fifths
_TOWNS = _Frequencies(10_000, 1, 1)  # a tenth, and a half
_STREETS = _Frequencies(40_000, 5, 0.9)


def make_people(
    n_people: int = 500, random_state: Seed = None
) -> tuple["pd.DataFrame", Indices]:
    """Make a table of invented persons, each with one record or several.

    The persons are drawn from one invented country. Its commonest surname belongs to 1%
    of them and its largest town to a tenth, so a larger table has more namesakes.
    Records have typos, initials, abbreviations and gaps. Some persons move house, and
    some share a surname and an address with a relative. All of it is generated, so a
    score on it says little about real tables. This needs pandas.

    Parameters
    ----------
    n_people : int, default=500
        The number of persons, up to many millions. Each has three records on average.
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
    sizes = rng.geometric(1 / _RECORDS_PER_PERSON, n_people)
    person = np.arange(n_people).repeat(sizes)
    family = (rng.random(n_people) >= 0.1).cumsum()
    # A family has the first of its homes, and each move takes a new one.
    n_moves = (rng.random(len(person)) < 0.05).cumsum()
    has_moved = n_moves > np.append(0, n_moves)[sizes.cumsum() - sizes][person]
    home = np.where(has_moved, n_people + n_moves, family[person])
    order = rng.permutation(len(person))
    person, home, is_male = person[order], home[order], rng.random(n_people) < 0.5

    towns = _TOWNS.draw(home.max() + 1, rng)
    surnames = _SURNAMES.draw(n_people + 1, rng)[family]
    jobs = rng.random(n_people) ** 2 * len(_OCCUPATIONS.split())
    writers: dict[str, Callable[[], Any]] = {
        "name": partial(_write_names, is_male, surnames, person, rng),
        "born": partial(_write_birthdays, n_people, person, rng),
        "gender": lambda: _as_texts(list(_FIRST_NAMES))[is_male[person] * 1],
        "street": partial(_write_streets, len(towns), home, rng),
        "town": lambda: _mistype(_invent(towns, _PLACE_ENDS)[home], 0.1, rng),
        "postcode": lambda: _draw_postcodes(towns, rng)[home],
        "occupation": lambda: _as_texts(_OCCUPATIONS.split())[jobs.astype(int)[person]],
    }
    table = pd.DataFrame()
    for column, write in writers.items():  # one at a time, to spare memory
        is_gap = rng.random(len(person)) < 0.15 * (column != "name")
        table[column] = np.where(is_gap, _as_texts([None]), write())
    return table, person


def _write_names(
    is_male: Any, surnames: Indices, person: Indices, rng: np.random.Generator
) -> Any:
    ranks = _NAMES_OF_GENDER.draw(len(is_male), rng)
    first_names = np.empty(len(ranks), dtype=object)
    for gender, has_it in zip(_FIRST_NAMES, (~is_male, is_male), strict=True):
        common = _FIRST_NAMES[gender].split()
        first_names[has_it] = _invent(ranks[has_it], _FIRST_NAME_ENDS[gender], common)
    written, is_initial = first_names[person], rng.random(len(person)) < 0.08
    written[is_initial] = [f"{name[0]}." for name in written[is_initial]]
    return _mistype(written + " " + _invent(surnames, _SURNAME_ENDS)[person], 0.3, rng)


def _write_birthdays(n_people: int, person: Indices, rng: np.random.Generator) -> Any:
    """Swap the day and the month in some records."""
    spans = _FULL_YEARS + _THINNING_YEARS * rng.random(n_people)
    ages = (spans * _DAYS_PER_YEAR * rng.random(n_people)).astype(int)
    days = np.datetime_as_string(_LAST_BIRTHDAY - np.arange(ages.max() + 1)).tolist()
    swapped = [f"{d[:5]}{d[8:]}{d[4:7]}" if d[8:] <= "12" else d for d in days]
    is_swapped = rng.random(len(person)) < 0.1
    return _as_texts([*days, *swapped])[ages[person] + len(days) * is_swapped]


def _write_streets(n_homes: int, home: Indices, rng: np.random.Generator) -> Any:
    numbers = _as_texts([f"{number} " for number in range(1, 200)])
    houses = numbers[(len(numbers) * rng.random(n_homes) ** 2).astype(int)]
    streets = houses + _invent(_STREETS.draw(n_homes, rng), _PLACE_ENDS[::-1])
    n_kinds = len(_STREET_KINDS) // 2
    is_short = rng.random(len(home)) < 0.3
    kinds = rng.integers(n_kinds, size=n_homes)[home] + n_kinds * is_short
    endings = _as_texts([f" {kind}" for kind in _STREET_KINDS])
    return _mistype(streets[home], 0.15, rng) + endings[kinds]


def _draw_postcodes(towns: Indices, rng: np.random.Generator) -> Any:
    """Give each town a range of postcodes, as wide as its share of the people."""
    edges = np.append(0, _TOWNS.cumulative) * _N_POSTCODES
    drawn = rng.uniform(edges[towns], edges[towns + 1]).astype(int)
    return (_FIRST_POSTCODE + drawn).astype(str).astype(object)


def _invent(ranks: Indices, endings: Sequence[str], given: Sequence[str] = ()) -> Any:
    """Return the word of each rank: a given one, or some syllables and an ending."""
    distinct, index = np.unique(ranks, return_inverse=True)
    n_short, words = len(_SYLLABLES) ** 2 * len(endings), []
    for rank in distinct.tolist():
        # A prime factor makes unlike words of neighbouring ranks.
        number, ending = divmod((rank + 1) * 104_729 % n_short, len(endings))
        syllables = [*divmod(number, len(_SYLLABLES))]
        syllables += [(number + rank // n_short) % len(_SYLLABLES)] * (rank >= n_short)
        word = "".join(_SYLLABLES[at] for at in syllables) + endings[ending]
        words.append(given[rank] if rank < len(given) else word.title())
    return _as_texts(words)[index]


def _mistype(texts: Any, chance: float, rng: np.random.Generator) -> Any:
    """In some texts, drop a letter, double it, or swap it with the next."""
    rows = np.flatnonzero(rng.random(len(texts)) < chance)
    places, kinds = rng.random(len(rows)), rng.integers(3, size=len(rows))
    for row, place, kind in zip(
        *(a.tolist() for a in (rows, places, kinds)), strict=True
    ):
        text = texts[row]
        at = 1 + int(place * (len(text) - 2))
        letter, following = text[at], text[at + 1]
        slips = following, 2 * letter + following, following + letter
        texts[row] = text[:at] + slips[kind] + text[at + 2 :]
    return texts


def _as_texts(texts: Sequence[str | None]) -> Any:
    return np.array(texts, dtype=object)
