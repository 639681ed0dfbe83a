"""Read a list of texts as vectors, for code that takes only numbers."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from sksupclust._arrays import Table
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._columns.sentences import DEFAULT_MODEL, encode_texts, pin_model
from sksupclust._input.frames import as_python, column_names, get_column

_MOST_WORDS, _COMMONEST = 2000, 0.9  # as in the paper; and a share of the texts


def list_texts(X: Any) -> list[str] | None:
    """Return the texts of a list, a Series or a table of one column; else ``None``."""
    if (names := column_names(X)) is not None:
        X = get_column(X, names[0]) if len(names) == 1 else ()
    is_vector = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    cells = as_python(X) if is_vector and not sparse.issparse(X) else ()
    if not any(isinstance(cell, str) and any(map(str.isalpha, cell)) for cell in cells):
        return None
    for at, cell in enumerate(cells):
        if not isinstance(cell, str) and (np.ndim(cell) or not is_missing(cell)):
            raise TypeError(
                f"X is a list of texts, but row {at} holds {shorten(cell)}. Make it "
                "a text, or None."
            )
    return [cell if isinstance(cell, str) else "" for cell in cells]


class TextVectors(NamedTuple):
    """A fitted way from texts to vectors, in plain values."""

    model: str | None  # a sentence model; or else TF-IDF, with these words
    words: list[str]
    #: The words' rarities, or the mean vector, which says only what all texts share.
    values: Any

    @classmethod
    def fit(cls, texts: list[str], type_: str | None = None) -> "TextVectors":
        """Take the sentence model that a column type names, or count the words."""
        kind, _, model = (type_ or "text").partition(":")
        if kind == "meaning":
            model = pin_model(model or DEFAULT_MODEL)
            return cls(model, [], encode_texts(texts, model).mean(axis=0, dtype=float))
        tfidf = TfidfVectorizer(
            max_features=_MOST_WORDS, stop_words="english", max_df=_COMMONEST
        )
        try:
            tfidf.fit(texts)
        except ValueError as error:
            raise ValueError(
                "The texts have no words that tell them apart. Pass more of them, or "
                "compare them by column_types='meaning'."
            ) from error
        return cls(None, tfidf.get_feature_names_out().tolist(), tfidf.idf_)

    def apply(self, texts: list[str]) -> Table:
        """Return a vector of unit length for each text."""
        if self.model is not None:
            return normalize(encode_texts(texts, self.model) - self.values)
        counts = CountVectorizer(vocabulary=self.words, dtype=np.float64).transform(
            texts
        )
        counts.data = (1 + np.log(counts.data)) * self.values[counts.indices]
        return sparse.csr_array(normalize(counts))
