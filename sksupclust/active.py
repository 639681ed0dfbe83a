"""Cluster a table with no labels, by answering questions about pairs of its rows."""

import copy
import warnings
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sksupclust._answers import prompt
from sksupclust._answers.answer_file import AnswerFile
from sksupclust._answers.answers import (
    NO,
    UNDO,
    UNSURE,
    YES,
    Answer,
    Answers,
    read_answer,
)
from sksupclust._answers.choice import (
    Pool,
    choose_questions,
    make_pool,
    nearest_the_boundary,
    spread_over_ranks,
    take_varied,
)
from sksupclust._answers.keys import check_unique, spell_keys
from sksupclust._arrays import Indices, Mask
from sksupclust._base import SupervisedClusterer
from sksupclust._columns import ignore_key
from sksupclust._columns.cells import shorten
from sksupclust._estimators.pair import PairClusterer
from sksupclust._estimators.record import RecordClusterer
from sksupclust._input.frames import (
    column_names,
    count_rows,
    find_columns,
    get_column,
    take_rows,
)
from sksupclust._input.nesting import check_sizes, holds_one_set, list_sets
from sksupclust._linking.link import THRESHOLD, make_result
from sksupclust._linking.linker import Linker
from sksupclust._model.fit import fit_estimator, fit_reader
from sksupclust._model.model import make_scorer
from sksupclust._model.result import Result
from sksupclust._model.rules import read_rules
from sksupclust._params import POSITIVE_COUNT, check_value, draw_seed
from sksupclust._records.doubts import Doubts
from sksupclust._records.link_model import LinkModel
from sksupclust._records.teaching import teach_pairs
from sksupclust.assign._constraints import read_pairs
from sksupclust.assign._known import as_list

__all__ = ["ActiveLabeler"]

_ROUND, _FIRST_ANSWERS = 10, 20
_SHORT_ROUND = 5  # of a pretrained model, which learns from each answer
_MOST_NAMED_NUMBERS = 50  # columns of a record; more are an embedding


