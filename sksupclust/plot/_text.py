"""Write a string at each element of a picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._columns.gaps import is_missing
from sksupclust._input.frames import is_frame, take_columns
from sksupclust._input.labels import as_label_array
from sksupclust.plot._canvas import PLAIN_TEXT, shorten

_MOST_STRINGS = 5000
_SMALLEST_FONT, _LARGEST_FONT, _CHARACTER_WIDTH = 3, 9, 0.65


def find_text(X: Any, text: Any) -> Any:
    """Return the column that ``text`` names, or else ``text`` itself."""
    if isinstance(text, str) and is_frame(X):
        return np.asarray(take_columns(X, [text], "The set"), dtype=object)[:, 0]
    return text


def read_text(text: Any, n: int) -> list[str]:
    """Return a short line for each of ``n`` elements; that of a gap is empty."""
    if isinstance(text, str) or np.shape(text) != (n,):
        raise ValueError(
            f"text must hold one string for each of the set's {n} elements. Pass "
            "those, or the name of a column if the set is a DataFrame."
        )
    if n > _MOST_STRINGS:
        raise ValueError(
            f"The set has {n} elements, but text is drawn for at most "
            f"{_MOST_STRINGS}. Leave text out, or pass a sample of the rows."
        )
    return ["" if is_missing(one) else shorten(one) for one in as_label_array(text)]


def write_text(ax: Any, places: NDArray[np.float64], lines: list[str]) -> None:
    """Write each line above its point, or inside its box at a size that fits."""
    is_point = places.shape[1] == 2
    corners = [ax.transData.transform(c) for c in (places[:, :2], places[:, -2:])]
    sizes = abs(corners[1] - corners[0]) * 72 / ax.figure.dpi
    centres = (places[:, :2] + places[:, -2:]) / 2
    for line, centre, (width, height) in zip(lines, centres, sizes, strict=True):
        if line:
            fitting = min(height, width / (_CHARACTER_WIDTH * len(line)))
            size = 7 if is_point else np.clip(fitting, _SMALLEST_FONT, _LARGEST_FONT)
            ax.text(
                *centre,
                line,
                ha="center",
                va="bottom" if is_point else "center",
                fontsize=size,
                in_layout=False,
                **PLAIN_TEXT,
            )
