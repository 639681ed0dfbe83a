"""The cells of a pandas column."""

from typing import Any

import numpy as np
import pandas as pd


def list_cells(column: pd.Series) -> list[Any]:
    """Return a column's cells as Python objects, with ``None`` for gaps."""
    cells = np.array(column.astype(object), dtype=object)
    cells[column.isna().to_numpy()] = None
    return cells.tolist()
