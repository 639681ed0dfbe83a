"""Find the values that only fill a gap, by what they are worth in the table at hand.

Rows that share a real phone or birthday tend to agree in other columns too. Rows that
share 999-999-9999 do not. Only a value that is far commoner than the rest of its
column, or that looks like a filler, is put to that test.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, rank_rows
from sksupclust._columns.base import Values
from sksupclust._columns.gaps import DOUBTFUL_WORDS
from sksupclust._columns.number import NumberColumn
from sksupclust._columns.tokens import squeeze

#: The hashes of the fillers, for each column that has any.
Fillers = dict[Any, list[int]]

_DUMMY_NUMBERS = [0, -1, 12345, 123456, 1234567, 12345678, 123456789, 1234567890]
_DUMMY_NUMBERS += [sign * (10**n - 1) for n in range(2, 16) for sign in (1, -1)]
_DUMMIES = frozenset(
    {*map(str, _DUMMY_NUMBERS), *("x" * n for n in range(2, 10))}
    | {f"{year}-01-01" for year in (1753, 1800, 1900, 1901, 1904, 1970)}
)
_SUSPECT_TEXTS = _DUMMIES | DOUBTFUL_WORDS
# Natural counts fall about as 1 / rank, so the first is only four times the fourth.
_USUAL_RANK, _OUTLYING = 4, 8
_FEWEST_VALUES = 10  # in a column of fewer, any of them may be far the commonest
_FEWEST_WITH_WORD = 4  # rows; fewer may be one person called Null
_FEWEST_COLUMNS = 3  # in two, New York is both the city and the state
_MOST_WITNESSES = 8  # the other columns that are consulted, the most varied first
_ROWS_TO_JUDGE = 20_000  # beside those of the suspects
_COMMON_SHARE, _FEW_ROWS = 0.05, 5  # agreement on a commoner value is mostly noise
_TELLING_AGREEMENT = 0.3  # in records, rows that share a name mostly share more
_LEAST_AGREEMENT = 0.05  # below this, a column's values do not tell rows apart anyway


class _Suspects(NamedTuple):
    """The codes of a column's values that may be fillers."""

    words: list[int]  # such as "null", which may be a name
    outliers: list[int]  # far too common
    dummies: list[int]  # those outliers that also look like fillers


def blank_fillers(
    columns: Mapping[Any, Values], known: Fillers | None = None
) -> dict[Any, Values]:
    """Turn the ``known`` fillers into gaps, or else those that these rows show."""
    if known is None:
        filler_codes = _find_filler_codes(columns, None, None)
        known = _name_fillers(columns, filler_codes)
    else:
        is_filler = {n: np.isin(columns[n].hash(), known[n]) for n in known}
        filler_codes = {n: np.flatnonzero(is_filler[n]).tolist() for n in known}
    blanked = dict(columns)
    for name, hashes in known.items():
        values = columns[name]
        codes = np.where(np.isin(values.codes, filler_codes[name]), -1, values.codes)
        blanked[name] = values._replace(codes=codes, fillers=hashes).take(slice(None))
    return blanked


def find_fillers(
    columns: Mapping[Any, Values],
    holders: Mapping[Any, Indices] | None = None,
    tested: Collection[Any] | None = None,
) -> Fillers:
    """Find the fillers of a table, and test the suspects of some columns or of all.

    If the rows are a sample, ``holders`` counts each value in the whole table.
    """
    return _name_fillers(columns, _find_filler_codes(columns, holders, tested))


def _name_fillers(
    columns: Mapping[Any, Values], codes: dict[Any, list[int]]
) -> Fillers:
    def hash_values(values: Values, some: list[int]) -> list[int]:
        only = values._replace(codes=np.array(some)).take(slice(None))
        return sorted(set(only.hash().tolist()))

    return {n: hash_values(columns[n], some) for n, some in codes.items() if some}


