"""Cluster some files, through a register that is kept or not."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from sksupclust._answers.keys import spell_key
from sksupclust._columns import map_types
from sksupclust._commands.ask import ask
from sksupclust._commands.inputs import (
    SOURCE,
    name_columns,
    read_layout,
    read_list,
    read_several,
    report,
    set_options,
)
from sksupclust._commands.output import (
    POSITION,
    check_outputs,
    print_doubt,
    print_table,
    write_summaries,
)
from sksupclust._estimators.record import RecordClusterer
from sksupclust._files.cells import list_cells
from sksupclust._files.write import check_writable, write_table
from sksupclust._subjects import in_command
from sksupclust.register import Register
from sksupclust.register._estimator import describe_estimator
from sksupclust.register._keys import loosen
from sksupclust.register._merging import read_merges

_N_LARGEST = 5


def cluster(args: Namespace) -> None:
    """Write the files' rows with their entities, and print a summary."""
    tables = [args.out, args.entities, args.changes]
    check_outputs(tables, args.report, args.files, args.register)
    for name in ("full", "changes"):
        if getattr(args, name) and not args.register:
            raise ValueError(
                f"--{name} is about an earlier run, so it needs --register."
            )
    key, stored, before, needs_source = args.key, RecordClusterer(), None, False
    if args.register and args.register.exists():
        with Register(args.register) as register:
            key, stored = key or register.key, register.estimator
            if register.column_types_:
                before = register.records()
                needs_source = register.key[0] == SOURCE and len(register.key) > 1
    elif args.register and not key:
        raise ValueError("A new register needs --key, the column that names each row.")
    table, style, is_joined = read_several(
        args.files, read_layout(args), needs_source=needs_source
    )
    check_writable(args.out, (len(table), table.shape[1] + 2))
    key = name_columns(table, "--key", key or [])
    has_source = (is_joined or needs_source) and SOURCE not in key
    key = [SOURCE] * has_source + (key or [POSITION])
    batch = table.assign(**{POSITION: table.index}) if POSITION in key else table

    columns = dict.fromkeys([*table, *(() if before is None else before.columns[:-2])])
    read_merges(dict(args.merge or ()), columns)  # now, and not once the work is done
    described, est = describe_estimator(stored), set_options(stored, columns, args)
    if args.on:
        est.set_params(features=read_list(columns, "--on", args.on))
    if is_joined:
        est.set_params(column_types={SOURCE: "source"} | map_types(est.column_types))
    subject = " and ".join(map(str, args.files))
    names = {"the batch": subject} | (
        {"the register": subject} if before is None else {}
    )
    with _open_register(args.register, key, est) as register, in_command(names):
        if describe_estimator(est) != described:
            register.refit()
        report(f"Clustering {len(table):,} rows")
        counts = register.upsert(
            batch, args.full and ("force" if args.force else True)
        ).attrs
        is_interrupted = ask(register, args.ask or 0)
        records, types = register.records(), register.column_types_
        own = records.iloc[_find_rows(records, batch, key)]
        result = table.assign(
            entity=own.entity.to_numpy(), confidence=own.confidence.round(3).to_numpy()
        )
        write_table(result, args.out, style)
        changes = _list_changes(records[:0] if before is None else before, records, key)
        if args.changes:
            write_table(changes, args.changes, style)
        remarks = write_summaries(register, args, style)
        doubt = register._read_doubt()
    _summarize(result, {name: types[name] for name in types if name != POSITION}, key)
    print_doubt(doubt)
    print(remarks, end="")
    if before is not None:
        print(
            f"\nThe register has {len(records):,} rows: {counts['new']:,} are new, and "
            f"{len(changes.dropna(subset=['before', 'after'])):,} changed their entity."
            f"\nOf the stored rows, {counts['edited']:,} were edited, "
            f"{counts['unchanged']:,} came unchanged, and {counts['deleted']:,} were "
            "deleted."
        )
    if is_interrupted:
        raise KeyboardInterrupt


@contextmanager
def _open_register(path: Path | None, key: list[str], est: Any) -> Iterator[Register]:
    """Open a register, or one in memory. A new file that gets no rows is removed."""
    if path is None:
        with Register._in_memory(key, est) as register:
            yield register
        return
    is_new = not path.exists()
    with Register(path, key=key, estimator=est) as register:
        try:
            yield register
        finally:  # or it would keep a key that was a mistake
            if is_new and not register.column_types_:
                register.close()
                path.unlink()


def _spell_keys(table: pd.DataFrame, key: list[str]) -> list[str]:
    return list(map(spell_key, zip(*(list_cells(table[n]) for n in key), strict=True)))


def _find_rows(records: pd.DataFrame, batch: pd.DataFrame, key: list[str]) -> Any:
    """Say where the register has each row, whose key may have lost leading zeros."""
    stored, sent = (_spell_keys(table, key) for table in (records, batch))
    positions = pd.Index(stored).get_indexer(sent)
    if (positions < 0).any():
        loose = {loosen(text): at for at, text in enumerate(stored)}
        for row in (positions < 0).nonzero()[0]:
            positions[row] = loose[loosen(sent[row])]
    return positions


def _list_changes(before: pd.DataFrame, after: pd.DataFrame, key: list[str]) -> Any:
    """Return the rows whose entity the whole run has changed, as ``upsert`` does."""
    old, new = (table.set_axis(_spell_keys(table, key)) for table in (before, after))
    rows = pd.concat([new[key].astype(object), old[key][~old.index.isin(new.index)]])
    changes = rows.assign(
        before=old.entity.astype("Int64"), after=new.entity.astype("Int64")
    )
    return changes[(changes.before != changes.after).fillna(True)]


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
