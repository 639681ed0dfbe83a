"""Splink on the tables of records, set up for each as its tutorials advise.

With labels, it learns its m probabilities from them and its u probabilities from random
pairs. Its prior follows the size of the table that it clusters. Each comparison is
dropped if the training sets score better without it. Two sources are joined by single
best links, since each lists a thing once.
"""

from functools import partial
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import splink.comparison_library as cl
from common import Data
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
from table_data import mean_pairwise_f1

MATCH_WEIGHTS = [*range(-10, 13), 14, 16, 20, 25]  # the thresholds to try
MOST_ROWS_UNBLOCKED = 5000


def _exact(column: str) -> Any:
    return cl.ExactMatch(column).configure(term_frequency_adjustments=True)


def _similar(column: str) -> Any:
    return cl.JaroWinklerAtThresholds(column, [0.95, 0.88, 0.8, 0.7])


def _words(text: pd.Series, pattern: str = r"[a-z0-9]{3,}") -> pd.Series:
    return text.fillna("").str.findall(pattern).map(lambda w: sorted(set(w)) or None)


def _citations(t: pd.DataFrame) -> tuple[pd.DataFrame, list, list]:
    t = t.assign(
        year=t.year.str.extract(r"(\d{4})")[0],
        pages=t.pages.str.extract(r"(\d+)")[0],
        volume=t.volume.str.extract(r"(\d+)")[0],
        author=_words(t.author),
        title=t.title.str.replace(r"[^a-z ]", "", regex=True).str.strip(),
    )
    comparisons = [
        *map(_similar, ["title", "venue"]),
        cl.ArrayIntersectAtSizes("author", [3, 2, 1]),
        *map(_exact, ["year", "pages", "volume"]),
    ]
    return t, comparisons, []


def _products(t: pd.DataFrame) -> tuple[pd.DataFrame, list, list]:
    name = t.name.str.replace(r"[-/]", "", regex=True)
    t = t.assign(
        source_dataset=t.source,
        words=_words(name),
        codes=_words(name, r"\b(?=\w*\d)(?=\w*[a-z])\w{4,}"),
        brand=name.str.split().str[0],
        description=_words(t.description),
    )
    comparisons = [
        cl.ArrayIntersectAtSizes("words", [6, 4, 3, 2]),
        cl.PairwiseStringDistanceFunctionAtThresholds("codes", "levenshtein", [1, 2]),
        cl.ArrayIntersectAtSizes("description", [8, 4, 2]),
        _exact("brand"),
        cl.JaccardAtThresholds("name", [0.9, 0.8, 0.7]),
    ]
    return t, comparisons, [block_on("brand")]


def _people(t: pd.DataFrame) -> tuple[pd.DataFrame, list, list]:
    t = t.assign(postcode_fake=t.postcode_fake.str.upper())  # as its patterns expect
    comparisons = [
        *map(cl.NameComparison, ["first_name", "surname"]),
        _similar("full_name"),
        cl.DateOfBirthComparison(
            "dob", input_is_string=True, invalid_dates_as_null=False
        ),
        cl.PostcodeComparison("postcode_fake"),
        *map(_exact, ["birth_place", "occupation", "gender"]),
    ]
    blocks = [
        block_on("first_name", "surname"),
        block_on("surname", "dob"),
        block_on("first_name", "dob"),
        block_on("postcode_fake", "first_name"),
        block_on("postcode_fake", "surname"),
        block_on("dob", "birth_place"),
        block_on("substr(postcode_fake, 1, 3)", "dob"),
        block_on("substr(postcode_fake, 1, 3)", "first_name"),
        block_on("substr(postcode_fake, 1, 3)", "surname"),
        block_on(
            "substr(first_name, 1, 2)", "substr(surname, 1, 2)", "substr(dob, 1, 4)"
        ),
    ]
    return t, comparisons, blocks if len(t) > MOST_ROWS_UNBLOCKED else []


def _foreigners(t: pd.DataFrame) -> tuple[pd.DataFrame, list, list]:
    # Its years have swapped digits, and its countries follow from the names.
    t = t.assign(year=t.date.str[:4], day=t.date.str[5:])
    comparisons = [
        *map(cl.NameComparison, ["fname", "sname", "surname"]),
        _exact("day"),
        cl.DamerauLevenshteinAtThresholds("year", [1]),
    ]
    blocks = [
        block_on("date"),
        block_on("surname"),
        block_on("day", "substr(fname, 1, 2)"),
        block_on("day", "substr(surname, 1, 2)"),
    ]
    return t, comparisons, blocks


