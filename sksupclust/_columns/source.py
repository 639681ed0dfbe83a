"""Sources: where each row came from, which is never evidence of who it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.base import Settings, Values
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.cells import Cells
from sksupclust._columns.roles import split_header

_HEADERS = {
    "source",
    "src",
    "datasource",
    "dataset",
    "quelle",
    "fuente",
    "fonte",
    "bron",
}
_BESIDE = {
    "data",
    "record",
    "system",
    "file",
    "name",
    "id",
    "table",
}  # in such a header
_MOST_NAMED, _MOST_UNNAMED = 100, 8  # sources that are inferred
_FEWEST_PAIRS = 10  # of rows that share a rare value
_LARGEST_RARE = 4  # rows that hold it
_MOST_WITNESSES = 4  # the most varied columns
_SURPRISE = 4  # standard deviations
_TELLING_GAPS = 0.3  # the share of their variance that a source explains


class SourceColumn(CategoryColumn):
    """Says only whether two rows come from one place."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        words = set(split_header(cells.name))
        if not (words & _HEADERS and words <= _HEADERS | _BESIDE):
            return False
        values, codes = cells.distinct
        return len(values) <= min(_MOST_NAMED, max(len(codes) // 2, 2))

    @staticmethod
    def comparisons(settings: Settings) -> list[str]:
        return ["equal"]

    @staticmethod
    def tokens(settings: Settings) -> list[str]:
        return ["whole"]


def behaves_as_source(name: Any, columns: Mapping[Any, Values]) -> bool:
    """Recognise a column of sources by its values alone.

    Rows that share a rare name agree in what describes them, and differ in their source
    more often than strangers do. Sources also differ in the columns that they fill.
    """
    source = columns[name].codes
    others = [values.codes for other, values in columns.items() if other != name]
    if not others or source.min() < 0 or not 0 < source.max() < _MOST_UNNAMED:
        return False
    shares = np.bincount(source) / len(source)
    chance = 1 - shares @ shares
    has_gaps = max(_explain_gaps(source, codes < 0) for codes in others) > _TELLING_GAPS
    for codes in sorted(others, key=np.max)[-_MOST_WITNESSES:]:
        one, other = _pair_holders(codes, source)
        if len(one) >= _FEWEST_PAIRS:
            across = np.mean(one != other)
            error = np.sqrt(chance * (1 - chance) / len(one))
            if across > chance + _SURPRISE * error or (has_gaps and across > chance):
                return True
    return False


def _pair_holders(codes: Indices, source: Indices) -> tuple[Indices, Indices]:
    """Return the sources of each two rows that share a rare value."""
    rows = np.flatnonzero(
        (codes >= 0) & (np.bincount(codes + 1)[codes + 1] <= _LARGEST_RARE)
    )
    rows = rows[codes[rows].argsort()]
    pairs = [
        np.c_[rows[:-step], rows[step:]][codes[rows[:-step]] == codes[rows[step:]]]
        for step in range(1, _LARGEST_RARE)
    ]
    one, other = source[np.concatenate(pairs)].T
    return one, other


def _explain_gaps(source: Indices, is_gap: Any) -> float:
    means = np.bincount(source, is_gap) / np.bincount(source)
    return float(means[source].var() / (is_gap.var() + 0.01))


def numbers_the_rows(values: Values, source: Values | None) -> bool:
    """Recognise a column that counts the rows of the table, or of each source."""
    if values.numbers is None or values.numbers.ndim > 1 or len(values.codes) < 5:
        return False
    numbers = values.of_rows()
    if not (numbers % 1 == 0).all():
        return False

    def counts_up(part: Any) -> bool:
        # Ids that start anywhere are a count only if hardly one is missing.
        span = np.ptp(part) + 1
        is_dense = span <= len(part) * (1.5 if part.min() in (0, 1) else 1.05)
        return bool(is_dense and len(np.unique(part)) == len(part))

    if counts_up(numbers):
        return True
    codes = () if source is None else source.codes
    return bool(len(codes)) and all(
        counts_up(part := numbers[codes == code]) and part.min() in (0, 1)
        for code in np.unique(codes)
    )
