"""dedupe on the tables of records, set up for each as its examples advise."""

from collections.abc import Sequence

import dedupe
import numpy as np
import pandas as pd
from dedupe.variables import Exact, Price, ShortString, String, Text


def _people(t: pd.DataFrame) -> tuple[pd.DataFrame, list]:
    names = ["full_name", "first_name", "surname", "birth_place", "occupation"]
    return t, [
        *(String(name, has_missing=True) for name in names),
        *(ShortString(name, has_missing=True) for name in ("dob", "postcode_fake")),
        Exact("gender", has_missing=True),
    ]


def _foreigners(t: pd.DataFrame) -> tuple[pd.DataFrame, list]:
    return t, [
        *(String(name, has_missing=True) for name in ("fname", "sname", "surname")),
        ShortString("date", has_missing=True),
        *(Exact(name, has_missing=True) for name in ("region", "country")),
    ]


def _papers(t: pd.DataFrame) -> tuple[pd.DataFrame, list]:
    return t, [
        String("title"),
        Text("title", corpus=t.title),
        Text("authors", corpus=t.authors.dropna(), has_missing=True),
        String("venue", has_missing=True),
        Exact("year"),
    ]


def _products(t: pd.DataFrame) -> tuple[pd.DataFrame, list]:
    t = t.assign(price=t.price.str.replace(r"[$ ]", "", regex=True).astype(float))
    return t, [
        String("name"),
        Text("name", corpus=t.name),
        Text("description", corpus=t.description.dropna(), has_missing=True),
        Price("price", has_missing=True),
    ]


SET_UP = {
    "people": _people,
    "foreigners": _foreigners,
    "dblp_acm": _papers,
    "products": _products,
}


def cluster_by_dedupe(
    name: str, X: pd.DataFrame, y: np.ndarray, n_answers: int, thresholds: Sequence
) -> list[np.ndarray]:
    """Answer its questions from ``y``. Two sources are linked one to one."""
    X = X.reset_index(drop=True).apply(lambda column: column.str.lower())
    X = X.replace("[-']", "", regex=True).replace(r"[/,:\s]+", " ", regex=True)
    X, variables = SET_UP[name](X.apply(lambda c: c.str.strip()).replace("", None))
    X = X.astype(object).where(X.notna(), None).assign(row=X.index)
    parts = [part for _, part in X.groupby("source")] if "source" in X else [X]
    data = [part.to_dict("index") for part in parts]
    model = (dedupe.RecordLink if len(data) > 1 else dedupe.Dedupe)(variables)
    model.prepare_training(*data)
    for _ in range(n_answers):
        (pair,) = model.uncertain_pairs()
        is_match = bool(y[pair[0]["row"]] == y[pair[1]["row"]])
        model.mark_pairs(
            {"match": [pair] * is_match, "distinct": [pair] * (not is_match)}
        )
    model.train()
    found = np.tile(np.arange(len(X)), (len(thresholds), 1))
    for labels, threshold in zip(found, thresholds, strict=True):
        for rows, _ in (model.join if len(data) > 1 else model.partition)(
            *data, threshold
        ):
            labels[list(rows)] = rows[0]
    return list(found)