def _musicbrainz(t: pd.DataFrame) -> tuple[pd.DataFrame, list, list]:
    t = t.mask(t == "null")
    everything = (
        t.title.fillna("") + " " + t.artist.fillna("") + " " + t.album.fillna("")
    )
    words = everything.str.findall(r"\w{3,}").map(set)
    counts = words.explode().value_counts().to_dict()
    # Its sources put the artist or the album into the title, so words are the best key.
    rarest = words.map(
        lambda some: sorted(
            (w for w in some if counts[w] > 1), key=lambda w: (counts[w], w)
        )
    )
    t = t.assign(
        words=words.map(lambda some: sorted(some) or None),
        title_words=_words(t.title, r"\w{3,}"),
        year=t.year.str[-2:],
        number=t.number.str.lstrip("0"),
        **{f"rare_{at}": rarest.str[at] for at in range(3)},
    )
    comparisons = [
        cl.ArrayIntersectAtSizes("words", [8, 5, 3, 2]),
        cl.ArrayIntersectAtSizes("title_words", [3, 2, 1]),
        *map(_similar, ["title", "artist", "album"]),
        *map(_exact, ["number", "year", "source", "rare_0"]),
    ]
    blocks = [
        *map(block_on, ["rare_0", "rare_1"]),
        block_on("rare_2", "number"),
        block_on("album", "number"),
    ]
    return t, comparisons, blocks


def _papers(t: pd.DataFrame) -> tuple[pd.DataFrame, list, list]:
    t = t.assign(source_dataset=t.source, authors=_words(t.authors))
    comparisons = [
        _similar("title"),
        cl.ArrayIntersectAtSizes("authors", [4, 2, 1]),
        _exact("year"),
    ]
    return t, comparisons, [block_on("year"), block_on("substr(title, 1, 8)")]


def _authors(t: pd.DataFrame) -> tuple[pd.DataFrame, list, list]:
    t = t.assign(
        authors=_words(t.authors, r"[^,]+"), title=_words(t.title, r"[a-z]{5,}")
    )
    comparisons = [
        cl.ArrayIntersectAtSizes("authors", [4, 3, 2]),  # all share one name
        cl.ArrayIntersectAtSizes("title", [3, 2, 1]),
        _exact("venue"),
        _similar("organization"),
    ]
    return t, comparisons, [block_on("part")]


SET_UP = {
    "citations": _citations,
    "products": _products,
    "people": _people,
    "authors": _authors,
    "dblp_acm": _papers,
    "foreigners": _foreigners,
    "musicbrainz_116k": _musicbrainz,
}
#: For EM: a rule that nearly only matches meet, its recall, and the blocks to learn on.
EM_RULES = {
    "people": (
        block_on("first_name", "surname", "dob"),
        0.6,
        [block_on("first_name", "surname"), block_on("dob")],
    ),
    "foreigners": (
        block_on("surname", "day"),
        0.3,
        [
            block_on("day", "fname"),
            block_on("day", "surname"),
            block_on("surname", "fname"),
        ],
    ),
    "dblp_acm": (
        block_on("title", "year"),
        0.8,
        [block_on("title"), block_on("authors")],
    ),
    "products": (
        block_on("codes[1]"),
        0.6,
        [block_on("codes[1]"), block_on("brand")],
    ),
}


def _linker(table: pd.DataFrame, settings: Any) -> Linker:
    # Splink writes lambdas with an arrow, which DuckDB 2 refuses by default.
    connection = duckdb.connect(config={"lambda_syntax": "ENABLE_SINGLE_ARROW"})
    return Linker(DuckDBAPI(connection).register(table), settings, log_level="ERROR")


def _prepare(name: str, sets: list) -> tuple[pd.DataFrame, list, list]:
    table = pd.concat([X.assign(part=i) for i, X in enumerate(sets)])
    table = table.reset_index(drop=True).rename_axis("unique_id").reset_index()
    for column in table.select_dtypes("str"):
        table[column] = table[column].str.lower()
    return SET_UP[name](table)


def _settings(table: pd.DataFrame, **settings: Any) -> SettingsCreator:
    link_type = "link_only" if "source_dataset" in table else "dedupe_only"
    return SettingsCreator(link_type, **settings)


