"""Guard and write the files of a command, and print its tables."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sksupclust._files.cells import list_cells
from sksupclust._files.write import (
    Style,
    check_folder,
    check_writable,
    replace_file,
    write_table,
)
from sksupclust._records.doubts import STABLE
from sksupclust._report.page import write_page
from sksupclust._terminal import printable
from sksupclust.register import Register

#: The key of rows that have none.
POSITION = "row of the input"

_WIDEST_CELL = 40  # characters, in any column but the last


def check_outputs(
    tables: Sequence[Path | None],
    report: Path | None,
    read: Sequence[Path],
    register: Path | None = None,
) -> None:
    """Refuse a file that cannot be written, or is an input or another output."""
    taken = list(read)
    for path in filter(None, [register, *tables, report]):
        for other in taken:
            is_link = path.exists() and other.exists() and path.samefile(other)
            if is_link or path.resolve() == other.resolve():
                raise ValueError(f"Writing {path} would overwrite {other}. Rename it.")
        taken.append(path)
    for path in filter(None, tables):
        check_writable(path)
    if report:
        if report.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"End the name {report} in .html.")
        check_folder(report)


def write_summaries(register: Register, args: Namespace, style: Style) -> str:
    """Write the master rows and the report, if asked to; return any remark on them."""
    if args.report:
        replace_file(args.report, write_page(register.report()._survey).encode())
    if not args.entities:
        return ""
    masters = register.entities(merge=dict(args.merge or ()))
    write_table(masters.drop(columns=POSITION, errors="ignore"), args.entities, style)
    if not (events := masters.attrs.get("events")):
        return ""
    return (
        f"\nIn {args.entities}, these columns are blank where an entity has several "
        f"values: {printable(', '.join(events))}. To fill one, add an option such as "
        "--merge COLUMN=sum or --merge COLUMN=latest:DATE.\n"
    )


def print_doubt(doubt: tuple[float, str] | None) -> None:
    """Print the stability, and if that is low, what is in doubt."""
    if doubt is not None:
        print(f"\nThe stability is {doubt[0]:.2f}.")
        if doubt[0] < STABLE:
            print(
                f"Below {STABLE}, the table can be read in several ways. Most in doubt "
                f"is {printable(doubt[1])}. To settle that, add --ask 10."
            )


def print_table(table: pd.DataFrame) -> None:
    """Print a table in aligned columns."""
    columns = []
    for at, (name, column) in enumerate(table.items(), 1):
        texts = [
            printable("" if c is None else str(c)) for c in (name, *list_cells(column))
        ]
        if at < table.shape[1]:
            texts = [
                t if len(t) <= _WIDEST_CELL else f"{t[: _WIDEST_CELL - 3]}..."
                for t in texts
            ]
        width = max(map(len, texts))
        columns.append([text.ljust(width) for text in texts])
    for cells in zip(*columns, strict=True):
        print("  ".join(cells).rstrip())
