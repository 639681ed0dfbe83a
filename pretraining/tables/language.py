"""Made-up languages.

The model sees only how values compare, so words need no meaning. They do need the
lengths, the shared syllables and the skewed frequencies of real ones.
"""

from collections.abc import Callable
from functools import cache

from pretraining.tables.chance import Chance


def _letters(first: int, count: int, step: int = 1) -> str:
    return "".join(map(chr, range(first, first + count * step, step)))


#: The consonants and vowels of each script, and its weight. With no vowels, each
#: character is a syllable.
_SCRIPTS = {
    ("tnsrhldcmfpgwbvkyjzx", "eaoiu"): 55,
    ("nrstldkgmhbfvzjpwčšłñß", "aeiouäöéíå"): 14,
    (_letters(0x431, 4) + _letters(0x43A, 4) + _letters(0x43F, 4), "аеиоуыя"): 8,
    (_letters(0x3BA, 5) + _letters(0x3C3, 2) + _letters(0x3B2, 3), "αεηιοω"): 3,
    (_letters(0x62A, 17) + _letters(0x641, 7), _letters(0x627, 2, 33)): 4,
    (_letters(0x915, 33), _letters(0x93E, 5)): 4,
    (_letters(0x4E00, 2500), ""): 6,
    (_letters(0xAC00, 900, 12), ""): 3,
    (_letters(0x30A1, 80), ""): 3,
}


class Language:
    """A script, its syllables, and a vocabulary of ordinary words."""

    def __init__(self, rng: Chance, n_things: int, *, is_latin: bool = False) -> None:
        self.rng = rng
        consonants, vowels = (
            next(iter(_SCRIPTS)) if is_latin else rng.weighted(_SCRIPTS)
        )
        self.is_alphabetic = bool(vowels)
        self.letters, self.vowels = consonants + vowels, vowels
        self.space = " " if vowels or rng.happens(0.5) else ""
        syllables = list(consonants)
        if vowels:
            onset, vowel = rng.skewed(consonants, 0.6), rng.skewed(vowels, 0.5)
            closed = rng.uniform(0.1, 0.7)
            syllables = [
                onset() * rng.happens(0.9) + vowel() + onset() * rng.happens(closed)
                for _ in range(rng.count(150, 3000))
            ]
        self.syllable = rng.skewed(syllables, rng.uniform(0.5, 0.9))
        size = int(rng.spread(30, 300) * n_things**0.55) + 200
        self.word = self.vocabulary(size, 2.5, rng.uniform(0.85, 1.2))
        self.stop_word = self.vocabulary(rng.randint(8, 30), 1)

    def coin(self, n_syllables: float) -> str:
        """Make a new word."""
        count = self.rng.around(n_syllables, 0.3)
        return "".join(self.syllable() for _ in range(count))

    def vocabulary(
        self, size: int, n_syllables: float, power: float = 1, endings: float = 0.15
    ) -> Callable[[], str]:
        """Return a function that draws from some words, which share a few endings."""
        rng, ending = self.rng, self.rng.skewed([self.coin(1) for _ in range(8)])
        rank = rng.skewed(range(size), power)

        @cache
        def spell(at: int) -> str:
            if rng.happens(endings) and n_syllables > 1:
                # A common stem, as Johnson and Johns have.
                stem = spell(rng.randrange(at)) if at and rng.happens(0.3) else ""
                return (stem[:6] or self.coin(n_syllables - 0.7)) + ending()
            return self.coin(n_syllables)

        return lambda: spell(rank())

    def phrase(self, n_words: int, stop_share: float = 0.2) -> list[str]:
        """Draw the words of a title or a sentence."""
        return [
            self.stop_word() if at and self.rng.happens(stop_share) else self.word()
            for at in range(n_words)
        ]
