"""Ask about a register's pairs in the terminal."""

import pandas as pd

from sksupclust._answers import prompt
from sksupclust._answers.answers import UNDO, UNSURE
from sksupclust.register import Register

_ROUND = 5


def ask(register: Register, n: int) -> bool:
    """Ask in rounds, each of which the model learns from; say if Ctrl-C ended that."""
    while n > 0:
        words: list[str] = []
        try:
            sheet = register.review(min(n, _ROUND))
            if doubt := register._read_doubt():
                print(f"\nThe stability is {doubt[0]:.2f}.")
            while len(words) < len(sheet) and (word := _ask_one(sheet, len(words))):
                words = words[:-1] if word == UNDO else [*words, word]
            _teach(register, sheet, words)
        except KeyboardInterrupt:
            print("\nThe answers so far are kept. Ctrl-C again stops at once.")
            if words:
                _teach(register, sheet, words)
            return True
        n = n - len(words) if len(words) == _ROUND else 0
    return False


def _teach(register: Register, sheet: pd.DataFrame, words: list[str]) -> None:
    answered = sheet[: len(words)].assign(same=words)
    register.teach(answered[answered.same != UNSURE])


def _ask_one(sheet: pd.DataFrame, at: int) -> str | None:
    names = [name.removeprefix("left_") for name in sheet.columns[:-1:2]]
    pair = [dict(zip(names, sheet.iloc[at, side:-1:2], strict=True)) for side in (0, 1)]
    print(f"\n{prompt.format_pair(pair, 0, 1, titles=('one row', 'the other'))}")
    return None if (word := prompt.ask()) == prompt.FINISH else word
