"""Guard the files that a command writes, and print its tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sksupclust._files.cells import list_cells
from sksupclust._terminal import printable

_WIDEST_CELL = 40  # characters, in any column but the last


def check_apart(written: Sequence[Path | None], read: Sequence[Path]) -> None:
    """Refuse to write a file that is an input, or another output, under any name."""
    taken = list(read)
    for path in filter(None, written):
        for other in taken:
            is_link = path.exists() and other.exists() and path.samefile(other)
            if is_link or path.resolve() == other.resolve():
                raise ValueError(f"Writing {path} would overwrite {other}. Rename it.")
        taken.append(path)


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
