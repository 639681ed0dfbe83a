"""Text that is compared by what it says, as well as by its spelling."""

import numpy as np

from sksupclust._columns.base import Settings, Values
from sksupclust._columns.cells import Cells
from sksupclust._columns.sentences import DEFAULT_MODEL, encode_texts, pin_model
from sksupclust._columns.text import TextColumn


class MeaningColumn(TextColumn):
    """A text whose values have vectors too, which become a field of their own."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        return False  # since nothing is downloaded unless the user asks

    @staticmethod
    def accepts_format(format_: str) -> bool:
        return bool(format_)

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        values, (cell_values, codes) = TextColumn.parse(cells, settings), cells.distinct
        name = settings.get("format", DEFAULT_MODEL)
        if "width" not in settings:  # as at a fit
            name = settings["format"] = pin_model(name)
        # As written, since case and accents have meaning; the least, in any row order.
        written: dict[int, str] = {}
        for code, at in set(zip(values.codes.tolist(), codes.tolist(), strict=True)):
            if code >= 0:
                cell = cell_values[at]
                text = cell.strip() if isinstance(cell, str) else values.texts[code]
                written[code] = min(written.get(code, text), text)
        texts = [written[code] for code in range(len(values.texts))]
        if not texts and "width" in settings:
            return values._replace(numbers=np.empty((0, settings["width"]), np.float32))
        vectors = encode_texts(texts or [""], name)
        if vectors.shape[1] != settings.setdefault("width", vectors.shape[1]):
            raise ValueError(
                f"The sentence model {name!r} gives {vectors.shape[1]} numbers for a "
                f"text, but gave {settings['width']} in training. Restore it, or refit."
            )
        return values._replace(numbers=vectors[: len(texts)])
