"""The facts that a thing may have, such as a name, a date or a price."""

import datetime
import math
import string
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from pretraining.tables.errors import Change, Errors
from pretraining.tables.language import Language

#: The true value of each fact of one thing.
Thing = dict[str, str]


class Fact(NamedTuple):
    """How a value is drawn, and how records come to differ in it."""

    #: Draws a value, given the thing's earlier facts.
    draw: Callable[[Thing], str]
    #: What may go wrong in one record, with weights.
    errors: Mapping[Change, float]
    #: What a source may do to every value, such as abbreviating it.
    styles: Sequence[Change] = ()
    #: Gives the value of a near-relative, such as the next number.
    step: Change | None = None
    #: The chance that a record has a wholly other value, such as a former address.
    instability: float = 0.01
    #: The facts that ``draw`` reads. If one of them changes, this one follows.
    needs: Sequence[str] = ()
    #: How often it has an error, beside the table's other facts.
    dirt: float = 1


class Facts:
    """Each public method makes one fact, with statistics of its own."""

    def __init__(self, language: Language, n_things: int) -> None:
        self.language, self.rng, self.n_things = language, language.rng, n_things
        self.errors = Errors(language)

    def given_name(self) -> Fact:
        """Make a first name: few values, with nicknames and initials."""
        rng, e = self.rng, self.errors
        name = self._names(rng.count(100, 8000), rng.uniform(0.8, 1.3), 2.2)
        errors = {e.typo: 3, e.typos: 0.7, e.respelling: 2, e.nickname: 2}
        errors |= {e.initials: 0.5, (lambda text: f"{text} {name()}"): 0.4}
        styles = [e.initials] * rng.happens(0.3)
        return Fact(lambda _: name(), errors, styles, e.respelling, 0.02)

    def proper_name(self, most: int = 200_000) -> Fact:
        """Make a surname, or the name of a street or a brand."""
        rng, e = self.rng, self.errors
        size = rng.count(max(most // 300, 5), most)
        name = self._names(size, rng.uniform(0.5, 1.1), rng.uniform(2.2, 3.2))
        errors = {e.typo: 4, e.typos: 0.8, e.respelling: 2, e.respacing: 0.3}
        errors |= {e.truncation: 0.3, (lambda text: f"{text}-{name()}"): 0.3}
        return Fact(lambda _: name(), errors, (), e.respelling, 0.02)

    def category(self, fewest: int, most: int, n_words: float = 1) -> Fact:
        """Make one of some labels, such as a town, a job or a journal."""
        rng, e = self.rng, self.errors
        label = cache(
            lambda _: " ".join(self.language.phrase(rng.around(n_words, 0.3)))
        )
        rank = rng.skewed(range(rng.count(fewest, most)), rng.uniform(0.3, 1.6))
        errors = {e.typo: 1, e.abbreviation: 1, e.synonym: 0.5, e.added_words: 0.4}
        errors[e.lost_words] = n_words - 1
        styles = [cache(e.abbreviation), e.synonym, cache(e.added_words)]
        instability, dirt = rng.spread(0.005, 0.25), min(0.3 * n_words**2, 3)
        return Fact(
            lambda _: label(rank()), errors, styles, None, instability, (), dirt
        )

    def implied(self, by: str, fact: Fact) -> Fact:
        """Make a fact that another decides, as a town does its region."""
        value = cache(lambda _: fact.draw({}))
        return fact._replace(draw=lambda thing: value(thing[by]), needs=[by])

    def code(self, length: int, letters: float = 0, within: str = "") -> Fact:
        """Make a phone, postcode or model number. ``within`` decides how it starts."""
        rng, e = self.rng, self.errors
        kinds = [
            string.ascii_lowercase if rng.happens(letters) else string.digits
            for _ in range(length - 1)
        ] + [string.digits]
        shared, mark = rng.randint(0, length // 2), rng.choice(["", "", " ", "-"])
        start = cache(lambda _: "".join(map(rng.choice, kinds[:shared])))
        area = rng.skewed(range(rng.count(1, 300)))

        def draw(thing: Thing) -> str:
            first = start(thing[within] if within else area())
            rest = "".join(map(rng.choice, kinds[shared:]))
            return f"{first}{mark}{rest}" if first else rest

        def step(text: str) -> str:
            if letters and rng.happens(0.4):
                return text[: length + 1] + rng.choice(string.ascii_lowercase)
            return text[:-3] + e.wrong_digit(text[-3:])

        errors = {e.wrong_digit: 4, e.typo: 1, e.truncation: 0.2, step: 0.3}
        errors[e.respacing] = 4 * letters
        styles = [lambda text: text.replace(mark, ""), e.respacing, e.respacing]
        styles += [lambda text: text + rng.choice(kinds[0]) * rng.happens(0.3)]
        needs = [within] * bool(within)
        return Fact(draw, errors, styles * (letters > 0), step, 0.02, needs, 0.6)

    def date(self, n_years: float) -> Fact:
        """Make a day in some span of years."""
        rng, last = self.rng, datetime.date(self.rng.randint(1900, 2020), 1, 1)

        def draw(_: Thing) -> str:
            return str(last - datetime.timedelta(rng.triangular(0, 365 * n_years)))

        def shift(text: str) -> str:
            day = int(text[-2:]) + rng.choice([1, 7]) if text[-2:].isdigit() else 1
            return f"{text[:-2]}{day % 28 + 1:02}"

        def other_year(text: str) -> str:
            return text[:2] + self.errors.wrong_digit(text[2:4]) + text[4:]

        def first_day(text: str) -> str:
            return f"{text[:4]}-01-01"

        def swap(text: str) -> str:
            return f"{text[:4]}-{text[8:]}-{text[5:7]}"

        errors = {self.errors.wrong_digit: 2, other_year: 2, first_day: 1, swap: 0.5}
        styles = [first_day] * rng.happens(0.2)
        return Fact(draw, errors | {shift: 0.5}, styles, shift, 0.02, dirt=0.6)

    def whole_number(self, low: int, span: float) -> Fact:
        """Make a year, a house number or a track's place."""
        rng = self.rng

        def step(text: str) -> str:
            return str(abs(int(text) + rng.choice([-2, -1, 1, 1, 2])))

        def draw(_: Thing) -> str:
            return str(low + int(rng.expovariate(2 / span)))

        styles = [lambda text: text[-2:], lambda text: f"no. {text}"]
        errors = {step: 2, self.errors.wrong_digit: 1}
        return Fact(draw, errors, styles, step, 0.02, dirt=0.3)

    def measure(self, noise: float) -> Fact:
        """Make a price or a length, on which records differ by some ratio."""
        rng = self.rng
        usual, sigma = rng.spread(3, 3000), rng.uniform(0.2, 1.5)
        places = rng.choice([0, 1, 2, 2]) + (noise < 0.01)

        def scale(by: Callable[[], float]) -> Change:
            return lambda text: f"{float(text) * by():.{places}f}"

        jitter = scale(lambda: rng.lognormvariate(0, noise))
        draw, step = (scale(lambda s=s: rng.lognormvariate(0, s)) for s in (sigma, 0.3))
        styles = [scale(lambda: 60), jitter, jitter]
        dirt = rng.spread(0.5, 30)
        return Fact(lambda _: draw(str(usual)), {jitter: 1}, styles, step, dirt=dirt)

    def price(self) -> Fact:
        """Make a price. Shops differ in it, and may keep to a few round ones."""
        fact = self.measure(self.rng.spread(0.03, 0.4))
        step = self.rng.spread(0.02, 0.5)

        def to_round(text: str) -> str:
            return f"{math.exp(round(math.log1p(float(text)) / step) * step):.0f}.99"

        styles = [lambda text, s=s: to_round(s(text)) for s in fact.styles[1:]]
        return fact._replace(styles=[*fact.styles[1:], *styles * 2], dirt=fact.dirt / 5)

    def title(self, n_words: float, topic: str = "") -> Fact:
        """Make a title. Things with one ``topic`` share some of their words."""
        rng, e, language = self.rng, self.errors, self.language
        jargon = cache(lambda _: [language.word() for _ in range(rng.count(5, 60))])
        share = rng.uniform(0.1, 0.7) * bool(topic)
        stock = rng.skewed([language.phrase(rng.randint(1, 3)) for _ in range(30)])
        stock_share = rng.spread(0.001, 0.08)  # such as "Editorial" or "Intro"

        def draw(thing: Thing) -> str:
            if rng.happens(stock_share):
                return language.space.join(stock())
            return language.space.join(
                rng.choice(jargon(thing[topic])) if rng.happens(share) else word
                for word in language.phrase(rng.around(n_words))
            )

        def sequel(text: str) -> str:
            words = text.split()
            if len(words) < 3 or rng.happens(0.4):
                return f"{text} {rng.choice([rng.randint(2, 9), language.word()])}"
            for _ in range(rng.count(1, len(words) // 2)):
                words[rng.randrange(len(words))] = language.word()
            return " ".join(words)

        errors = {e.typo: 3, e.typos: 0.5, e.lost_words: 1.5, e.added_words: 1.5}
        errors |= {e.truncation: 0.5, e.respacing: 1, e.reordering: 0.4}
        errors |= {e.abbreviation: 0.4, e.rewording: 0.4}
        styles = [e.added_words, e.lost_words] * rng.happens(0.4)
        return Fact(draw, errors, styles, sequel, 0.003, [topic] * bool(topic))

    def listing(self, n_words: float, topic: str, kept: float) -> Fact:
        """Make a name of which each source keeps some words, and adds its own."""
        rng, language, fact = self.rng, self.language, self.title(n_words, topic)

        def make_style() -> Change:
            own, added = language.vocabulary(rng.count(5, 300), 2.3), rng.spread(0.3, 4)
            keeps = cache(lambda _: rng.happens(kept))
            usual = [own() for _ in range(rng.count(1, 10))] * rng.happens(0.4)

            def restate(text: str) -> str:
                words = [word for word in text.split() if keeps(word)]
                words += [own() for _ in range(rng.around(added, 0.7) - 1)]
                return " ".join(words + usual * rng.happens(0.3)) or text

            return restate

        styles = [make_style() for _ in range(6)]
        return fact._replace(styles=styles, dirt=rng.spread(0.5, 8))

    def description(self, n_words: float, about: Sequence[str]) -> Fact:
        """Make running text, which mentions some facts, and which writers reword."""
        rng, e, language = self.rng, self.errors, self.language
        boilerplate = n_words * rng.spread(0.3, 2)
        slogan = cache(lambda _: language.phrase(rng.around(boilerplate), 0.3))
        body = cache(lambda _: language.phrase(rng.around(n_words, 0.6), 0.3))
        reused = rng.random()  # by the relatives that share the first facts
        has_slogan, mentioned = rng.random(), rng.uniform(0.2, 1)

        def draw(thing: Thing) -> str:
            words = [thing[name] for name in about if rng.happens(mentioned)]
            shared = tuple(thing[name] for name in about[:2])
            words += body(shared if rng.happens(reused) else rng.random())
            return " ".join(words + slogan(thing[about[0]]) * rng.happens(has_slogan))

        def rewrite(text: str) -> str:
            kept = e.truncation(e.lost_words(text))[: rng.count(20, 400)]
            return " ".join([kept, *language.phrase(rng.around(n_words / 3, 0.8), 0.3)])

        errors = {rewrite: 3, e.truncation: 1, e.rewording: 1}
        styles = [rewrite, lambda text: text[:60]]
        styles += [e.make_dialect(rng.uniform(0.2, 0.9)) for _ in range(3)]
        instability, dirt = rng.spread(0.01, 0.9), rng.spread(0.5, 6)
        return Fact(draw, errors, styles, e.rewording, instability, about, dirt)

    def people(self, usual: float) -> Fact:
        """Make a list of authors or actors, who keep to a few partners."""
        rng, e = self.rng, self.errors
        first, last = self.given_name(), self.proper_name()
        person = cache(lambda _: f"{first.draw({})} {last.draw({})}")
        lead = rng.skewed(range(2 + int(self.n_things * rng.spread(0.05, 2))), 0.7)

        def draw(_: Thing) -> str:
            at, count = lead(), rng.around(usual, 0.5) if usual > 1 else 1
            return ", ".join(
                person(at + k) for k in rng.sample(range(count + 3), count)
            )

        def to_initials(text: str) -> str:
            names = [name.split() for name in text.split(", ") if name.strip()]
            return ", ".join(f"{name[0][0]}. {name[-1]}" for name in names)

        def shuffle(text: str) -> str:
            return ", ".join(rng.sample(names := text.split(", "), len(names)))

        errors = {e.typo: 2, to_initials: 2, shuffle: 1, e.lost_words: 1}
        errors[e.reordering] = 1
        return Fact(draw, errors, [to_initials, shuffle], e.lost_words, dirt=2)

    def point(self, n_axes: int, noise: float, scale: float = 1) -> Fact:
        """Make coordinates or an embedding, as numbers with a space between them."""
        rng = self.rng

        def move(by: float) -> Change:
            return lambda text: " ".join(
                f"{float(x) + rng.gauss(0, by * scale):.5f}" for x in text.split()
            )

        centre = rng.skewed([move(1)("0 " * n_axes) for _ in range(rng.count(3, 300))])
        scatter = move(rng.spread(2 * noise, 1 + 2 * noise))
        errors, dirt = {move(noise): 1.0}, rng.spread(3, 100)
        return Fact(lambda _: scatter(centre()), errors, (), move(3 * noise), dirt=dirt)

    def _names(self, size: int, power: float, length: float) -> Callable[[], str]:
        length = length if self.language.is_alphabetic else length - 0.7
        return self.language.vocabulary(size, length, power, self.rng.uniform(0.1, 0.7))
