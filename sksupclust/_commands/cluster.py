"""Cluster some files, through a register that is kept or not."""

import re
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from sksupclust._answers.keys import spell_key
from sksupclust._columns import map_types
from sksupclust._commands.ask import ask
from sksupclust._commands.output import check_apart, print_table
from sksupclust._estimators.record import RecordClusterer
from sksupclust._files.cells import list_cells
from sksupclust._files.read import EXCEL, PARQUET, read_table
from sksupclust._files.write import ACTIVE_FORMULA, check_writable, write_table
from sksupclust._records.doubts import STABLE
from sksupclust._terminal import printable
from sksupclust.register import Register
from sksupclust.register._estimator import describe_estimator
from sksupclust.register._rows import match_columns

_SOURCE, _POSITION = "source", "row of the input"
_RULES = "distinct", "must_link_on", "cannot_link_on"
_ZEROS = re.compile(r"\b0+(?=\d)")
_N_LARGEST = 5


def cluster(args: Namespace) -> None:
    """Write the files' rows with their entities, and print a summary."""
    check_apart([args.register, args.out, args.entities], args.files)
    for path in filter(None, (args.out, args.entities)):
        check_writable(path)
    key, stored = args.key, RecordClusterer()
    if is_kept := bool(args.register and args.register.exists()):
        with Register(args.register) as register:
            key, stored = key or register.key, register.estimator
            is_kept = bool(register.column_types_)
            has_sources = register.key[0] == _SOURCE and len(register.key) > 1
    elif args.register and not key:
        raise ValueError("A new register needs --key, the column that names each row.")
    table, is_joined = _read_files(args.files, is_kept and has_sources)
    check_writable(args.out, (len(table), table.shape[1] + 2))
    key = _name_columns(table, "--key", key or [])
    key = [_SOURCE] * (is_joined and _SOURCE not in key) + (key or [_POSITION])
    batch = table.assign(**{_POSITION: table.index}) if _POSITION in key else table

    # In a text file it was a formula already, but any other file marked it as text.
    is_typed = any(path.suffix.lower() in EXCEL + PARQUET for path in args.files)
    guarded = ACTIVE_FORMULA if is_typed else None

    before = describe_estimator(stored)
    est = _set_options(stored, table, args).set_params(verbose=sys.stderr.isatty())
    if is_joined:
        est.set_params(column_types={_SOURCE: "source"} | map_types(est.column_types))
    with _open_register(args.register, key, est) as register:
        if describe_estimator(est) != before:
            register.refit()
        _report(f"Clustering {len(table):,} rows")
        changes = register.upsert(batch)
        ask(register, args.ask or 0)
        records, types = register.records(), register.column_types_
        doubt = register._read_doubt()
        if args.entities:
            masters = register.entities().drop(columns=_POSITION, errors="ignore")
            check_writable(args.entities, masters.shape)
            write_table(masters, args.entities, guarded)
    found = records.iloc[_find_rows(records, batch, key)]
    result = table.assign(
        entity=found.entity.to_numpy(), confidence=found.confidence.round(3).to_numpy()
    )
    write_table(result, args.out, guarded)
    _summarize(result, {name: types[name] for name in types if name != _POSITION}, key)
    if doubt is not None:
        print(f"\nThe stability is {doubt[0]:.2f}.")
        if doubt[0] < STABLE:
            print(
                f"Below {STABLE}, the table can be read in several ways. Most in doubt "
                f"is {printable(doubt[1])}. To settle that, add --ask 10."
            )
    if is_kept:
        moved = changes.before.count()
        print(
            f"\nThe register has {len(records):,} rows: {len(changes) - moved:,} are "
            f"new, and {moved:,} changed their entity."
        )


@contextmanager
def _open_register(path: Path | None, key: list[str], est: Any) -> Iterator[Register]:
    """Open a register, or a temporary one. A new one that gets no rows is removed."""
    with tempfile.TemporaryDirectory() as folder:
        path = path or Path(folder, "rows.db")
        is_new = not path.exists()
        with Register(path, key=key, estimator=est) as register:
            try:
                yield register
            finally:  # or it would keep a key that was a mistake
                if is_new and not register.column_types_:
                    register.close()
                    path.unlink()


