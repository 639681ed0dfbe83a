"""What tables are about: people, firms, products, and so on."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pretraining.tables.facts import Fact, Facts, Thing

#: The facts that one column shows, in order.
Column = tuple[str, ...]


class Subject(NamedTuple):
    """A kind of thing, and the columns in which it is recorded."""

    facts: Mapping[str, Fact]
    #: Each of these lists the facts in which a kind of near-relative differs. With a
    #: leading "~" the value is a near one, and otherwise it is drawn anew.
    relatives: Sequence[str]
    #: The facts that tell things apart, in columns that every table has.
    main: Sequence[Column]
    #: Further columns, of which a table has some.
    optional: Sequence[Column]
    #: The chance that a thing has one more near-relative, at the most.
    kinship: float = 0.5
    #: How differently sources write of it, at the least, from 0 to 1.
    oddness: float = 0
    #: The weight of each kind of ``plan_records``, if not the usual ones.
    plans: Mapping[str, float] | None = None

    def narrow(self, shown: set[str]) -> "Subject":
        """Keep the facts that are shown, and those that decide them."""
        kept = set(shown)
        for name, fact in reversed(list(self.facts.items())):
            kept.update(fact.needs if name in kept else ())
        return self._replace(facts={n: f for n, f in self.facts.items() if n in kept})


def read_columns(text: str) -> list[Column]:
    """Read ``"given+surname born"`` as two columns, the first with two facts."""
    return [tuple(column.split("+")) for column in text.split()]


def draw_address(make: Facts) -> tuple[dict[str, Fact], list[Column]]:
    """Return the facts of an address, and the columns of its street."""
    rng = make.rng
    facts = {
        "town": make.category(3, 5000),
        "region": make.implied("town", make.category(3, 60)),
        "postcode": make.code(rng.randint(4, 7), rng.choice([0, 0.5]), "town"),
        "street": make.proper_name(20_000),
        "road": make.implied("street", make.category(3, 12)),
        "house": make.whole_number(1, rng.spread(20, 2000)),
        "flat": make.whole_number(1, 12),
    }
    layouts = [
        "house+street+road",
        "house+street+road flat",
        "house street+road",
        "house street",
        "house+street+road+flat+town+postcode",
    ]
    return facts, read_columns(rng.choice(layouts))


def people(make: Facts) -> Subject:
    """Describe persons, with spouses, twins, parents and namesakes."""
    rng, (facts, street) = make.rng, draw_address(make)
    facts |= {
        "given": make.given_name(),
        "middle": make.given_name(),
        "surname": make.proper_name(),
        "sex": make.implied("given", make.category(2, 2)),
        "born": make.date(rng.uniform(20, 150)),
        "age": make.whole_number(18, 50),
        "job": make.category(10, 1000, 1.3),
        "country": make.category(2, 100),
        "phone": make.code(rng.randint(8, 11), 0, "town"),
        "number": make.code(rng.randint(6, 10), rng.choice([0, 0.2])),
    }
    host, e = make.category(3, 300), make.errors

    def address(thing: Thing) -> str:
        name = thing["given"][: rng.choice([1, 20])] + rng.choice(["", ".", "_"])
        digits = str(rng.randrange(99)) * rng.happens(0.4)
        return f"{name}{thing['surname']}{digits}@{host.draw({})}.com".replace(" ", "")

    moves = rng.spread(0.01, 0.4)
    facts["email"] = Fact(address, {e.typo: 1}, (), None, moves, ["given", "surname"])
    facts["initial"] = make.implied("middle", make.category(20, 26))._replace(
        draw=lambda thing: thing["middle"][0], errors={e.typo: 1}, styles=()
    )
    names = [
        *["given surname"] * 4,
        *["given+surname"] * 2,
        "given middle surname",
        "given initial surname",
        "given+middle+surname",
        "given+middle+surname given surname",
        "given+surname given surname",
    ]
    own = "given middle job number age"
    relatives = [
        *[f"{own} born"] * 6,
        f"{own} born surname phone",
        own,
        own + " born phone",
    ]
    relatives.append("born age job number middle town street house phone email")
    main = read_columns(rng.choice(names)) + read_columns("born") * rng.happens(0.55)
    optional = "town region postcode sex job country phone number email"
    optional += " age" * rng.happens(0.2)
    has_street = rng.happens(0.55)
    kinship = 0.75 if has_street else 0.25
    return Subject(
        facts, relatives, main + street * has_street, read_columns(optional), kinship
    )


def firms(make: Facts) -> Subject:
    """Describe firms and shops, with branches and neighbours."""
    facts, street = draw_address(make)
    facts |= {
        "trade": make.category(5, 300, 1.3),
        "founder": make.proper_name(),
        "name": make.title(make.rng.uniform(1, 2.5), "trade"),
        "form": make.category(3, 10)._replace(instability=0.2, dirt=3),
        "phone": make.code(10, 0, "town"),
        "number": make.code(9),
        "staff": make.measure(0.2),
        "about": make.description(15, ["trade", "name"]),
    }
    relatives = [
        "street house phone number staff",
        "town street house number staff",
        "trade founder name phone number staff",
        "trade founder name ~phone ~house number staff",
    ]
    name = make.rng.choice(["founder+name+form", "founder+name", "name+form", "name"])
    main = read_columns(name) + street * make.rng.happens(0.8)
    optional = "town region postcode phone phone number trade staff about"
    return Subject(facts, relatives, main, read_columns(optional), 0.3)


def addresses(make: Facts) -> Subject:
    """Describe dwellings, with the next house and the next flat."""
    facts, street = draw_address(make)
    relatives = ["~house", "house", *["~flat"] * any("flat" in c for c in street)]
    return Subject(facts, relatives, street, read_columns("town region postcode"), 0.8)


def products(make: Facts) -> Subject:
    """Describe offers, with the next model, another size and another colour."""
    rng = make.rng
    facts = {
        "brand": make.proper_name(3000)._replace(dirt=0.2),
        "kind": make.category(5, 500, 1.6),
        "name": make.listing(rng.uniform(1.5, 7), "kind", rng.uniform(0.5, 1)),
        "model": make.code(rng.randint(4, 9), rng.uniform(0.2, 0.7), "brand"),
        "size": make.whole_number(1, rng.spread(5, 500)),
        "colour": make.category(5, 30),
        "pitch": make.listing(rng.uniform(1, 7), "kind", rng.random())._replace(
            instability=rng.choice([0.02, rng.uniform(0.4, 1)])
        ),
        "stock": make.code(rng.randint(5, 9))._replace(instability=0.9),
        "price": make.price(),
        "barcode": make.code(12, 0, "brand"),
    }
    facts["about"] = make.description(rng.spread(8, 80), ["brand", "name", "model"])
    shown = {"kind": 0.6, "size": 0.4, "colour": 0.4, "model": 0.55}
    shown |= {"pitch": 0.5, "stock": 0.15}
    extras = [name for name, chance in shown.items() if rng.happens(chance)]
    own = "~model ~price ~barcode"
    relatives = [f"~name {own}", f"name {own}", f"name kind {own}", f"brand {own}"]
    relatives += [f"{name} {own}" for name in ("size", "colour") if name in extras]
    relatives += ["name ~model ~barcode"] * 2  # another title of a series, at its price
    relatives += [own] * ("model" in extras)
    optional = "brand price price about about kind" + " model barcode" * rng.happens(
        0.3
    )
    return Subject(
        facts, relatives, [("brand", "name", *extras)], read_columns(optional), 0.8, 0.5
    )


def publications(make: Facts) -> Subject:
    """Describe citations, with later papers by the same authors."""
    rng = make.rng
    facts = {
        "venue": make.category(4, 500, rng.uniform(2, 7)),
        "title": make.title(rng.uniform(5, 10), "venue"),
        "authors": make.people(rng.uniform(1.5, 4)),
        "year": make.whole_number(1980, rng.spread(8, 40)),
        "volume": make.whole_number(1, 40),
        "pages": make.code(6)._replace(dirt=2),
        "publisher": make.implied("venue", make.category(3, 30, 2)),
        "town": make.implied("venue", make.category(5, 100, 1.5)),
        "editors": make.implied("venue", make.people(2)),
        "month": make.category(12, 12),
    }
    facts["abstract"] = make.description(60, ["venue", "title"])
    later = "~year volume pages month"
    relatives = [f"title venue {later}", f"title ~authors {later}", f"~title {later}"]
    relatives += ["title authors pages", f"~title ~authors venue {later}"]
    relatives += [later, f"venue {later}"]  # a regular column; a longer version
    whole = "authors+title+venue+pages+year"
    main = read_columns(whole if rng.happens(0.1) else "title authors")
    optional = "venue venue year year volume pages publisher town editors month"
    optional += " abstract" * rng.happens(0.2)
    return Subject(facts, relatives, main, read_columns(optional))


def media(make: Facts) -> Subject:
    """Describe songs, films and episodes, with sequels and their album's others."""
    rng = make.rng
    facts = {
        "artist": make.people(1),
        "genre": make.implied("artist", make.category(3, 40, 1.4)),
        "language": make.implied("artist", make.category(2, 30)),
        "series": make.title(rng.uniform(1.5, 4)),
        "title": make.title(rng.uniform(1.5, 4.5)),
        "season": make.whole_number(1, 6),
        "track": make.whole_number(1, 16),
        "year": make.implied("series", make.whole_number(1950, 60)),
        "released": make.date(40),
        "length": make.measure(rng.spread(0.002, 0.1)),
        "cast": make.people(3),
    }
    facts["plot"] = make.description(30, ["series", "title"])
    same_series = "title ~track ~length ~released"
    relatives = [*[same_series] * 4, f"{same_series} season", "~" + same_series]
    relatives += [
        "series title track length released",
        "artist series length released cast",
    ]
    optional = "artist artist series year track season length genre language released"
    optional += " cast plot" * rng.happens(0.4)
    return Subject(facts, relatives, read_columns("title"), read_columns(optional), 0.8)


