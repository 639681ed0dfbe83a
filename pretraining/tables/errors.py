"""The ways in which a value is written wrongly, or just otherwise."""

import string
from collections.abc import Callable
from functools import cache

from pretraining.tables.language import Language

Change = Callable[[str], str]


class Errors:
    """The methods that take a text change one value, which is never empty."""

    def __init__(self, language: Language) -> None:
        self.language, self.rng = language, (rng := language.rng)
        letters = language.letters
        self._alike = {
            one: rng.choice(language.vowels if one in language.vowels else letters)
            + rng.choice(letters) * rng.happens(0.3)
            for one in letters[:100]
        }
        self._tail = rng.skewed([language.coin(1)[-2:] for _ in range(3)])
        #: Another word for the same thing, the same each time.
        self.synonym: Change = cache(lambda _: language.coin(2.3))

    def typo(self, text: str) -> str:
        """Add, drop, replace or swap a character."""
        rng, at = self.rng, self.rng.randrange(len(text))
        new = rng.choice(string.digits if text[at].isdigit() else self.language.letters)
        edits = new + text[at : at + 2], text[at + 1 : at + 2], text[at : at + 2][::-1]
        return text[:at] + rng.choice([*edits, new + edits[1]]) + text[at + 2 :]

    def typos(self, text: str) -> str:
        """Garble several characters, as a bad scan does."""
        for _ in range(2 + self.rng.randrange(1 + len(text) // 6)):
            text = self.typo(text) or text
        return text

    def wrong_digit(self, text: str) -> str:
        """Replace a digit, or swap it with the next."""
        places = [at for at, char in enumerate(text) if char.isdigit()]
        if not places:
            return self.typo(text)
        at = self.rng.choice(places)
        if at + 1 in places and self.rng.happens(0.4):
            return text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        return text[:at] + self.rng.choice(string.digits) + text[at + 1 :]

    def respelling(self, text: str) -> str:
        """Spell a sound or two otherwise, as another transliteration does."""
        for char in self.rng.choices(text, k=self.rng.randint(1, 2)):
            text = text.replace(char, self._alike.get(char, char), 1)
        return text

    def nickname(self, text: str) -> str:
        """Shorten a name, or use its customary other form."""
        if self.rng.happens(0.25):
            return self.synonym(text)
        kept = text[-4:] if self.rng.happens(0.2) else text[: self.rng.randint(2, 4)]
        return kept + self._tail() * self.rng.happens(0.5)

    def initials(self, text: str) -> str:
        """Keep the first letter of each word."""
        return "".join(word[0] for word in text.split())

    def abbreviation(self, text: str) -> str:
        """Cut the long words short."""
        kept = self.rng.randint(2, 5)
        return " ".join(
            word[:kept] + "."
            if len(word) > kept + 1 and self.rng.happens(0.7)
            else word
            for word in text.split()
        )

    def truncation(self, text: str) -> str:
        """Lose the end."""
        return text[: 1 + int(len(text) * self.rng.uniform(0.4, 0.9))]

    def lost_words(self, text: str) -> str:
        """Drop some of the words."""
        share = self.rng.uniform(0.1, 0.5)
        return " ".join(w for w in text.split() if not self.rng.happens(share)) or text

    def added_words(self, text: str) -> str:
        """Add a remark before or after."""
        added = " ".join(self.language.phrase(self.rng.around(1.5, 0.6)))
        return self.rng.choice(
            [f"{text} {added}", f"{text} ({added})", f"{added} {text}"]
        )

    def rewording(self, text: str) -> str:
        """Replace some words by others of the same meaning."""
        words = text.split()
        return " ".join(self.synonym(w) if self.rng.happens(0.3) else w for w in words)

    def make_dialect(self, share: float) -> Change:
        """Return a change that always replaces the same share of all words."""
        own = cache(lambda w: self.language.coin(2.3) if self.rng.happens(share) else w)
        return lambda text: " ".join(map(own, text.split()))

    def reordering(self, text: str) -> str:
        """Move the first words to the end."""
        words = text.split()
        at = self.rng.randrange(len(words) + 1)
        return " ".join(words[at:] + words[:at])

    def respacing(self, text: str) -> str:
        """Join two words, or part one."""
        if " " in text and self.rng.happens(0.6):
            return text.replace(" ", "", self.rng.choice([1, 1, 9]))
        at = self.rng.randrange(len(text))
        return text[:at] + self.rng.choice(" -") + text[at:]
