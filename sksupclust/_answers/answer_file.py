"""A CSV file of answers, which names each row by its key or by its content."""

import datetime
import json
import os
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from scipy import sparse

from sksupclust._answers.answers import UNDO, Answer, read_answer
from sksupclust._answers.prompt import summarize_row
from sksupclust._answers.row_ids import ROW_ID, KeyIds, RowIds
from sksupclust._answers.sheet import Line, Sheet, read_sheet, write_sheet
from sksupclust._columns.cells import shorten
from sksupclust._input.frames import as_python, column_names, count_rows, get_column
from sksupclust._persist.table_fingerprint import fingerprint_columns, fingerprint_rows

_HEADER = ["left", "right", "answer", "time", "left_id", "right_id", "id_columns"]
_NEEDED = {"answer", "left_id", "right_id", "id_columns"}
_VERSION_2 = {"left", "right", "answer", "table"}
_SIDES = "left", "right"
_TIME = "%Y-%m-%dT%H:%M:%S.%fZ"  # which spreadsheets leave as text
_LONG_AGO = datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)
_TICK = datetime.timedelta(microseconds=1)


class AnswerFile:
    """The file only grows, and others may add to it, edit it or move it meanwhile."""

    def __init__(
        self, path: str | os.PathLike[str], table: Any, key: Sequence[Any]
    ) -> None:
        self.path, self.table, self.key = Path(path).resolve(), table, key
        self._sheet = Sheet()
        #: Every answer that was ever seen in the file, by its time and its rows.
        self._lines: dict[tuple[Any, ...], Line] = {}
        self._saved: set[tuple[Any, ...]] = set()
        self._ids: dict[str, RowIds] = {}
        self._fingerprint, self._is_cut, self._n_gone = "", False, 0
        self.read()
        if not self._sheet.header:  # now, and not once the user has answered
            write_sheet(self.path, _HEADER, [])

    def read(self) -> list[Answer]:
        """Return the answers on rows of the table, the oldest first."""
        self._refresh()
        answers, gone = [], {}
        for key in sorted(self._lines, key=lambda key: key[0]):
            line = self._lines[key]
            ids = self._identify(line["id_columns"])
            left, right = (ids.find(line[f"{side}_id"]) for side in _SIDES)
            if left is None or right is None:
                gone[frozenset(key[1:])] = line["answer"] != UNDO
            elif left != right:
                answers.append((min(left, right), max(left, right), line["answer"]))
        if (count := sum(gone.values())) > self._n_gone:
            self._n_gone = count
            warnings.warn(
                f"{count} answers in {self.path} belong to rows that are gone from the "
                "table, or that were edited. They stay in the file, and count again if "
                "those rows return. With key=, a row's answers survive its edits.",
                stacklevel=2,
            )
        return answers

    def append(self, answers: Sequence[Answer]) -> None:
        """Add answers, and any earlier ones that the file has lost."""
        self._refresh()
        # Later than all others, even if another person's clock is ahead.
        latest = max((key[0] for key in self._lines), default=_LONG_AGO)
        now = max(datetime.datetime.now(datetime.UTC), latest + _TICK)
        lines = [line for key, line in self._lines.items() if key not in self._saved]
        lines += [self._make_line(a, now + at * _TICK) for at, a in enumerate(answers)]
        if "left_id" in self._sheet.header:
            self._sheet.append(self.path, lines, drop_tail=self._is_cut)
        else:  # it is gone, or has the earlier format
            notes = [n for n in self._sheet.header if n not in (*_HEADER, "table")]
            write_sheet(self.path, _HEADER + notes, lines)

    def _refresh(self) -> None:
        sheet = read_sheet(self.path, [_NEEDED, _VERSION_2])
        is_current = set(sheet.header) >= _NEEDED
        tail = sheet.tail.lstrip("\ufeff")
        is_begun = not sheet.lines and ",".join(_HEADER).startswith(tail)
        if is_begun and (sheet.tail or not sheet.header):
            sheet = Sheet()
        elif not sheet.header:
            raise ValueError(
                f"{self.path} is not a file of answers: no line names the columns "
                f"{sorted(_NEEDED)}. Restore those, or give the labeler another path."
            )
        by_line, time, is_cut = {}, _LONG_AGO, False
        for number, cells in sheet.lines.items():
            time = _read_time(cells.get("time", "")) or time + _TICK
            line = cells if is_current else self._migrate(cells, time)
            if not _names_two_rows(line):
                is_cut = bool(sheet.tail) and number == max(sheet.lines)
                if not is_cut and cells.get("answer"):
                    self._refuse(number, "names no two rows of the table")
            elif line.get("answer"):
                word = read_answer(line["answer"]) or self._refuse(
                    number, f"has the answer {shorten(line['answer'])}, not yes or no"
                )
                by_line[time, line["left_id"], line["right_id"]] = line | {
                    "answer": word
                }
        self._sheet, self._is_cut = sheet, is_cut
        self._saved = set(by_line) if is_current else set()
        self._lines |= by_line

    def _migrate(self, cells: Line, time: datetime.datetime) -> Line:
        """Convert a line of version 2: two positions, and the table's fingerprint."""
        self._fingerprint = self._fingerprint or _fingerprint(self.table)
        table = cells.get("table", "")
        if len(table) == len(self._fingerprint) and table != self._fingerprint:
            raise ValueError(
                f"{self.path} was written by sksupclust 0.2 for another table, or for "
                "other rows, columns or row order. Pass the table as it was then, and "
                "give one more answer, which converts the file; or use another path."
            )
        ends = [int(cells[side]) for side in _SIDES if cells.get(side, "").isdecimal()]
        if (
            table != self._fingerprint
            or len(ends) < 2
            or max(ends) >= count_rows(self.table)
        ):
            return {}
        return cells | self._make_line((ends[0], ends[1], cells["answer"]), time)

    def _make_line(self, answer: Answer, time: datetime.datetime) -> Line:
        # A column that came later may be a result, which changes with the next answer.
        columns = next((line["id_columns"] for line in self._lines.values()), None)
        if self.key or columns is None:
            names = self.key or column_names(self.table) or ()
            columns = json.dumps(sorted(map(str, names)))
        line = {
            "answer": answer[2],
            "time": time.strftime(_TIME),
            "id_columns": columns,
        }
        for side, row in zip(_SIDES, answer[:2], strict=True):
            line[f"{side}_id"] = self._identify(columns).name(row)
            # A spreadsheet would run a cell that starts with = or the like.
            shown = summarize_row(self.table, row, self.key)
            line[side] = re.sub(r"^(?=[-=+@])", "'", shown)
        return line

    def _identify(self, columns: str) -> RowIds:
        if columns not in self._ids:
            try:
                names = json.loads(columns)
                is_key = self.key and names == sorted(map(str, self.key))
                self._ids[columns] = (KeyIds if is_key else RowIds)(self.table, names)
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"{self.path} names rows by columns that are not in this table. "
                    f"{error} Or give the labeler another path."
                ) from error
        return self._ids[columns]

    def _refuse(self, number: int, cause: str) -> str:
        raise ValueError(
            f"Line {number} of {self.path} {cause}. Correct or delete that line."
        )


def _names_two_rows(line: Line) -> bool:
    with suppress(ValueError):
        is_list = isinstance(json.loads(line.get("id_columns", "")), list)
        ids = (ROW_ID.fullmatch(line.get(f"{side}_id", "")) for side in _SIDES)
        return is_list and all(ids)
    return False


def _read_time(text: str) -> datetime.datetime | None:
    with suppress(ValueError):
        time = datetime.datetime.fromisoformat(text)
        return time if time.tzinfo else time.replace(tzinfo=datetime.UTC)
    return None


def _fingerprint(table: Any) -> str:
    if (names := column_names(table)) is None:
        return fingerprint_rows(table if sparse.issparse(table) else as_python(table))
    return fingerprint_columns({name: get_column(table, name) for name in names})
