"""Facts whose values, and whose near-relatives, are those of a real table."""

from functools import cache
from itertools import pairwise
from pathlib import Path

from pretraining.real_tables import list_tables, read_table
from pretraining.tables.facts import Fact, Facts, Thing
from pretraining.tables.language import Language

#: The columns of titles, and of given names and surnames, that each family lends.
TITLES = {
    "autofj": "title",
    "cohen_business": "name",
    "cohen_games": "name",
    "imdb_tmdb_tvdb": "title",
    "dblp_acm": "title",
}
PERSONS = {"febrl3": ("given_name", "surname"), "people": ("first_name", "surname")}


@cache
def _list_values(path: Path, column: str) -> list[str]:
    """Return one value of each entity, sorted so that near-relatives are neighbours."""
    table, labels = read_table(path, "train")
    return sorted(table[column].groupby(labels).first().dropna().str.lower())


class RealFacts(Facts):
    """Takes the titles or the personal names of one family."""

    def __init__(
        self, language: Language, n_things: int, folder: Path, family: str
    ) -> None:
        super().__init__(language, n_things)
        self.family, self.path = family, self.rng.choice(list_tables(folder, family))

    def given_name(self) -> Fact:
        """Make a first name, as common as it is in the real table."""
        return self._draw_from(super().given_name(), 0)

    def proper_name(self, most: int = 200_000) -> Fact:
        """Do the same for a surname."""
        return self._draw_from(super().proper_name(most), 1)

    def title(self, n_words: float, topic: str = "") -> Fact:
        """Make a title that no other thing has. Its near-relative is the next one."""
        fact = super().title(n_words, topic)
        if self.family not in TITLES:
            return fact
        titles = list(dict.fromkeys(_list_values(self.path, TITLES[self.family])))
        following = dict(pairwise(titles))
        waiting, used = self.rng.sample(titles, len(titles)), set()

        def draw(thing: Thing) -> str:
            while waiting and waiting[-1] in used:
                waiting.pop()
            used.add(title := waiting.pop() if waiting else fact.draw(thing))
            return title

        def step(title: str) -> str:
            while title in used and title in following:
                title = following[title]
            used.add(title := fact.step(title) if title in used else title)
            return title

        return fact._replace(draw=draw, step=step)

    def _draw_from(self, fact: Fact, which: int) -> Fact:
        if self.family not in PERSONS:
            return fact
        names = _list_values(self.path, PERSONS[self.family][which])
        return fact._replace(draw=lambda _: self.rng.choice(names))
