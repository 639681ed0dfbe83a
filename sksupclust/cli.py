"""The command line. It loads nothing heavy until the arguments have been read."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from sksupclust import __version__
from sksupclust._terminal import printable

_EXTRAS: dict[str | None, str] = {
    **dict.fromkeys(
        ["pandas", "pyarrow", "openpyxl", "chardet", "clevercsv"], "register"
    ),
    "sentence_transformers": "text",
}
_RULES = {
    "distinct": "no entity has one value of this column twice, as with source",
    "must-link-on": "rows with an equal value in this column are one entity",
    "cannot-link-on": "rows with unequal values in this column are not",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 2 for a user's mistake."""
    try:
        args = _make_parser().parse_args(arguments)
        from sksupclust import _commands

        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            getattr(_commands, args.command)(args)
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

    def add(name: str, text: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=text)
        if name != "cluster":
            command.add_argument("register", type=Path, metavar="REGISTER")
        return command

    option = add(
        "cluster", "write the rows of some files with their entities"
    ).add_argument
    option(
        "files", nargs="+", type=Path, metavar="FILE", help="CSV, TSV, Excel or Parquet"
    )
    option("--out", required=True, type=Path, help="the file for the result")
    option(
        "--key", action="append", metavar="COLUMN", help="identifies a row in its file"
    )
    option(
        "--register", type=Path, help="keep or update a register; a new one needs --key"
    )
    option("--entities", type=Path, metavar="FILE", help="also write the master rows")
    option("--ask", type=_count, metavar="N", help="first ask you about N pairs")
    option(
        "--type",
        action="append",
        type=_assignment,
        metavar="COLUMN=TYPE",
        help="text, meaning, category, code, number, date, place, source or ignore; or "
        "a format, such as date:%%d/%%m/%%Y",
    )
    for rule, text in _RULES.items():
        option(f"--{rule}", action="append", metavar="COLUMN", help=text)

    option = add("review", "write a sheet of pairs for a person to judge").add_argument
    option("--out", required=True, type=Path, metavar="SHEET")
    option("--audit", action="store_true", help="draw a sample that measures quality")
    option("-n", type=_count, help="the number of pairs: 50, or for an audit 200")
    add("teach", "take in an answered sheet").add_argument(
        "sheet", type=Path, metavar="SHEET"
    )
    option = add("search", "find the entities of one record").add_argument
    option("record", nargs="+", type=_assignment, metavar="COLUMN=VALUE")
    option = add("explain", "say why two rows are one entity, or are not").add_argument
    option("keys", nargs=2, metavar="KEY", help="with commas between several columns")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not a column, = and a value")
    return name, value
