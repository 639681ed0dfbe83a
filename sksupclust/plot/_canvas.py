"""Make axes, and put users' text on them."""

from typing import Any

import numpy as np

# Or matplotlib reads "$5 or $6" as mathematics.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 24


def get_axes(ax: Any, count: int, size: tuple[float, float]) -> list[Any]:
    """Return the user's axes, or a new row of them, each of this size in inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        figsize = count * size[0], size[1]
        _, ax = plt.subplots(1, count, figsize=figsize, layout="constrained")
    axes = list(np.ravel(ax))
    if len(axes) != count:
        raise ValueError(
            f"ax holds {len(axes)} axes, but this picture has {count} panels. "
            "Pass one for each, or leave ax out."
        )
    return axes


def shorten(name: Any) -> str:
    """Fit a label or a column name on one short line."""
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
