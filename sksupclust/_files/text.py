"""Read a CSV or TSV file whole, and say how it was written."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

from sksupclust._columns.cells import LONGEST_CELL
from sksupclust._files.header import ROWS_TO_MEASURE, count_filled, find_header

#: The cells of each line that begins a row, by its number.
Lines = dict[int, list[Any]]

COMPRESSORS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}

_SEPARATORS, _CHARACTERS_TO_SNIFF, _ROWS_TO_SNIFF = ",;\t|", 20_000, 200
_NO_SEPARATOR = "\x1f"  # of a list of one column, so that no cell is cut or quoted
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_STRAY = re.compile("[\udc80-\udcff]")  # a byte that is not UTF-8
_LONE_WORD, _FEWEST_BELOW_A_WORD = re.compile(r"\S+\r?\n[^\r\n]"), 4  # columns
_EXCELS_HINT = re.compile(r"sep=(.)(?=\r|\n)")


class Dialect(NamedTuple):
    """How a text file was written, and so how its result is."""

    encoding: str = "utf-8"
    separator: str = ","
    quote: str = '"'
    newline: str = "\r\n"


def plain_suffix(path: Path) -> str:
    """Return the ending that tells a file's kind, without that of its compression."""
    is_packed = path.suffix.lower() in (*COMPRESSORS, ".zip")
    return (path.with_suffix("") if is_packed else path).suffix.lower()


def read_text(
    path: Path, encoding: str | None, separator: str | None
) -> tuple[Lines, Dialect]:
    """Obey what the user states, and detect the rest."""
    text, encoding = _decode(_unpack(path), encoding, path)
    if hint := _EXCELS_HINT.match(text):
        text, separator = text[hint.end() :], separator or hint[1]
    csv.field_size_limit(max(csv.field_size_limit(), 10 * LONGEST_CELL, len(text)))
    newline = next(iter(re.findall(r"\r\n?|\n", text[:LONGEST_CELL])), "\r\n")
    failures = []
    for options in _list_readings(text, separator, path):
        try:
            lines = _parse(text, options, path)
        except ValueError as error:
            failures.append(error)
            continue
        used = options["delimiter"].replace(_NO_SEPARATOR, ",")
        return lines, Dialect(encoding, used, options.get("quotechar", '"'), newline)
    raise failures[0]


def _unpack(path: Path) -> bytes:
    data, suffix = path.read_bytes(), path.suffix.lower()
    try:
        if suffix == ".zip":
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                (name,) = (
                    n for n in archive.namelist() if not n.startswith("__MACOSX")
                )
                return archive.read(name)
        return COMPRESSORS[suffix].decompress(data) if suffix in COMPRESSORS else data
    except (OSError, EOFError, ValueError, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"{path} is not one compressed file, or is cut short. Unpack it first."
        ) from error


def _decode(data: bytes, stated: str | None, path: Path) -> tuple[str, str]:
    marked = next(
        (name for mark, name in _MARKS.items() if data.startswith(mark)), None
    )
    encoding = stated or marked or _detect_encoding(data, path)
    is_utf8 = not stated and encoding.startswith("utf-8")
    try:
        text = data.decode(encoding, "surrogateescape" if is_utf8 else "strict")
    except LookupError:
        raise ValueError(
            f"{encoding!r} is no encoding. Give --encoding one such as cp1252."
        ) from None
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise ValueError(
            f"Line {line} of {path} is not in {encoding}. State the right --encoding."
        ) from None
    if stray := _STRAY.search(text):
        line = text.count("\n", 0, stray.start()) + 1
        warnings.warn(
            f"{path} is UTF-8, but for some bytes from line {line} on. Those are read "
            "as Windows-1252.",
            stacklevel=2,
        )
        text = _STRAY.sub(_read_as_windows, text)
    return text.lstrip("\ufeff"), encoding


def _read_as_windows(stray: re.Match[str]) -> str:
    byte = bytes([ord(stray[0]) - 0xDC00])
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1")


def _detect_encoding(data: bytes, path: Path) -> str:
    text = data.decode("utf-8", "surrogateescape")
    n_stray = 0 if text.isascii() else len(_STRAY.findall(text))
    n_valid = len(text) - len(text.encode("ascii", "ignore")) - n_stray
    if n_stray <= n_valid and 4 * data.count(0) < len(data) + 1:
        return "utf-8"
    import chardet

    # Only the words with accents, among which code pages differ.
    words = b" ".join(
        dict.fromkeys(re.findall(rb"[A-Za-z]*[\x80-\xff][^\0-/;]*", data))
    )
    sample = data if 4 * data.count(0) > len(data) else words
    encoding = chardet.detect(sample)["encoding"] or "latin-1"
    # Which reads every byte, and so gives every byte back.
    if data.decode(encoding, "replace").encode(encoding, "replace") != data:
        encoding = "latin-1"
    if not encoding.lower().startswith("utf"):
        warnings.warn(
            f"{path} is not in Unicode, and is read as {encoding}. If accents look "
            "wrong, state the --encoding.",
            stacklevel=2,
        )
    return encoding


