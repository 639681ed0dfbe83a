"""The kinds of table that only the second stage learns from."""

import math
from collections.abc import Callable
from functools import cache

from pretraining.tables import subjects
from pretraining.tables.facts import Fact, Facts, Thing
from pretraining.tables.subjects import Subject, draw_address, read_columns

_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"]
_ALWAYS = 100  # an instability that no table's calm outweighs
_OF_LEDGERS = {"many": 1, "skewed": 2}


def _contract(word: str) -> str:
    """Shorten a word as Limited is to Ltd."""
    return word[0] + word[len(word) // 2] + word[-1] if len(word) > 4 else word


def _legal_form(make: Facts) -> Fact:
    """Make a word such as Limited, which records write out, shorten or leave out."""
    rng = make.rng
    form = rng.skewed([make.language.coin(3) for _ in range(rng.randint(2, 6))], 1.3)
    shorten = cache(lambda word: rng.choice([_contract(word), word[:3], word[:4]]))
    usual = rng.random()
    long_of: dict[str, str] = {}

    def draw(_: Thing) -> str:
        word = form()
        long_of[shorten(word)] = word
        return (
            "." if rng.happens(0.2) else shorten(word) if rng.happens(usual) else word
        )

    def rewrite(word: str) -> str:
        return long_of.get(word) or shorten(word)

    return Fact(draw, {rewrite: 3, (lambda _: "."): 1}, [rewrite], dirt=6)


def venues(make: Facts) -> Subject:
    """Describe shops by degrees, with the others of their mall and of their chain."""
    rng, (facts, street) = make.rng, draw_address(make)
    width, noise = rng.spread(0.02, 8), rng.spread(3e-5, 1e-3)

    def degrees() -> Fact:
        centre = rng.choice([-1, 1]) * rng.uniform(20, 70)

        def move(by: float) -> Callable[[str], str]:
            return lambda text: (
                f"{float(text) + rng.gauss(0, by * rng.spread(0.3, 3)):.6f}"
            )

        near = move(noise * rng.spread(0.3, 5))
        return Fact(
            lambda _: f"{rng.gauss(centre, width):.6f}",
            {move(noise): 1},
            (),
            near,
            1e-4,
            (),
            1000,
        )

    facts |= {
        "kind": make.category(5, 200, 1.2),
        "name": make.title(rng.uniform(1.2, 3), "kind"),
        "lat": degrees(),
        "lon": degrees(),
        "phone": make.code(10),
    }
    relatives = ["name kind phone ~lat ~lon"] * 2
    relatives += ["name kind phone ~lat ~lon ~house"]
    relatives += ["lat lon street house postcode phone"]
    main = read_columns(rng.choice(["name", "name+kind"]))
    main += read_columns("lat lon") if rng.happens(0.75) else street
    optional = street + read_columns("kind town postcode postcode phone")
    return Subject(
        facts, relatives, main, optional, 0.9, 0.3, {"linked": 3, "few": 1, "none": 0.4}
    )


def ledgers(make: Facts) -> Subject:
    """Describe the payments or visits of persons and firms, each on its own day."""
    rng = make.rng
    payer = make.rng.choice([subjects.people, subjects.firms, firm_names])(make)
    amount = make.measure(0.1)
    if rng.happens(0.5):
        round_amount = rng.skewed([str(50 * rng.count(1, 400)) for _ in range(60)])
        amount = amount._replace(draw=lambda _: round_amount())
    events = {
        "paid": rng.choice(
            [make.date(rng.spread(0.2, 10)), make.whole_number(2005, 5)]
        ),
        "amount": amount,
        "receipt": make.code(8),
        "memo": make.title(4),
        **{f"class{at}": make.category(2, 80) for at in range(4)},
    }
    changing = {
        name: fact._replace(
            instability=rng.choice([_ALWAYS, _ALWAYS, 0.5]), dirt=0, styles=()
        )
        for name, fact in events.items()
    }
    calm = rng.spread(0.05, 1)
    facts = {name: f._replace(dirt=f.dirt * calm) for name, f in payer.facts.items()}
    main = [*payer.main, *[(name,) for name in ("paid", "amount") if rng.happens(0.85)]]
    optional = [
        *payer.optional,
        *[(name,) for name in changing if name != "receipt" or rng.happens(0.3)] * 2,
    ]
    return Subject(
        facts | changing,
        payer.relatives,
        main,
        optional,
        payer.kinship / 2,
        0,
        _OF_LEDGERS,
    )


def firm_names(make: Facts) -> Subject:
    """Describe a list of firms, of which several share a first word."""
    rng, (facts, street) = make.rng, draw_address(make)
    facts |= {
        "founder": make.proper_name(),
        "name": rng.choice(
            [make.category(5, 60), make.title(rng.uniform(1, 2.5))]
        )._replace(instability=1e-3),
        "form": _legal_form(make),
    }
    facts["founder"] = facts["founder"]._replace(instability=1e-3)
    optional = [*street, ("town",)] * rng.happens(0.3)
    return Subject(
        facts, ["name form street house"], [("founder", "name", "form")], optional, 0.6
    )


def person_names(make: Facts) -> Subject:
    """Describe a mailing list, whose members share first names and surnames."""
    person = subjects.people(make)
    facts = {
        name: fact._replace(instability=2e-3) for name, fact in person.facts.items()
    }
    main = read_columns(make.rng.choice(["given+surname", "given surname"]))
    relatives = ["given middle born phone", "surname middle born phone town"]
    plans = {"none": 2, "few": 3, "linked": 2, "many": 1}
    return Subject(
        facts, relatives, main, read_columns("email email town"), 0.7, 0, plans
    )


def periodicals(make: Facts) -> Subject:
    """Describe titles that lists abbreviate word by word, or to an acronym."""
    rng, language = make.rng, make.language
    stop_words = {language.stop_word() for _ in range(200)}
    short = cache(lambda word: word[: rng.choice([1, 3, 3, 4, 4, 5, 6, 9])])

    def abbreviate(text: str) -> str:
        return " ".join(short(w) for w in text.split() if w not in stop_words) or text

    def add_acronym(text: str) -> str:
        acronym = "".join(word[0] for word in abbreviate(text).split())
        return rng.choice([f"{text} ({acronym})", f"{acronym} {text}", acronym])

    def add_stop_word(text: str) -> str:
        words = text.split()
        words.insert(rng.randrange(len(words)), language.stop_word())
        return " ".join(words)

    title = make.title(rng.uniform(2, 6))
    slips = rng.spread(0.02, 1)
    errors = {error: weight * slips for error, weight in title.errors.items()}
    errors |= {abbreviate: rng.spread(3, 60), add_acronym: rng.spread(0.1, 3)}
    errors[add_stop_word] = rng.spread(0.5, 10)
    title = title._replace(errors=errors, styles=[abbreviate], dirt=rng.spread(1, 6))
    facts = {"title": title, "country": make.category(3, 50)}
    optional = [("country",)] * rng.happens(0.2)
    plans = {"many": 2, "few": 1, "linked": 1}
    return Subject(facts, ["~title"], [("title",)], optional, 0.5, 0, plans)


def mentions(make: Facts) -> Subject:
    """Describe institutions as authors name them, amid a department and an address."""
    rng = make.rng

    def sometimes(fact: Fact, share: float) -> Fact:
        """Make a part that each record draws anew, or leaves out."""
        return fact._replace(
            draw=lambda thing: fact.draw(thing) if rng.happens(share) else ".",
            instability=_ALWAYS,
            styles=(),
        )

    def optional(fact: Fact) -> Fact:
        left_out = {(lambda _: "."): sum(fact.errors.values()) * rng.spread(2, 10)}
        return fact._replace(errors={**fact.errors, **left_out}, dirt=rng.spread(3, 12))

    facts = draw_address(make)[0]
    units = make.title(rng.uniform(2, 4))
    common = rng.skewed([units.draw({}) for _ in range(rng.count(10, 300))])
    facts |= {
        "unit": sometimes(units._replace(draw=lambda _: common()), rng.uniform(0, 0.8)),
        "group": sometimes(units, rng.uniform(0, 0.3)),
        "kind": make.category(2, 12, 1.2)._replace(instability=1e-3),
        "founder": make.proper_name()._replace(instability=1e-3),
        "name": make.title(rng.uniform(1, 2))._replace(instability=1e-3),
        "town": optional(facts["town"]),
        "region": optional(facts["region"]),
    }
    core = rng.choice(["kind+founder", "founder+kind", "founder+name+kind"])
    main = read_columns(f"group+unit+{core}+town+region")
    return Subject(facts, ["founder name kind"], main, [], 0.4, 0, _OF_LEDGERS)


def households(make: Facts) -> Subject:
    """Describe children and colleagues, who share all but their names and birthdays."""
    person, rng = subjects.people(make), make.rng
    shared = person.facts["email"]._replace(needs=["surname"] * rng.happens(0.5))
    facts = {**person.facts, "email": shared, "employer": make.category(20, 2000, 2)}
    relatives = ["given middle born age job number"] * 2
    relatives += ["given middle surname born age number"]
    optional = [*person.optional, *read_columns("email phone employer born")]
    main = [*person.main, *read_columns("born email phone") * rng.happens(0.5)]
    return Subject(facts, relatives, main, optional, 0.6)


def series(make: Facts) -> Subject:
    """Describe funds, volumes and packs, of which the next differs only in a number."""
    rng, (facts, street) = make.rng, draw_address(make)
    unit, is_size = make.language.coin(2.5), rng.happens(0.5)
    numbered = rng.choice([1, rng.spread(0.03, 1)])

    def write(number: int) -> str:
        if is_size:
            return f"{number}{rng.choice([unit[0], unit[0], ' ' + unit])}"
        return rng.choice([_ROMAN[number - 1], _ROMAN[number - 1], str(number)])

    def read(text: str) -> int:
        digits = "".join(filter(str.isdigit, text))
        return (
            int(digits) if digits else _ROMAN.index(text) + 1 if text in _ROMAN else 1
        )

    def draw(_: Thing) -> str:
        return write(rng.count(1, 8)) if rng.happens(numbered) else "."

    def respell(text: str) -> str:
        return text if text == "." else write(read(text))

    facts |= {
        "founder": make.proper_name(),
        "name": make.title(rng.uniform(1, 3)),
        "edition": Fact(
            draw,
            {respell: 1},
            (),
            lambda t: write((read(t) + rng.count(1, 3) - 1) % 12 + 1),
            1e-4,
        ),
        "form": _legal_form(make),
        "number": make.code(8),
        "price": make.price()._replace(dirt=rng.spread(0.02, 1)),
    }
    main = read_columns("founder+name+edition" + "+form" * (not is_size))
    optional = (
        read_columns("price price number")
        if is_size
        else [*street, *read_columns("town number number")]
    )
    return Subject(facts, ["~edition number price"], main, optional, 0.7)


def surveys(make: Facts) -> Subject:
    """Describe respondents by coded answers alone, of which some change."""
    rng, facts = make.rng, {}
    needed = math.log(make.n_things) * rng.spread(0.6, 2.5)  # nats, to tell them apart
    while needed > 0:
        size = rng.count(2, 40)
        fact = rng.choice([make.whole_number(1, size), make.category(size, size)])
        instability = rng.choice([0.002, 0.01, 0.15])
        facts[f"answer{len(facts)}"] = fact._replace(
            instability=instability, dirt=0.02, styles=()
        )
        needed -= 0.8 * math.log(size)
    facts["birth"] = make.whole_number(1930, 60)._replace(dirt=0.02, styles=())
    plans = {"linked": 2, "few": 1, "many": 1}
    return Subject(facts, [], [(name,) for name in facts], [], 0, 0, plans)


def registers(make: Facts) -> Subject:
    """Describe a population by names and a birthday alone, with few duplicates.

    Each country has its own names, and its favourite birthdays, such as a new year.
    """
    rng, facts = make.rng, dict(subjects.people(make).facts)
    facts = {"country": facts.pop("country")._replace(instability=1e-3), **facts}

    def by_country(fact: Fact, n_values: int, share: float) -> Fact:
        value = cache(lambda country, rank: fact.draw({}))
        rank = rng.skewed(range(n_values))

        def draw(thing: Thing) -> str:
            return (
                value(thing["country"], rank()) if rng.happens(share) else fact.draw({})
            )

        return fact._replace(draw=draw, needs=["country"])

    facts["given"] = by_country(facts["given"], rng.count(30, 1000), 0.9)
    facts["surname"] = by_country(facts["surname"], rng.count(100, 30_000), 0.9)
    facts["born"] = by_country(facts["born"], rng.count(50, 5000), rng.uniform(0, 0.7))
    main = read_columns(rng.choice(["given surname", "given+surname"]) + " born")
    optional = read_columns("middle country country town sex")
    plans = {"few": 3, "many": 1}
    return Subject(facts, [], main, optional, 0, 0, plans)


def notices(make: Facts) -> Subject:
    """Describe things that recur under one title, each time with its own identifier."""
    rng = make.rng
    thing = make.rng.choice([subjects.publications, subjects.media])(make)
    facts = {
        **thing.facts,
        "number": make.code(rng.randint(8, 16), 0.2)._replace(instability=1e-3),
    }
    recurring = "number ~year ~volume ~season ~track pages month released abstract plot"
    relatives = [f"{kind} number" for kind in thing.relatives] + [recurring] * 5
    main = [*thing.main, ("year",), *[("number",)] * rng.happens(0.7)]
    return Subject(
        facts, relatives, main, thing.optional, 0.6, 0, {"few": 2, "linked": 1}
    )


#: Each subject of the second stage, and the weight with which it is drawn.
ALL_SUBJECTS: dict[Callable[[Facts], Subject], float] = {
    **subjects.SUBJECTS,
    venues: 16,
    ledgers: 16,
    firm_names: 7,
    person_names: 7,
    periodicals: 14,
    households: 10,
    mentions: 10,
    series: 22,
    surveys: 10,
    registers: 5,
    notices: 10,
}
LARGE_SUBJECTS: dict[Callable[[Facts], Subject], float] = {
    registers: 8,
    periodicals: 2,
    surveys: 1,
}