def _find_filler_codes(
    columns: Mapping[Any, Values],
    holders: Mapping[Any, Indices] | None,
    tested: Collection[Any] | None,
) -> dict[Any, list[int]]:
    if len(columns) < 2 or not (
        holders or any(map(_may_have_filler, columns.values()))
    ):
        return {}
    # Copies of a row say nothing of its values.
    rows = rank_rows([values.codes for values in columns.values()])[0]
    codes = {name: values.codes[rows] for name, values in columns.items()}
    counts = holders or {name: np.bincount(c + 1)[1:] for name, c in codes.items()}
    varied = sorted(columns, key=lambda name: (-len(counts[name]), str(name)))
    fillers = _find_shared_by_columns(columns, counts)
    suspects = {name: _find_suspects(columns[name], counts[name]) for name in columns}
    for name in columns if tested is None else tested:
        if {*suspects[name].words, *suspects[name].outliers} - {*fillers[name]}:
            # Fillers often come together, and must not vouch for one another.
            others = [
                np.where(
                    np.isin(codes[n], suspects[n].dummies + fillers[n]), -1, codes[n]
                )
                for n in [n for n in varied if n != name][:_MOST_WITNESSES]
            ]
            fillers[name] += _judge(columns[name], codes[name], others, suspects[name])
    return fillers


def list_suspects(values: Values, holders: Indices, commonest: Any = ()) -> list[int]:
    """Return the codes of those values of a part that may be fillers of its table.

    ``commonest`` has the highest counts of the column, if the part may lack those.
    """
    suspects = _find_suspects(values, np.r_[holders, commonest].astype(np.intp))
    return [
        code for code in {*suspects.words, *suspects.outliers} if code < len(holders)
    ]


def count_commonest(values: Values, rows: Indices) -> list[int]:
    """Return the ``commonest`` for ``list_suspects``, from a table's distinct rows."""
    counts = np.bincount(values.codes[rows] + 1)[1:]
    return np.sort(counts)[-_FEWEST_VALUES:].tolist()


def _may_have_filler(values: Values) -> bool:
    """Rule out most columns of small sets, at little cost."""
    most = np.bincount(values.codes + 1)[1:].max(initial=0)
    if most < 2 or most >= _OUTLYING or len(values.codes) < 2 * most:
        return most >= 2
    if values.texts:
        return most >= _FEWEST_WITH_WORD or not _SUSPECT_TEXTS.isdisjoint(values.texts)
    return False


def _find_shared_by_columns(
    columns: Mapping[Any, Values], counts: Mapping[Any, Indices]
) -> defaultdict[Any, list[int]]:
    """Find a word that fills several columns which have little else in common."""
    places: dict[str, dict[Any, int]] = defaultdict(dict)
    for name, values in columns.items():
        if values.texts and counts[name].max() > 1:
            commonest = int(counts[name].argmax())
            for code in {commonest, *_find_texts(values, DOUBTFUL_WORDS)}:
                places[squeeze(values.texts[code])][name] = code
    found = defaultdict(list)
    for text, codes in places.items():
        if len(codes) >= _FEWEST_COLUMNS and any(map(str.isalpha, text)):
            texts = (set(columns[name].texts) for name in codes)
            if text in DOUBTFUL_WORDS or len(set.intersection(*texts)) <= 1:
                for name, code in codes.items():
                    found[name].append(code)
    return found


def _find_suspects(values: Values, counts: Indices) -> _Suspects:
    if counts.max(initial=0) < 2:
        return _Suspects([], [], [])
    words = _find_texts(values, DOUBTFUL_WORDS)
    is_dummy = np.zeros(len(counts), dtype=bool)
    is_dummy[_find_texts(values, _DUMMIES)] = True
    if values.numbers is not None and values.numbers.ndim == 1:
        is_dummy[: len(values.numbers)] |= np.isin(values.numbers, _DUMMY_NUMBERS)
    is_outlier = is_dummy & (counts >= 2 * counts[~is_dummy].max(initial=1))
    if len(counts) >= _FEWEST_VALUES:
        usual = np.partition(counts, -_USUAL_RANK)[-_USUAL_RANK]
        is_outlier |= counts >= _OUTLYING * usual
    elif values.numbers is not None and not values.texts:  # such as yes and no
        is_outlier[:] = False
    words = [code for code in words if counts[code] >= _FEWEST_WITH_WORD]
    outliers, dummies = map(np.flatnonzero, (is_outlier, is_outlier & is_dummy))
    return _Suspects(words, outliers.tolist(), dummies.tolist())


