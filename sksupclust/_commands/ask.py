"""Ask about a register's pairs in the terminal."""

import pandas as pd

from sksupclust._answers import prompt
from sksupclust._answers.answers import UNDO
from sksupclust.register import Register

_ROUND = 5


def ask(register: Register, n: int) -> None:
    """Ask in rounds, each of which the model learns from."""
    while n > 0 and len(sheet := register.review(min(n, _ROUND))):
        if doubt := register._read_doubt():
            print(f"\nThe stability is {doubt[0]:.2f}.")
        words: list[str] = []
        try:
            while len(words) < len(sheet) and (word := _ask_one(sheet, len(words))):
                words = words[:-1] if word == UNDO else [*words, word]
        finally:
            register.teach(sheet[: len(words)].assign(same=words))
        n = n - len(words) if len(words) == len(sheet) else 0


def _ask_one(sheet: pd.DataFrame, at: int) -> str | None:
    names = [name.removeprefix("left_") for name in sheet.columns[:-1:2]]
    pair = [dict(zip(names, sheet.iloc[at, side:-1:2], strict=True)) for side in (0, 1)]
    print(f"\n{prompt.format_pair(pair, 0, 1, titles=('one row', 'the other'))}")
    return None if (word := prompt.ask()) == prompt.FINISH else word