class ActiveLabeler:
    """Cluster one table with no labels, and improve that by answering a few questions.

    It starts from the pretrained record model, and asks about the pairs whose answers
    would teach it the most. Ten to twenty answers are enough for most tables of
    records. See :ref:`active`.

    Parameters
    ----------
    X : set
        One table, in any form that the estimators read.
    reference : DataFrame or list of str, default=None
        If given, the rows of ``X`` are linked to it, as by :func:`~sksupclust.link`.
        A pair is then a row of ``X`` and a row of the reference.
    estimator : supervised estimator, default=None
        Cloned, and fitted anew with ``target="pair_list"`` for each round. By
        default it is ``RecordClusterer()``, but ``PairClusterer()`` for an array of
        numbers or a table of over 50 numeric columns alone. Give one to set
        ``distinct``, ``column_types`` or any other parameter. A fitted
        ``RecordClusterer`` keeps what it has learned.
    path : path, default=None
        A CSV file to which each answer is saved as it is given. If it exists, the
        labeler carries on from it. Several people may share one.
    key : column name or list of them, default=None
        The columns that identify a row in that file. They are never compared. By
        default a row is identified by its content, so editing it loses its answers.
        With a ``reference``, it is that table's column which names each thing.
    random_state : int, RandomState or None, default=None
        Seeds an estimator that has no seed, and the choice of pairs for any but a
        ``RecordClusterer``.

    Attributes
    ----------
    judgements_ : ndarray of shape (n_answers, 3)
        Rows ``(i, j, same)``, without the unsure answers: a pair list.
    estimator_ : estimator
        Fitted on the answers so far. It can be stored, and used on other tables. Only
        a ``RecordClusterer`` needs no answer.
    stability_ : float
        As :meth:`~sksupclust.RecordClusterer.predict_stability` gives it, after the
        answers so far. It is NaN for any other estimator.

    Examples
    --------
    >>> from sksupclust.active import ActiveLabeler
    >>> from sksupclust.datasets import make_people
    >>> from sksupclust.metrics import pairwise_f1_score
    >>> table, y = make_people(200, random_state=0)
    >>> labeler = ActiveLabeler(table, random_state=0)
    >>> pairs = labeler.query(10)  # or answer by hand, with labeler.run()
    >>> labeler = labeler.teach(pairs, y[pairs[:, 0]] == y[pairs[:, 1]])
    >>> pairwise_f1_score(y, labeler.predict()) > 0.95
    True
    """

    def __new__(cls, *args: Any, reference: Any = None, **params: Any) -> Self:
        is_linking = cls is ActiveLabeler and reference is not None
        kind: Any = _LinkLabeler if is_linking else cls
        return super().__new__(kind)

    def __init__(
        self,
        X: Any,
        *,
        reference: Any = None,
        estimator: SupervisedClusterer | None = None,
        path: str | PathLike[str] | None = None,
        key: Any = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator, self.path, self.key = estimator, path, key
        self.random_state = random_state
        self._seed = draw_seed(random_state)
        (X,) = list_sets(X, one_set=True)
        self._unfitted = est = _prepare_estimator(estimator, X, self._seed)
        n, needs = count_rows(X), make_scorer(est).needs
        self._is_pretrained = needs.is_pretrained
        if n < 2 or not (holds_one_set(X, 1) or needs.any_shape):
            raise ValueError("X must be one table with two rows or more. Pass one set.")
        check_sizes([X], est)
        # A copy, since the user may go on editing theirs.
        self._table = X = take_rows(X, np.arange(n))
        keys = [] if key is None else list(key) if np.ndim(key) else [key]
        if keys:
            keys = find_columns(X, keys, "For key, the table")
            cells = [get_column(X, name).tolist() for name in keys]
            check_unique(spell_keys(keys, cells, "the table"), "the table")
            est.set_params(column_types=ignore_key(est.column_types, keys))
        self._keys, self._start = keys, None
        if isinstance(estimator, RecordClusterer) and estimator.__sklearn_is_fitted__():
            estimator._refuse_compared_key(keys)
            self._start = copy.deepcopy(estimator._widen([X]))
            self._reader = self._start._model.reader
            (self._read,) = self._reader.read([X])
        else:
            self._reader, (self._read,) = fit_reader(est, [X], self._seed)
        (self._rules,) = read_rules(est, [X], [self._read])
        self._first_copy = self._read.list_first_copies()

        self._answers = Answers(n)
        self._file = None if path is None else AnswerFile(path, X, keys)
        self._read_file()
        self._fitted: tuple[bytes, SupervisedClusterer] | None = None
        self._scored: Result | None = None

    @property
    def judgements_(self) -> Indices:
        """The answers, as a pair list."""
        self._read_file()
        return self._answers.as_pair_list()

    @property
    def estimator_(self) -> SupervisedClusterer:
        """The estimator, fitted on the answers so far."""
        self._read_file()
        judgements = self._answers.binding().as_pair_list()
        if not (self._is_pretrained or len(judgements)):
            raise NotFittedError("There is no answer yet. Call run() or teach() first.")
        if not self._is_pretrained and len(np.unique(judgements[:, 2])) < 2:
            other = self._assume_other_answer(int(not judgements[0, 2]))
            judgements = np.r_[judgements, other]
        if self._fitted is None or self._fitted[0] != judgements.tobytes():
            self._fitted = judgements.tobytes(), self._fit(judgements)
        return self._fitted[1]

    @property
    def stability_(self) -> float:
        """How far the models that fit the answers so far agree on the table."""
        return (
            self._find_doubts().measure_stability() if self._is_pretrained else np.nan
        )

    def query(self, n: int = _ROUND) -> Indices:
        """Choose the pairs that are most worth an answer.

        None has been answered, or follows from the answers or from ``distinct``.

        Parameters
        ----------
        n : int, default=10
            The number of pairs. There are fewer only if no more are open.

        Returns
        -------
        ndarray of shape (n, 2)
            Row positions.
        """
        check_value("n", n, POSITIVE_COUNT)
        self._read_file()
        group = self._answers.groups(self._first_copy)
        if self._is_pretrained:
            doubts = self._find_doubts()
            return choose_questions(doubts, self._read, self._find_open, group, n)
        rng = np.random.default_rng([self._seed, len(self._answers)])
        open_ = np.flatnonzero(self._find_open(*self._pool.ends))
        if not len(open_):
            return np.empty((0, 2), dtype=np.intp)
        if len(self.judgements_) >= _FIRST_ANSWERS and self._has_both_answers():
            probabilities = self._result().look_up(*self._pool.ends)
            order = nearest_the_boundary(probabilities[open_], n, rng)
        else:
            # Matches may be very rare, or the most similar pairs no matches.
            none = rng.random() < 0.5 and len(self._answers) >= _ROUND
            none = none and not len(self._answers.pairs(YES))
            order = spread_over_ranks(len(open_), n, needs_match=none, rng=rng)
        left, right = (end[open_[order]] for end in self._pool.ends)
        chosen = take_varied(group[left], group[right], n)
        return np.c_[left[chosen], right[chosen]]

    def teach(self, pairs: Any, same: Any) -> Self:
        """Record answers, and save them if there is a ``path``.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2)
            Any row positions. A new answer for a pair replaces the earlier one.
        same : array-like of shape (n_pairs,)
            True, false, or ``None`` for unsure; also "yes", "n" and the like.

        Returns
        -------
        self
            The labeler.
        """
        ends = self._read_pairs(pairs).tolist()
        words = list(map(_read_answer, as_list(same)))
        if len(words) != len(ends):
            raise ValueError(
                f"There are {len(ends)} pairs but {len(words)} answers. Give one "
                "answer for each pair."
            )
        if itself := [i for i, j in ends if i == j]:
            raise ValueError(f"pairs holds row {itself[0]} with itself. Remove that.")
        self._record([(i, j, word) for (i, j), word in zip(ends, words, strict=True)])
        return self

    def run(self) -> None:
        """Ask about pairs, in a terminal or a notebook, until you choose to finish."""
        self._ask(np.inf)

    def _ask(self, most: float) -> None:
        waiting: list[list[int]] = []
        answered: list[list[int]] = []  # here, and not by someone who shares the file
        clusters, change = None, ""
        while len(answered) < most:
            waiting = [p for p in waiting if self._find_open(*np.transpose([p]))[0]]
            if not waiting:
                pairs = self.query(_SHORT_ROUND if self._is_pretrained else _ROUND)
                waiting = self._read_pairs(pairs).tolist()
                has_enough = (
                    len(self.judgements_) >= _ROUND and self._has_both_answers()
                )
                if self._is_pretrained or has_enough:
                    clusters, change = self._describe_change(clusters)
                if self._is_pretrained:
                    change += f" The stability is {self.stability_:.2f}."
            if not waiting:
                print(f"{self._describe_answers()} No pair is left to ask about.")
                return
            left, right = waiting[0]
            print(f"\n{self._describe_answers()} {change}".rstrip())
            print(self._format_pair(left, right))
            word = prompt.ask()
            if word == prompt.FINISH:
                return
            if word != UNDO:
                self._record([(left, right, word)])
                answered.append([left, right])
            elif self._answers:
                last = next(reversed(self._answers.by_pair))
                left, right = answered.pop() if answered else last
                self._record([(left, right, UNDO)])
                waiting.insert(0, [left, right])

    def predict(self) -> Any:
        """Cluster the table, honouring the answers.

        Where answers contradict one another, it warns and follows the later ones.

        Returns
        -------
        ndarray of shape (n_rows,)
            A label for each row. With a ``reference``, it is the frame that
            :func:`~sksupclust.link` gives.
        """
        est, kept = self.estimator_, self._answers.binding()
        self._answers.warn_of_overruled(self._answers.find_overruled())
        steering = {"must_link": kept.pairs(YES), "cannot_link": kept.pairs(NO)}
        return Result.of(est, self._table, [self._read], **steering).labels()

    @cached_property
    def _pool(self) -> Pool:
        """The pairs to ask about, for an estimator that learns from answers alone."""
        needs, ranked = make_scorer(self._unfitted).needs, self._read
        # What a user's function reads of a table, the automatic comparisons rank.
        if needs.pair_features and column_names(self._table) and not ranked.is_table:
            plain = PairClusterer(candidates=needs.candidates)
            ranked = fit_reader(plain, [self._table], self._seed, self._keys)[1][0]
        return make_pool(ranked, needs.candidates)

    def _find_doubts(self) -> Doubts:
        est: Any = self.estimator_
        return est._find_doubts(self._read)

    def _read_pairs(self, pairs: Any) -> Indices:
        return np.sort(read_pairs(pairs, self._answers.n_rows, "pairs"), axis=1)

    def _format_pair(self, left: int, right: int) -> str:
        return prompt.format_pair(self._table, left, right)

    def _describe_change(self, before: Indices | None) -> tuple[Indices, str]:
        """Return the result as it is now, and words on how it differs from before."""
        after = self._result().labels()
        count = f"{len(np.unique(after))} clusters"
        if before is None:
            return after, f"{count}."
        both = np.unique(np.c_[before, after], axis=0, return_inverse=True)[1]
        sizes = [np.bincount(ids)[ids] for ids in (before, after, both.ravel())]
        moved = np.mean(np.ptp(sizes, axis=0) > 0)
        return (
            after,
            f"{count}; the last round changed those of {moved:.1%} of the rows.",
        )

    def _fit(self, judgements: Indices) -> SupervisedClusterer:
        if self._start is not None:
            est: Any = copy.copy(self._start)  # which copies the model too
            scorer = est._model.scorer
            taught: Any = self._start._model.scorer
            scorer.model = teach_pairs(
                taught.model, self._read, judgements, len(judgements)
            )
            return est
        est, reading = clone(self._unfitted), (self._reader, [self._read])
        if isinstance(est, RecordClusterer):
            est._fit_answers(self._table, judgements, len(judgements), reading)
        else:
            fit_estimator(est, self._table, judgements, reading=reading)
        return est

    def _record(self, answers: Sequence[Answer]) -> None:
        if self._file is None:
            self._answers.update(answers)
        else:
            self._file.append(answers)
            self._read_file()

    def _read_file(self) -> None:
        """Take in what we and others have saved."""
        if self._file is not None:
            saved = self._file.read()
            self._answers = Answers(self._answers.n_rows)
            self._answers.update(saved)

    def _has_both_answers(self) -> bool:
        return len(np.unique(self._answers.as_pair_list()[:, 2])) == 2

    def _assume_other_answer(self, same: int) -> Indices:
        """Judge the most similar open pair a match, or the least similar none."""
        given, which = (NO, "most") if same else (YES, "least")
        warnings.warn(
            f"Every answer is {given!r}, so the model can only guess that the {which} "
            "similar pair is otherwise. Answer more pairs.",
            stacklevel=3,
        )
        pairs = np.column_stack(self._pool.ends)[self._find_open(*self._pool.ends)]
        pairs = pairs[:1] if same else pairs[-1:]
        return np.c_[pairs, np.full(len(pairs), same)]

    def _find_open(self, left: Indices, right: Indices) -> Mask:
        is_open = self._answers.find_open(left, right, self._first_copy)
        return is_open & (not self._rules or self._rules.leave_open(left, right))

    def _result(self) -> Result:
        """Return what the current model makes of the table, without steering."""
        est = self.estimator_
        if self._scored is None or self._scored.est is not est:
            focus = None if self._is_pretrained else self._pool.ends
            self._scored = Result(est, [self._read], [None], focus=focus)
        return self._scored

    def _describe_answers(self) -> str:
        counts = [f"{len(self._answers.pairs(w))} {w}" for w in (YES, NO, UNSURE)]
        return f"{len(self._answers)} answers: {', '.join(counts)}."


class _LinkLabeler(ActiveLabeler):
    """Its answers are on one table, in which the reference follows the list."""

    _is_pretrained = True

    def __init__(
        self,
        X: Any,
        *,
        reference: Any,
        estimator: Any = None,
        path: str | PathLike[str] | None = None,
        key: Any = None,
        random_state: Any = None,
        features: Any = None,
    ) -> None:
        self.estimator, self.path, self.key = estimator, path, key
        self.random_state, self._given = random_state, (X, reference)
        self._linker = Linker(X, reference, features, key, estimator)
        self._table, self._n_listed = self._linker.name_sides(), self._linker.n_listed
        self._answers = Answers(count_rows(self._table))
        self._file = None if path is None else AnswerFile(path, self._table, [])
        self._taught: tuple[bytes, LinkModel] | None = None

    @property
    def judgements_(self) -> Indices:
        return super().judgements_ - (0, self._n_listed, 0)

    @property
    def estimator_(self) -> SupervisedClusterer:
        return self._linker.make_estimator(self._teach())

    def query(self, n: int = _ROUND) -> Indices:
        check_value("n", n, POSITIVE_COUNT)
        doubts, linker = self._find_doubts(), self._linker
        candidates = doubts.right - len(linker.queries)
        left, right = linker.queries[doubts.left], linker.stored[candidates]
        is_open = self._find_open(left, self._n_listed + right)
        is_open &= ~linker.are_equal(doubts.left, candidates)
        return np.c_[left, right][doubts.order_questions(is_open, n)[:n]]

    def predict(self) -> Any:
        links = self._linker.link(self._teach(), self.judgements_)
        return make_result(links, self._linker.aligned.keys, THRESHOLD, *self._given)

    def _teach(self) -> LinkModel:
        judged = self.judgements_
        if self._taught is None or self._taught[0] != judged.tobytes():
            self._taught = judged.tobytes(), self._linker.teach(judged)
        return self._taught[1]

    def _find_doubts(self) -> Doubts:
        return self._teach().find_doubts(self._linker.shortlist)

    def _read_pairs(self, pairs: Any) -> Indices:
        n_stored = self._answers.n_rows - self._n_listed
        ends = read_pairs(pairs, max(self._n_listed, n_stored), "pairs")
        for pair in ends[(ends >= (self._n_listed, n_stored)).any(axis=1)].tolist():
            raise ValueError(
                f"pairs holds {pair}, but X has {self._n_listed} rows and the "
                f"reference {n_stored}. Give a position in each, in that order."
            )
        return ends + np.array([0, self._n_listed])

    def _find_open(self, left: Indices, right: Indices) -> Mask:
        offset = 0, self._n_listed
        yeses, answered = (self._answers.pairs(*w) for w in ([YES], [YES, NO, UNSURE]))
        return self._linker.find_open(
            np.c_[left, right] - offset, yeses[:, 0], answered - offset
        )

    def _format_pair(self, left: int, right: int) -> str:
        titles = f"row {left}", f"row {right - self._n_listed} of the reference"
        return prompt.format_pair(self._linker.table, left, right, titles)

    def _describe_change(self, before: Indices | None) -> tuple[Indices, str]:
        rows, shares = self._linker.link(self._teach(), self.judgements_)
        after = np.where(shares[:, 0] >= THRESHOLD, rows[:, 0], -1)
        text = f"{np.sum(after >= 0)} of {len(after)} rows have a match"
        if before is not None:
            text += f"; the last round changed that of {np.sum(before != after)}"
        return after, f"{text}."


def _prepare_estimator(estimator: Any, X: Any, seed: int) -> SupervisedClusterer:
    if estimator is not None and not isinstance(estimator, SupervisedClusterer):
        raise TypeError(
            f"estimator is a {type(estimator).__name__}. Pass one of sksupclust's "
            "supervised estimators; give it any transformer as features=."
        )
    if estimator is None:
        estimator = PairClusterer() if _holds_points(X) else RecordClusterer()
    est = clone(estimator).set_params(target="pair_list")
    if est.random_state is None:
        est.set_params(random_state=seed)
    est._check_params()
    return est


def _holds_points(X: Any) -> bool:
    """Tell coordinates and embeddings from records."""
    if (names := column_names(X)) is not None and len(names) <= _MOST_NAMED_NUMBERS:
        return False
    first = take_rows(X, np.arange(min(count_rows(X), 1)))
    return sparse.issparse(X) or np.asarray(first).dtype.kind in "biuf"


def _read_answer(value: Any) -> str:
    if (word := read_answer(value)) and word != UNDO:
        return word
    raise ValueError(
        f"same holds {shorten(value)}. Use True or 'yes', False or 'no', and None for "
        "unsure."
    )