def _read_files(paths: list[Path], needs_source: bool) -> tuple[pd.DataFrame, bool]:
    """Stack the files' rows; say whether a column was added that names their files."""
    tables: list[pd.DataFrame] = []
    names: list[str] = []
    for path in paths:
        _report(f"Reading file {len(tables) + 1} of {len(paths)}")
        table = read_table(path)
        tables.append(
            table.set_axis(match_columns(table.columns, names, str(path)), axis=1)
        )
        names += list(tables[-1].columns)
    if len(paths) == 1 and (_SOURCE in names or not needs_source):
        return tables[0], False
    if _SOURCE in names:
        raise ValueError(
            f"A file has a column {_SOURCE!r}, but that is to name each row's file. "
            "Rename it, or join the files into one."
        )
    sources = [path.stem for path in paths]
    if repeated := [name for name, count in Counter(sources).items() if count > 1]:
        raise ValueError(f"Several files are called {repeated[0]!r}. Rename one.")
    # As objects, or a gap in one file would turn another's whole numbers into floats.
    table = pd.concat([table.astype(object) for table in tables], ignore_index=True)
    table[_SOURCE] = pd.Index(sources).repeat(list(map(len, tables)))
    return table, True


def _name_columns(table: pd.DataFrame, option: str, given: list[str]) -> list[str]:
    names = match_columns(given, list(table.columns), option)
    if unknown := [name for name in names if name not in table]:
        raise ValueError(f"{option} names {unknown}. Use one of {list(table.columns)}.")
    return names


def _set_options(est: Any, table: pd.DataFrame, args: Namespace) -> RecordClusterer:
    """Change what the options name, and keep a register's other settings."""
    for rule in _RULES:
        if given := getattr(args, rule):
            option = f"--{rule.replace('_', '-')}"
            est.set_params(**{rule: _name_columns(table, option, given)})
    if types := dict(args.type or ()):
        names = _name_columns(table, "--type", list(types))
        stated = dict(zip(names, types.values(), strict=True))
        est.set_params(column_types=map_types(est.column_types) | stated)
    return est


def _find_rows(records: pd.DataFrame, batch: pd.DataFrame, key: list[str]) -> list[int]:
    """Say where the register has each row, whose key may have lost leading zeros."""
    stored, sent = (
        list(map(spell_key, zip(*(list_cells(table[n]) for n in key), strict=True)))
        for table in (records, batch)
    )
    unpadded = [_ZEROS.sub("", text) for text in stored]
    position = {text: at % len(stored) for at, text in enumerate(unpadded + stored)}
    return [
        position[text if text in position else _ZEROS.sub("", text)] for text in sent
    ]


def _report(step: str) -> None:
    if sys.stderr.isatty():
        print(step, file=sys.stderr)


def _summarize(result: pd.DataFrame, types: dict[str, str], key: list[str]) -> None:
    sizes = result.entity.value_counts(sort=False).sort_values(
        ascending=False, kind="stable"
    )
    print(
        f"{len(result):,} rows are {len(sizes):,} entities; {(sizes > 1).sum():,} of "
        "those have several rows.\n"
    )
    largest = sizes[sizes > 1][:_N_LARGEST]
    if len(largest):
        shown = [
            name
            for name in result
            if types.get(name, "ignore") not in ("ignore", "source")
        ][:3]
        first = (
            result.drop_duplicates("entity")
            .set_index("entity")
            .loc[largest.index, shown]
        )
        print("The largest:")
        print_table(pd.concat([largest.rename("rows"), first], axis=1).reset_index())
        print()
    words = {"ignore": "not compared"}
    kinds = ["the key" if name in key else words.get(t, t) for name, t in types.items()]
    print_table(pd.DataFrame({"column": list(types), "read as": kinds}))