def places(make: Facts) -> Subject:
    """Describe points of interest, with their neighbours and namesakes."""
    rng, (facts, street) = make.rng, draw_address(make)
    facts |= {
        "kind": make.category(5, 200, 1.2),
        "name": make.title(rng.uniform(1.2, 3), "kind"),
        "place": make.point(2, rng.spread(1e-5, 2e-3), rng.spread(0.2, 10)),
        "height": make.measure(0.05),
    }
    relatives = ["name kind ~place ~house", "place town street house height"]
    main = read_columns(rng.choice(["name place", "name+kind place", "name latitude"]))
    facts["latitude"] = make.point(1, rng.spread(1e-5, 2e-3), 10)
    optional = street + read_columns("kind town region height")
    return Subject(facts, [r + " ~latitude" for r in relatives], main, optional)


def measurements(make: Facts) -> Subject:
    """Describe things by numbers alone, or by an embedding."""
    rng = make.rng
    if rng.happens(0.4):
        vector = make.point(rng.count(6, 24), rng.spread(0.03, 0.4))
        return Subject({"vector": vector}, ["~vector"], [("vector",)], [], 0.2)
    n_axes = rng.count(2, 10)
    noise = rng.spread(0.01, 0.3) * make.n_things ** (-1 / n_axes)
    facts = {f"axis{at}": make.point(1, noise) for at in range(n_axes)}
    return Subject(facts, [" ".join(facts)], read_columns(" ".join(facts)), [])


