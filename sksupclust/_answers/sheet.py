"""A CSV file that we append to, and that a spreadsheet may save in its own way."""

import codecs
import csv
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

#: A line's cells by the names of their columns, in lower case.
Line = dict[str, str]

_MARKED = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_DELIMITERS = ",;\t|"


@dataclass
class Sheet:
    """What a file holds, and how it was saved. Every byte that we need is ASCII."""

    header: list[str] = field(default_factory=list)  # empty if none was found
    lines: dict[int, Line] = field(default_factory=dict)  # by their numbers
    delimiter: str = ","
    encoding: str = "utf-8"
    #: Whatever follows the last line break, which a crash may have cut short.
    tail: str = ""

    def format(self, lines: Iterable[Line]) -> str:
        """Write lines with this sheet's columns and delimiter."""
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.delimiter, lineterminator="\n")
        writer.writerows([line.get(name, "") for name in self.header] for line in lines)
        return text.getvalue()

    def append(self, path: Path, lines: Iterable[Line], *, drop_tail: bool) -> None:
        """Add lines in one write, and return only once they are on the disk."""
        text = "\n" * bool(self.tail and not drop_tail) + self.format(lines)
        if drop_tail:
            tail = self.tail.encode(self.encoding, _errors(self.encoding))
            os.truncate(path, path.stat().st_size - len(tail))
        _write(path, "ab", text.encode(self.encoding, errors="replace"))


def read_sheet(path: Path, headers: Sequence[set[str]]) -> Sheet:
    """Read the lines below the first that has the names of one of the ``headers``."""
    contents = path.read_bytes() if path.exists() else b""
    encoding = _MARKED.get(contents[:2], "utf-8")
    text = contents.decode(encoding, _errors(encoding))
    tail = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    for delimiter in _DELIMITERS:
        sheet = Sheet([], {}, delimiter, encoding, tail)
        stream = io.StringIO(text.lstrip("\ufeff").replace("\0", ""), newline="")
        for cells in (reader := csv.reader(stream, delimiter=delimiter)):
            names = [cell.strip("\ufeff\xa0 \t").lower() for cell in cells]
            # It stands again where two files were joined.
            if any(header <= set(names) for header in headers):
                sheet.header = names
            elif sheet.header and any(names):
                stripped = (cell.strip() for cell in cells)
                line = dict(zip(sheet.header, stripped, strict=False))
                sheet.lines[reader.line_num] = line
        if sheet.header:
            return sheet
    return Sheet(tail=text.strip())


def write_sheet(path: Path, header: list[str], lines: Iterable[Line]) -> None:
    """Replace a file in one step. The byte-order mark tells Excel that it is UTF-8."""
    text = Sheet(header).format([dict(zip(header, header, strict=True)), *lines])
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    _write(draft, "wb", text.encode("utf-8-sig", errors="replace"))
    if path.exists():
        draft.chmod(path.stat().st_mode)
    draft.replace(path)


def _write(path: Path, mode: str, contents: bytes) -> None:
    with path.open(mode) as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())


def _errors(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "replace"
