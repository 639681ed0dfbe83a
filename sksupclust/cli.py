"""The command line. It loads nothing heavy until the arguments have been read."""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from sksupclust import __version__
from sksupclust._subjects import in_command
from sksupclust._terminal import printable

_EXTRAS: dict[str | None, str] = {
    **dict.fromkeys(
        ["pandas", "pyarrow", "openpyxl", "xlsxwriter", "chardet", "clevercsv"],
        "register",
    ),
    "sentence_transformers": "text",
}
_RULES = {
    "distinct": "no entity has one value of this column twice, as with source",
    "must-link-on": "rows with an equal value in this column are one entity",
    "cannot-link-on": "rows with unequal values in this column are not",
}
_TYPES = "text, meaning, category, code, number, date, place, source, ignore or auto"
_KINDS = "CSV or TSV, perhaps compressed; Excel; or Parquet, a file or a folder"
_REPORT = "also write a page of HTML on which to look at the result"

Option = Callable[..., Any]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 2 for a user's mistake."""
    try:
        args = _make_parser().parse_args(arguments)
        from sksupclust import _commands

        gc.freeze()  # or each collection, and the exit, would walk all that was loaded
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe may lack some letters
            sys.stdout.reconfigure(errors="backslashreplace")
        with (
            warnings.catch_warnings(action="default", category=UserWarning),
            in_command({}),
        ):
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            getattr(_commands, args.command)(args)
    except BrokenPipeError:  # as after "| head", when the files have been written
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, TypeError, OSError) as error:
        is_system = isinstance(error, OSError) and error.filename
        _say("error", f"{error.filename}: {error.strerror}." if is_system else error)  # type: ignore[union-attr]
    except KeyError as error:
        _say("error", error.args[0])
    except ImportError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
        _say("error", f"This needs {error.name}: pip install 'sksupclust[{extra}]'")
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 2


def _say(kind: str, message: Any) -> None:
    print(f"sksupclust: {kind}: {printable(str(message))}", file=sys.stderr)


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sksupclust",
        description="Find the rows of tables that stand for the same person or thing.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, text: str, *groups: Callable[[Option], None]) -> Option:
        option = commands.add_parser(name, help=text, description=text).add_argument
        if name not in ("cluster", "link"):
            option("register", type=Path, metavar="REGISTER")
        for add_group in groups:
            add_group(option)
        return option

    text = "write the rows of some files with their entities"
    option = add("cluster", text, _add_model, _add_summaries, _add_layout)
    option("files", nargs="+", type=Path, metavar="FILE", help=_KINDS)
    option(
        "--key", action="append", metavar="COLUMN", help="identifies a row in its file"
    )
    option("--on", action="append", metavar="COLUMN", help="compare only these columns")
    option(
        "--register", type=Path, help="keep or update a register; a new one needs --key"
    )
    option(
        "--full", action="store_true", help="delete the stored rows that a file lacks"
    )
    option("--force", action="store_true", help="even if those are most of them")
    option(
        "--changes", type=Path, metavar="FILE", help="also write the rows that moved"
    )
    for rule, text in _RULES.items():
        option(f"--{rule}", action="append", metavar="COLUMN", help=f"{text}; or none")

    text = "write each row of a file with its match in a reference"
    option = add("link", text, _add_model, _add_layout, _add_threshold)
    option("file", type=Path, metavar="FILE", help=_KINDS)
    option(
        "reference", type=Path, metavar="REFERENCE", help="such a file, or a register"
    )
    option("--key", metavar="COLUMN", help="names each thing in the reference")
    option(
        "--on",
        action="append",
        metavar="COLUMN[=OTHER]",
        help="compare only these columns, each perhaps with the reference's OTHER",
    )
    option("--report", type=Path, metavar="FILE", help=_REPORT)

    option = add("export", "write what a register holds", _add_summaries)
    option("--out", type=Path, metavar="FILE", help="all rows, with their entities")
    option = add("delete", "delete the rows whose keys a file lists", _add_layout)
    option("file", type=Path, metavar="FILE")
    option = add("review", "write a sheet of pairs for a person to judge")
    option("--out", required=True, type=Path, metavar="SHEET")
    option("--audit", action="store_true", help="draw a sample that measures quality")
    option("-n", type=_count, help="the number of pairs: 50, or for an audit 200")
    option = add("teach", "take in an answered sheet", _add_layout)
    option("sheet_file", type=Path, metavar="SHEET")
    option = add("search", "find the entities of one record", _add_threshold)
    option("record", nargs="+", type=_assignment, metavar="COLUMN=VALUE")
    option = add("explain", "say why two rows are one entity, or are not")
    option("keys", nargs=2, metavar="KEY", help="with commas between several columns")
    return parser


def _add_model(option: Option) -> None:
    option("--out", required=True, type=Path, help="the file for the result")
    option("--ask", type=_count, metavar="N", help="first ask you about N pairs")
    option(
        "--type",
        action="append",
        type=_typing,
        metavar="COLUMN=TYPE",
        help=f"{_TYPES}; or a format, such as date:%%d/%%m/%%Y",
    )


def _add_summaries(option: Option) -> None:
    option("--entities", type=Path, metavar="FILE", help="also write the master rows")
    option(
        "--merge",
        action="append",
        type=_assignment,
        metavar="COLUMN=WAY",
        help="in a master row: sum, min, max, all, vote or latest:COLUMN",
    )
    option("--report", type=Path, metavar="FILE", help=_REPORT)


def _add_layout(option: Option) -> None:
    option("--encoding", help="of a text file, such as cp1252")
    option("--separator", type=_separator, help="of a text file: one character, or tab")
    option("--sheet", metavar="NAME", help="of a workbook; by default the largest")
    option("--no-header", action="store_true", help="the first line is a row")


def _add_threshold(option: Option) -> None:
    text = "the least probability of a match: 0.5"
    option("--threshold", type=_probability, default=0.5, help=text)


def _separator(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t"}.get(text, text)
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, nor tab")
    return text


def _probability(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")


def _typing(text: str) -> tuple[str, str]:
    from sksupclust._columns import is_column_type

    name, type_ = _assignment(text)
    if type_ != "auto" and not is_column_type(type_):
        raise argparse.ArgumentTypeError(f"{type_!r} is not a type, nor a format")
    return name, type_


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not a column, = and a value")
    return name, value