def anything(make: Facts) -> Subject:
    """Describe things by facts that are drawn at random."""
    rng = make.rng
    telling: list[Callable[[], Fact]] = [
        make.given_name,
        make.proper_name,
        lambda: make.title(rng.spread(1.5, 12)),
        lambda: make.code(rng.randint(5, 14), rng.choice([0, 0.4])),
        lambda: make.date(rng.spread(2, 100)),
        lambda: make.people(rng.spread(1, 5)),
    ]
    others: list[Callable[[], Fact]] = [
        *telling,
        *[lambda: make.category(2, 1000, rng.spread(1, 3))] * 4,
        lambda: make.whole_number(0, rng.spread(3, 3000)),
        lambda: make.measure(rng.spread(0.001, 0.3)),
        lambda: make.description(rng.spread(5, 50), ["main0"]),
    ]
    facts = {f"main{at}": rng.choice(telling)() for at in range(rng.randint(1, 3))}
    main = list(facts)
    facts |= {f"other{at}": rng.choice(others)() for at in range(rng.count(2, 30))}
    if rng.happens(0.15):
        facts["vector"] = make.point(12, rng.spread(0.05, 0.6))
    relatives = [
        " ".join(n for n in facts if n == own or rng.happens(0.6))
        for own in rng.choices(main, k=2)
    ]
    optional = [(name,) for name in facts if name not in main]
    return Subject(facts, relatives, [(name,) for name in main], optional)


#: Each subject, and the weight with which it is drawn.
SUBJECTS: dict[Callable[[Facts], Subject], float] = {
    people: 32,
    firms: 9,
    addresses: 3,
    products: 22,
    publications: 11,
    media: 11,
    places: 3,
    measurements: 3,
    anything: 10,
}