def _list_readings(
    text: str, separator: str | None, path: Path
) -> Iterator[dict[str, Any]]:
    """Yield options of ``csv.reader``, of which the first that loses nothing holds."""
    from clevercsv import Detector

    start = text[:_CHARACTERS_TO_SNIFF].replace("\0", "")
    possible = [separator] if separator else _list_separators(start, path)
    if not possible:
        yield {"delimiter": _NO_SEPARATOR}
        yield {"delimiter": _NO_SEPARATOR, "quoting": csv.QUOTE_NONE}
        return
    detected = Detector().detect(start, delimiters=possible)
    mark = getattr(detected, "delimiter", "") or possible[0]
    header = start.lstrip().partition("\n")[0]
    usual = {
        "delimiter": mark,
        "skipinitialspace": 0 < header.count(f"{mark} ") == header.count(mark),
    }
    # An apostrophe is taken for a quote only if the header has it too.
    if getattr(detected, "quotechar", "") == "'" and header.startswith("'"):
        usual["quotechar"] = "'"
    yield usual
    if f'{mark} "' in text:
        yield usual | {"skipinitialspace": True}
    if "\\" in text:
        yield usual | {"escapechar": "\\"}
    if mark in "\t|":  # which programs write with no quoting at all
        yield usual | {"quoting": csv.QUOTE_NONE}


def _list_separators(start: str, path: Path) -> list[str]:
    """Return the marks that cut the header, or else, below a title, most rows."""

    def count_cells(mark: str) -> list[int]:
        rows = csv.reader(io.StringIO(start, newline=""), delimiter=mark)
        return [len(row) for row in islice(filter(any, rows), _ROWS_TO_SNIFF)] or [1]

    marks = "\t" if plain_suffix(path) == ".tsv" and "\t" in start else _SEPARATORS
    counts = {mark: count_cells(mark) for mark in marks}
    of_header = [mark for mark in counts if counts[mark][0] > 1]
    # In "Lee, Ann" the comma is text.
    of_rows = [
        mark
        for mark in counts
        if median_low(counts[mark][1:] or [1]) > 1
        and (mark in of_header or re.search(rf"[{mark}]\S", start))
    ]
    is_narrow = all(median_low(counts[mark]) < _FEWEST_BELOW_A_WORD for mark in of_rows)
    if of_rows and not of_header and is_narrow and _LONE_WORD.match(start):
        raise ValueError(
            f"Line 1 of {path} may be a title, or the header of one column whose cells "
            f"hold {of_rows[0]!r}. State the --separator; for one column, give tab."
        )
    return [mark for mark in of_header if mark in of_rows] or of_rows or of_header


def _parse(text: str, options: dict[str, Any], path: Path) -> Lines:
    """Raise a ``ValueError`` if this reading would drop or join cells or rows."""
    reader = csv.reader(io.StringIO(text, newline=""), strict=True, **options)
    lines: Lines = {}
    number, spanning = 1, []
    remedy = (
        "Put quotes around such a cell and double those in it, or state --separator."
    )
    try:
        for row in reader:
            lines[number] = [cell or None for cell in row]
            spanning += [number] * (reader.line_num > number)
            number = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f"Line {number} of {path} has a quote that ends no cell. {remedy}"
        ) from None
    first = list(islice(filter(count_filled, lines.values()), ROWS_TO_MEASURE))
    width = len(first[find_header(first)]) if first else 0
    for number in spanning:
        if any(map(_holds_rows(options["delimiter"], width), lines[number])):
            raise ValueError(
                f"Line {number} of {path} has a quote that would join the next rows "
                f"into one cell. {remedy}"
            )
    for number, cells in lines.items():
        # Without quoting, a short row may be a piece of a quoted one.
        is_short = "quoting" in options and 0 < len(cells) < width
        if is_short or count_filled(cells[width:]):
            raise ValueError(
                f"Line {number} of {path} has {len(cells)} cells, but its header has "
                f"{width}. {remedy}"
            )
    return lines


def _holds_rows(separator: str, width: int) -> Callable[[str | None], bool]:
    """Recognise a cell whose lines are rows, as a stray quote makes."""

    def test(cell: str | None) -> bool:
        parts = re.split(r"\r\n?|\n", cell or "")
        counts = [part.count(separator) for part in parts]
        is_text = separator == "," and f"{separator} " in (cell or "")
        if len(parts) < 2 or width < 2:
            return False
        is_between = all(count == width - 1 for count in counts[1:-1])
        # Two lines are rows if the quote stood alone, as a ditto mark does.
        is_ditto = counts[0] + counts[-1] == width - 1 and parts[0][:1] in separator
        is_joined = is_ditto or len(parts) > 2
        return is_between and is_joined and not is_text

    return test