def _judge(
    values: Values,
    codes: Indices,
    others: list[Indices],
    suspects: _Suspects,
) -> list[int]:
    """Return the suspects whose rows agree elsewhere far less than usual."""
    words, outliers, dummies = suspects
    partners = np.bincount(codes + 1)[codes + 1] - 1
    is_suspect = np.isin(codes, words + outliers)
    is_drawn = (codes >= 0) & (codes % (1 + len(codes) // _ROWS_TO_JUDGE) == 0)
    rows = np.flatnonzero(is_suspect | is_drawn)
    agreeing = _count_agreeing(codes, partners[rows], others, rows)
    codes, partners, rest = codes[rows], partners[rows], ~is_suspect[rows]
    shares = agreeing / np.maximum(partners, 1)
    usual_share = shares[rest].sum() / ((rest & (partners > 0)).sum() + 1)
    usual_count = agreeing[rest].mean() if rest.any() else _LEAST_AGREEMENT
    others_are_rare = partners[rest].sum() <= _FEW_ROWS * rest.sum()
    fillers = []
    for code in {*words, *outliers}:
        own = codes == code
        # Many people are called Null or live in one country, but then so do the other
        # rows of each. A filler strikes one row of a person and spares the next.
        is_erratic = usual_count >= max(2 * agreeing[own].mean(), _LEAST_AGREEMENT)
        # Where values are expected to identify, one that does not is a filler too.
        is_expected = code in dummies or (code in outliers and others_are_rare)
        is_unlike = 4 * shares[own].mean() <= usual_share >= _TELLING_AGREEMENT
        if _is_identifier(values, code):
            is_unlike = 4 * shares[own].mean() <= max(usual_share, _LEAST_AGREEMENT)
        if (is_expected and is_unlike) or (is_erratic and (code in words or is_unlike)):
            fillers.append(code)
    return fillers


def _count_agreeing(
    codes: Indices, partners: Indices, others: list[Indices], rows: Indices
) -> Floats:
    """Count some rows' agreements elsewhere with rows of their value, beyond chance."""
    agreeing = np.zeros(len(rows))
    for other in others:
        both = rank_rows([codes[rows], other[rows]])[1]
        inside = np.bincount(both)[both] - 1
        outside = np.bincount(other + 1)[other[rows] + 1] - 1 - inside
        n_outside = np.maximum(len(codes) - 1 - partners, 1)
        is_telling = (other[rows] >= 0) & (
            outside <= _FEW_ROWS + _COMMON_SHARE * n_outside
        )
        agreeing += (inside - partners * outside / n_outside) * is_telling
    return agreeing


def _find_texts(values: Values, wanted: frozenset[str]) -> list[int]:
    texts = values.texts
    if values.numbers is not None:
        return [texts.index(text) for text in wanted.intersection(texts)]
    places = ((bisect_left(texts, text), text) for text in wanted)  # which are sorted
    return sorted(at for at, text in places if at < len(texts) and texts[at] == text)


def _is_plain_number(values: Values) -> bool:
    return values.numbers is not None and values.numbers.ndim == 1


def _is_identifier(values: Values, code: int) -> bool:
    """Recognise a date, a code, a mail address, or one of a column of long numbers."""
    if values.texts and values.texts[code]:
        return any(c.isdigit() or c == "@" for c in values.texts[code])
    return _is_plain_number(values) and NumberColumn.measure(values)["digits"]