def _cluster(linker: Linker, table: pd.DataFrame, thresholds: list) -> list[np.ndarray]:
    pairs, found = linker.inference.predict(threshold_match_weight=min(thresholds)), []
    cluster = linker.clustering.cluster_pairwise_predictions_at_threshold
    if "source_dataset" in table:
        cluster = partial(
            linker.clustering.cluster_using_single_best_links,
            duplicate_free_datasets=list(table.source_dataset.unique()),
        )
    for weight in thresholds:
        clusters = cluster(pairs, threshold_match_weight=weight)
        ids = clusters.as_duckdbpyrelation().order("unique_id").select("cluster_id")
        found.append(ids.df().cluster_id.factorize()[0])
        clusters.drop_table_from_database_and_remove_from_cache()
    return found


def _train_by_em(name: str, X: pd.DataFrame) -> tuple[Linker, pd.DataFrame]:
    """Train with no labels, by the steps of Splink's tutorial."""
    table, comparisons, blocks = _prepare(name, [X])
    rule, recall, rounds = EM_RULES[name]
    settings = _settings(
        table, comparisons=comparisons, blocking_rules_to_generate_predictions=blocks
    )
    training = (linker := _linker(table, settings)).training
    training.estimate_probability_two_random_records_match([rule], recall)
    training.estimate_u_using_random_sampling(5e6, seed=0)
    for block in rounds:
        training.estimate_parameters_using_expectation_maximisation(block)
    return linker, table


def cluster_by_em(name: str, X: pd.DataFrame, thresholds: list) -> list[np.ndarray]:
    """Return the clusters at each threshold, with no labels."""
    return _cluster(*_train_by_em(name, X), thresholds)


def link_by_em(name: str, table: pd.DataFrame, reference: pd.DataFrame) -> Any:
    """Return each row's best row of the reference, or -1, and its match weight."""
    both = pd.concat([table.assign(source="a"), reference.assign(source="b")])
    pairs = _train_by_em(name, both)[0].inference.predict().as_duckdbpyrelation().df()
    best = pairs.sort_values("match_weight").groupby("unique_id_l").last()
    best = best.reindex(range(len(table)))
    nearest = (best.unique_id_r - len(table)).fillna(-1).to_numpy(int)
    return nearest, best.match_weight.fillna(-100).to_numpy()


class SplinkBaseline:
    """Fit on labelled sets; the comparisons and the threshold are the best on those."""

    def __init__(self, name: str, train: Data) -> None:
        self.name, (sets, labels) = name, train
        table, comparisons, _ = _prepare(self.name, sets)
        table["label"] = (
            table.part.astype(str) + "-" + np.concatenate(labels).astype(str)
        )
        sizes = table.label.value_counts()
        self.matches_per_row = float((sizes * (sizes - 1)).sum() / len(table))
        linker = _linker(table, _settings(table, comparisons=comparisons))
        linker.training.estimate_u_using_random_sampling(2e6, seed=0)
        linker.training.estimate_m_from_label_column("label")
        self.comparisons = linker.misc.save_model_to_json()["comparisons"]
        best, self.threshold = self._tune_threshold(train)
        for dropped in list(self.comparisons):
            before = self.comparisons
            self.comparisons = [one for one in before if one is not dropped]
            score, threshold = self._tune_threshold(train)
            if score > best:
                best, self.threshold = score, threshold
            else:
                self.comparisons = before

    def predict(self, sets: list, thresholds: list[int]) -> list[list[np.ndarray]]:
        """Return the labels of the sets, for each threshold."""
        table, _, blocks = _prepare(self.name, sets)
        prior = min(self.matches_per_row * len(sets) / len(table), 0.5)
        settings = _settings(
            table,
            comparisons=self.comparisons,
            blocking_rules_to_generate_predictions=blocks,
            probability_two_random_records_match=prior,
        )
        ends = np.cumsum(list(map(len, sets)))[:-1]
        found = _cluster(_linker(table, settings), table, thresholds)
        return [np.split(labels, ends) for labels in found]

    def _tune_threshold(self, train: Data) -> tuple[float, int]:
        found = self.predict(train[0], MATCH_WEIGHTS)
        scores = [mean_pairwise_f1(train[1], some) for some in found]
        return max(zip(scores, MATCH_WEIGHTS, strict=True))
