"""The public methods of a register."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sksupclust._columns.cells import shorten
from sksupclust._columns.roles import split_header
from sksupclust._columns.sentences import encode_on
from sksupclust._estimators.record import RecordClusterer
from sksupclust._files.review_sheet import read_review_sheet
from sksupclust._params import BOOLEAN, POSITIVE_COUNT, PROBABILITY, check_value, one_of
from sksupclust._progress import show_progress
from sksupclust._subjects import naming_sets
from sksupclust._threads import use_threads
from sksupclust.active import ActiveLabeler
from sksupclust.inspection import ClusterReport
from sksupclust.register import _changes
from sksupclust.register._answers import make_sheet_of_labeler, store_sheet
from sksupclust.register._audit import draw_audit, measure_quality, store_audit
from sksupclust.register._batch import find_departed, store_batch
from sksupclust.register._checks import refuse_repeats
from sksupclust.register._estimator import (
    copy_estimator,
    describe_estimator,
    load_estimator,
    store_estimator,
)
from sksupclust.register._explanation import explain_rows
from sksupclust.register._file import File, Transaction
from sksupclust.register._ids import follow_merges, no_change
from sksupclust.register._keys import find_row, list_keys
from sksupclust.register._master_rows import make_master_rows
from sksupclust.register._migrations import MIGRATIONS, migrate
from sksupclust.register._model import RegisterModel
from sksupclust.register._review import choose_pairs, make_sheet
from sksupclust.register._rows import as_pandas, load_rows
from sksupclust.register._scoring import score_all
from sksupclust.register._search import find_entities
from sksupclust.register._survey import survey_register

_DEFAULT = RecordClusterer()


class Register:
    """Records and their entities in one SQLite file, with ids that last.

    Send it each new export, and it says which entity every row belongs to. An entity
    keeps its id as rows come, change and go. Each change is one transaction. Any number
    of threads and processes may read while one writes. See :ref:`register`.

    Parameters
    ----------
    path : path
        The file, which is created if it does not exist.
    key : column name or list of them, default=None
        The columns that identify a row. They are never compared. It is needed only to
        create a register.
    estimator : RecordClusterer, default=None
        Gives the column types and the rules, and if it is fitted the model to start
        from. By default it is the stored one, or for a new register one with no labels.
        Another one replaces the stored one at :meth:`refit`.

    Attributes
    ----------
    key : list of str
        The columns of the key.
    estimator : RecordClusterer
        A copy of the stored estimator.
    column_types_ : dict
        How each column was read when the model was last fitted.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sksupclust.datasets import make_people
    >>> from sksupclust.register import Register
    >>> table = make_people(200, random_state=0)[0].reset_index(names="id")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with Register(pathlib.Path(folder, "people.db"), key="id") as register:
    ...         added = register.upsert(table)
    ...         found = register.search(table.iloc[7])
    >>> int(found.entity[0]) == int(added.after[7])
    True
    """

    __module__ = "sksupclust.register"

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        key: Any = None,
        estimator: RecordClusterer | None = None,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._open(File(self.path), key, estimator)

    @classmethod
    def _in_memory(cls, key: Any, estimator: RecordClusterer) -> Self:
        """Return a register that leaves nothing on disk."""
        register = cls.__new__(cls)
        register.path = Path(":memory:")
        register._open(File(None), key, estimator)
        return register

    def _open(self, file: File, key: Any, estimator: RecordClusterer | None) -> None:
        self._file = file
        self._cached: tuple[str, RegisterModel | None] = "", None
        names = None if key is None else list(map(str, key if np.ndim(key) else [key]))
        try:
            if self._file.is_new():
                self._create(names, estimator)
            migrate(self._file)
            with self._file.read() as db:
                self.key: list[str] = db.settings["key"]
            if names not in (None, self.key):
                raise ValueError(
                    f"key is {names}, but {self.path} has the key {self.key}. Leave "
                    "key out, or create another register."
                )
            self._given = (
                None if estimator is None else copy_estimator(estimator, self.key)
            )
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Register({str(self.path)!r}, key={self.key})"

    @property
    def estimator(self) -> RecordClusterer:
        """A copy of the stored estimator."""
        with self._file.read() as db:
            return load_estimator(db)

    @property
    def column_types_(self) -> dict[str, str]:
        """How each column was read when the model was last fitted."""
        with self._file.read() as db:
            types = self._model(db).schema.types if "model" in db.settings else {}
            return {name: types.get(name, "ignore") for name in db.settings["columns"]}

    def upsert(self, table: Any, full: bool | str = False) -> pd.DataFrame:
        """Add rows, and replace those whose key is stored already.

        Only the entities that the new and edited rows may match are clustered anew.

        Parameters
        ----------
        table : DataFrame or list of dict
            It has the key's columns. It may bring new columns. Where it or one of its
            dictionaries lacks one, a stored row keeps its cell.
        full : bool or "force", default=False
            Whether the batch is all there is of its sources, or with no column of
            sources, of the register. Their other rows are then deleted. To delete most
            of a source, it takes ``"force"``.

        Returns
        -------
        DataFrame
            The key, ``before`` and ``after`` for each row whose entity changed. A new
            row has no ``before``, and a deleted one no ``after``. Its ``attrs`` count
            the rows that were "new", "edited", "unchanged" and "deleted".
        """
        check_value("full", full, BOOLEAN | one_of("force"))
        with self._write() as db:
            batch, changes = store_batch(db, table), [no_change(db)]
            source = self._name_source(db)
            gone = find_departed(db, batch, source, full) if full else batch.new[:0]
            if len(gone):
                changes.append(_changes.remove(db, self._model(db), gone))
            if "model" not in db.settings:
                changes.append(_changes.refit(db, load_estimator(db), "upsert"))
            elif len(batch.changed):
                changes.append(_changes.take_in(db, self._model(db), batch.changed))
                refuse_repeats(db, batch.new, source)
        if len(gone):
            self._erase()
        filled = [part for part in changes if len(part)] or changes[:1]
        result = pd.concat(filled[::-1], ignore_index=True)
        result.attrs = {n: len(ids) for n, ids in batch._asdict().items()}
        result.attrs["deleted"] = len(gone)
        return result

    def delete(self, keys: Any) -> pd.DataFrame:
        """Remove rows, and every trace of their cells.

        That rewrites the file, so delete many rows in one call.

        Parameters
        ----------
        keys : key, sequence of keys or DataFrame
            A key of several columns is a tuple. An unknown key raises a ``KeyError``.

        Returns
        -------
        DataFrame
            As for :meth:`upsert`.
        """
        with self._write() as db:
            rows = [find_row(db, key, may_guess=False) for key in list_keys(db, keys)]
            ids = np.unique(rows)
            changes = (
                _changes.remove(db, self._model(db), ids) if len(ids) else no_change(db)
            )
        self._erase()
        return changes

    def refit(self) -> pd.DataFrame:
        """Fit the model to the rows and answers as they are, and cluster all anew.

        Returns
        -------
        DataFrame
            As for :meth:`upsert`.
        """
        with self._write(adopts=True) as db:
            return _changes.refit(db, load_estimator(db), "refit")

    def search(self, record: Any, k: int = 3, threshold: float = 0.5) -> pd.DataFrame:
        """Find the entities that one record may belong to, and change nothing.

        Parameters
        ----------
        record : dict or Series
            Values for some of the register's columns.
        k : int, default=3
            The most entities.
        threshold : float, default=0.5
            The least probability. With 0, it lists the nearest candidates.

        Returns
        -------
        DataFrame
            ``entity`` and ``probability``, the best first. The probabilities are shares
            among the entities and "none of them", so a stranger gets no row.
        """
        check_value("k", k, POSITIVE_COUNT)
        check_value("threshold", threshold, PROBABILITY)
        with self._file.read() as db, self._run():
            is_empty = not db.settings["n_rows"]
            shares = {} if is_empty else find_entities(db, self._model(db), record, k)
        found = {entity: p for entity, p in shares.items() if p >= threshold}
        entities = np.fromiter(found, np.int64)[:k]
        probabilities = np.fromiter(found.values(), np.float64)[:k]
        return pd.DataFrame(
            {"entity": entities, "probability": probabilities}, copy=False
        )

    def records(self) -> pd.DataFrame:
        """Return all rows, in the order in which they first came.

        Returns
        -------
        DataFrame
            The stored columns, ``entity``, and ``confidence`` as in
            :meth:`~sksupclust.SupervisedClusterer.predict_confidence`.
        """
        with self._file.read() as db:
            rows = load_rows(db)
        table = rows.as_table(db.settings["columns"] or self.key)
        return table.assign(entity=rows.entities, confidence=rows.confidences)

    def entities(
        self,
        prefer: Mapping[Any, Any] | None = None,
        merge: Mapping[Any, str] | None = None,
    ) -> pd.DataFrame:
        """Return a master row for each entity.

        Each cell is the value that most of the entity's rows agree on. The parts of a
        name come from one row, and so do those of an address. A column that describes
        each row and not the entity, such as an amount paid, is left blank where an
        entity has several values, unless ``merge`` says what to make of them.

        Parameters
        ----------
        prefer : dict, default=None
            Ranks the rows, as ``{"source": ["crm", "billing"]}`` does. A cell then
            comes from the best rows that have a value. Further entries break ties.
        merge : dict, default=None
            Maps a column to ``"sum"``, ``"min"``, ``"max"``, ``"vote"``, ``"all"`` for
            its distinct values, or ``"latest:COLUMN"`` for its value in the row with
            the latest date or the highest number in that column.

        Returns
        -------
        DataFrame
            ``entity``, ``n_records`` and the stored columns. The key is that of the
            entity's first row, or of its best. ``attrs["events"]`` lists the columns
            that are left blank.
        """
        with self._file.read() as db:
            model = self._model(db) if "model" in db.settings else None
            rows = load_rows(db)
        with naming_sets("the register"):
            return make_master_rows(db.settings, model, rows, prefer or {}, merge or {})

    def report(self) -> ClusterReport:
        """Return a page on which to look at the entities.

        Returns
        -------
        ClusterReport
            It shows itself in a notebook, and ``write_html`` saves it.
        """
        with self._file.read() as db, self._run():
            if not db.settings["n_rows"]:
                raise ValueError("The register has no rows to report on. Add some.")
            return ClusterReport._of(survey_register(db, self._model(db)))

    def backup(self, path: str | PathLike[str]) -> None:
        """Write a whole copy of the register, even while others use it.

        Parameters
        ----------
        path : path
            A new file, or a register that is to be replaced.
        """
        self._file.copy_to(Path(path).expanduser().resolve())

    def current_id(self, entity: int) -> int | None:
        """Follow an entity's id through the merges since it was given.

        Parameters
        ----------
        entity : int
            An id of any time.

        Returns
        -------
        int or None
            Its id today, or ``None`` if it has no rows.
        """
        if not str(entity).removesuffix(".0").isdecimal() or int(float(entity)) >> 62:
            raise ValueError(f"entity is {shorten(entity)}. Give an id, such as 17.")
        with self._file.read() as db:
            return follow_merges(db, int(float(entity)))

    def review(self, n: int, audit: bool = False) -> pd.DataFrame:
        """Choose pairs of rows for a person to judge.

        Parameters
        ----------
        n : int
            The number of pairs. There are fewer only if no more are open.
        audit : bool, default=False
            Whether to draw a stratified random sample for :meth:`quality`. By default
            the pairs are those whose answers would change the result most.

        Returns
        -------
        DataFrame
            ``left_<column>`` and ``right_<column>`` for each column, and an empty
            ``same``. Fill that in, and pass the sheet to :meth:`teach`.
        """
        check_value("n", n, POSITIVE_COUNT)
        with self._file.read() as db, self._run():
            if not db.settings["n_rows"]:
                raise ValueError("The register has no rows. Add some first.")
            scored = score_all(db, load_estimator(db), needs_posterior=not audit)
            (change,) = db.column("SELECT max(id) FROM changes")
            if audit:
                rng = np.random.default_rng(db.column("SELECT count(*) FROM asked"))
                sample = draw_audit(scored, n, rng)
                pairs = sample.questions
            else:
                pairs = choose_pairs(db, scored, n)
        ids = scored.rows.ids[pairs]
        with self._file.write() as later:  # apart, so that no writer had to wait
            if audit:
                store_audit(later, change, scored.rows.ids, sample)
            else:
                later.run_each("INSERT INTO asked (one, other) VALUES (?, ?)", *ids.T)
        return make_sheet(db, scored.rows, pairs)

    def teach(self, sheet: Any) -> pd.DataFrame:
        """Take in the answers of a sheet. They hold from now on.

        The model learns from them too, and all rows are clustered anew, unless all the
        answers are an audit's. A new answer for a pair replaces the earlier one. Where
        answers contradict one another, it warns and follows the later ones.

        Parameters
        ----------
        sheet : DataFrame, path or ActiveLabeler
            As from :meth:`review`, in any order and with any further columns. The key's
            columns and ``same`` are needed. That holds "yes", "n", ``True`` and the
            like, nothing for unsure, or "undo". A labeler's table must have the key's
            columns. A sheet that shows the rows of another register is refused.

        Returns
        -------
        DataFrame
            As for :meth:`upsert`. ``attrs["answers"]`` counts the answers read.
        """
        if is_labeler := isinstance(sheet, ActiveLabeler):
            sheet = make_sheet_of_labeler(sheet, self.key)
        elif isinstance(sheet, str | PathLike):
            sheet = read_review_sheet(Path(sheet))
        sheet = as_pandas(sheet, "The sheet")
        with self._write() as db:
            rows, trains, count = store_sheet(db, sheet, were_asked=is_labeler)
            changes = no_change(db)
            if trains:
                changes = _changes.refit(db, load_estimator(db), "teach")
            elif len(rows):
                changes = _changes.regroup_around(db, self._model(db), "audit", rows)
        if len(sheet) and not count:
            warnings.warn(
                f"None of the sheet's {len(sheet)} lines has yes or no in its column "
                "'same', so nothing was learned.",
                stacklevel=2,
            )
        changes.attrs = {"answers": count}
        return changes

    def quality(self) -> pd.DataFrame:
        """Estimate how many pairs and entities are right, from the latest audit.

        The figures are of the register as it was when the audit was drawn. Recall
        counts only the missed pairs whose entities the model links with a probability
        of 0.02 or more. It cannot see the others, so the true recall may be lower.

        Returns
        -------
        DataFrame
            The columns ``estimate``, ``low`` and ``high``, the ends of a 95% interval.
            The rows ``precision`` and ``recall`` are of pairs. ``entities`` is the
            share of the entities with several rows that hold no stranger, and
            ``entities with differences`` the same without those of equal rows.

        Warns
        -----
        UserWarning
            If there are too few answers to tell.
        """
        with self._file.read() as db:
            return measure_quality(db)

    def explain(self, left: Any, right: Any) -> pd.DataFrame:
        """Say what speaks for two rows being one entity, and what against.

        Parameters
        ----------
        left, right : key
            Any two rows.

        Returns
        -------
        DataFrame
            A row for each column, with its cells ``left`` and ``right``, its ``weight``
            and the ``reason`` in words. The last row, ``"baseline"``, has the weight of
            all else, and the verdict. The weights add up to the pair's log-odds.
            ``attrs["path"]`` lists the keys of the rows that join the two.
        """
        with self._file.read() as db:
            ids = [find_row(db, key) for key in (left, right)]
            if ids[0] == ids[1]:
                raise ValueError("left and right are the same row. Give two rows.")
            return explain_rows(db, self._model(db), ids)

    def close(self) -> None:
        """Close the file. Every change has been saved already."""
        self._file.close()

    def _read_doubt(self) -> tuple[float, str] | None:
        """Return the stability at the last fit, and what was most in doubt."""
        with self._file.read() as db:
            return self._model(db).doubt if "model" in db.settings else None

    def _name_source(self, db: Transaction) -> str | None:
        """Return the column that says where each row is from, if there is one."""
        types = self._model(db).schema.types if "model" in db.settings else {}
        names = [name for name, kind in types.items() if kind == "source"]
        names += [name for name in self.key[:-1] if "source" in split_header(name)]
        return min(names, key=lambda name: name not in self.key, default=None)

    def _erase(self) -> None:
        try:
            self._file.erase()
        except OSError as error:
            raise OSError(
                "The rows are deleted, but traces of their cells may be left in the "
                f"file until the next deletion, even one of no rows. {error}"
            ) from error

    def _create(self, key: list[str] | None, estimator: Any) -> None:
        if not key:
            raise ValueError(
                f"There is no register at {self.path}. Correct the path, or to create "
                "one, name the column that identifies a row as its key."
            )
        est = copy_estimator(RecordClusterer() if estimator is None else estimator, key)
        with self._file.create() as db:
            if db is not None:
                db.set(key=key, columns=[], n_rows=0, next_id=1)
                db.set(migrations=list(MIGRATIONS))
                store_estimator(db, est)

    def _model(self, db: Transaction) -> RegisterModel:
        """Load the model only if it has been replaced, perhaps by another process."""
        version, model = self._cached
        if model is None or version != db.settings["model"]:
            self._cached = db.settings["model"], (model := RegisterModel.load(db))
        return model

    @contextmanager
    def _run(self) -> Iterator[None]:
        est = self._given or _DEFAULT
        with show_progress(est.verbose), use_threads(est.n_jobs), encode_on(est.device):
            yield

    @contextmanager
    def _write(self, *, adopts: bool = False) -> Iterator[Transaction]:
        with self._file.write() as db, self._run():
            if self._given is not None and adopts:
                store_estimator(db, self._given)
            elif self._given is not None:
                given = describe_estimator(self._given)
                stored = db.settings["estimator"]
                if differing := [n for n in given if given[n] != stored.get(n)]:
                    raise ValueError(
                        f"estimator differs from that of {self.path} in {differing}. "
                        "Call refit() to adopt it, or open the register without one."
                    )
            yield db
