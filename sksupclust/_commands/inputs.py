"""Read the files that a command is given, and the options that name their columns."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sksupclust._columns import map_types
from sksupclust._estimators.record import RecordClusterer
from sksupclust._files.read import Layout, read_file
from sksupclust._files.text import COMPRESSORS, plain_suffix
from sksupclust._files.write import ACTIVE_FORMULA, Style
from sksupclust.register._rows import match_columns

SOURCE = "source"

_RULES = "distinct", "must_link_on", "cannot_link_on"
_RESULTS = ["entity", "confidence"]
_TAKE_BACK = "", "none"


class Input(NamedTuple):
    """The rows of some files, and the way to write them back."""

    table: pd.DataFrame
    style: Style
    is_joined: bool = False  # whether a column names each row's file


def read_layout(args: Namespace) -> Layout:
    """Return what the options say of the files."""
    return Layout(args.encoding, args.separator, args.sheet, args.no_header)


def read_one(path: Path, layout: Layout) -> Input:
    """Read a file. The texts of a text file that are formulas may stay so."""
    report(f"Reading {path}")
    table, dialect = read_file(path, layout)
    if dialect is None:
        return Input(table, Style())
    texts = {*table.columns, *pd.unique(table.to_numpy().ravel())}
    formulas = {t for t in texts if isinstance(t, str) and ACTIVE_FORMULA.match(t)}
    return Input(table, Style(dialect, plain_suffix(path), unguarded=formulas))


def read_several(paths: Sequence[Path], layout: Layout, *, needs_source: bool) -> Input:
    """Stack the files' rows. The result of an earlier run may be among them."""
    tables: list[pd.DataFrame] = []
    names: list[str] = []
    inputs = [read_one(path, layout) for path in paths]
    is_joined = len(paths) > 1 or needs_source
    for path, (table, *_) in zip(paths, inputs, strict=True):
        if is_result := {*_RESULTS} <= {*table.columns}:
            table = table.drop(columns=_RESULTS)
        table = table.set_axis(match_columns(table.columns, names, str(path)), axis=1)
        if len(paths) > 1 and SOURCE in table and not is_result:
            raise ValueError(
                f"{path} has a column {SOURCE!r}, but that is to name each row's file. "
                "Rename it, or join the files into one."
            )
        tables.append(table)
        names += list(table.columns)
    # One dialect for all of the text files, or else the usual one.
    styles = {one.style[:2] for one in inputs if one.style.suffix}
    style = Style(*styles.pop()) if len(styles) == 1 else Style()
    style = style._replace(unguarded={t for one in inputs for t in one.style.unguarded})
    if len(paths) == 1 and (SOURCE in names or not is_joined):
        return Input(tables[0], style)
    sources = list(map(_name_source, paths))
    if repeated := [name for name, count in Counter(sources).items() if count > 1]:
        raise ValueError(f"Several files are called {repeated[0]!r}. Rename one.")
    # As objects, or a gap in one file would turn another's whole numbers into floats.
    named = (
        table.astype(object).assign(**{} if SOURCE in table else {SOURCE: source})
        for table, source in zip(tables, sources, strict=True)
    )
    table = pd.concat(named, ignore_index=True)
    table[SOURCE] = table.pop(SOURCE)
    return Input(table, style, is_joined=True)


def name_columns(columns: Any, option: str, given: Sequence[str]) -> list[str]:
    """Return the table's own names for those that an option gives."""
    names = match_columns(given, list(columns), option)
    if unknown := [name for name in names if name not in columns]:
        raise ValueError(f"{option} names {unknown}. Use one of {list(columns)}.")
    return names


def read_list(columns: Any, option: str, given: Sequence[str]) -> list[str] | None:
    """Read an option that lists columns, or that takes back those of a register."""
    kept = [name for name in given if name in columns or name not in _TAKE_BACK]
    return name_columns(columns, option, kept) or None


def set_options(est: RecordClusterer, columns: Any, args: Namespace) -> RecordClusterer:
    """Change what the options name, and keep a register's other settings."""
    for rule in _RULES:
        if given := getattr(args, rule, None):
            option = f"--{rule.replace('_', '-')}"
            est.set_params(**{rule: read_list(columns, option, given)})
    if types := dict(args.type or ()):
        names = name_columns(columns, "--type", list(types))
        stated = map_types(est.column_types) | dict(
            zip(names, types.values(), strict=True)
        )
        est.set_params(column_types={n: t for n, t in stated.items() if t != "auto"})
    return est.set_params(verbose=sys.stderr.isatty())


def report(step: str) -> None:
    """Tell a person who waits what is being done."""
    if sys.stderr.isatty():
        print(step, file=sys.stderr)


def _name_source(path: Path) -> str:
    is_packed = path.suffix.lower() in (*COMPRESSORS, ".zip")
    return (path.with_suffix("") if is_packed else path).stem
