"""Say what each column tells of a thing: its name, its place, an amount, and so on.

A header is a hint, and counts only if the values suit it. Without one, the values
decide. A stored model keeps the roles that its columns were given.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import entr

from sksupclust._arrays import Floats
from sksupclust._columns.base import Settings, Values
from sksupclust._columns.spell import fold

NAME = "name"
PLACE = "place"
COORDINATE = "coordinate"
IDENTIFIER = "identifier"
CONTACT = "contact"
BIRTH = "birth"
TIME = "time"
AMOUNT = "amount"
DESCRIPTION = "description"
OTHER = "other"
SOURCE = "source"

#: The first role that has a word of the header wins, so "birth place" is a place.
_WORDS = {
    COORDINATE: "lat latitude lon lng longitude",
    CONTACT: "email mail phone telephone tel mobile fax url website site "
    "telefon telefono",
    PLACE: "address addr street road house flat city town suburb village place county "
    "state province region country zip zipcode postcode postal postalcode location "
    "adresse strasse ort stadt plz rue ville direccion calle ciudad",
    BIRTH: "birth born dob birthday birthdate geburtsdatum naissance nacimiento",
    IDENTIFIER: "id identifier number no code key ssn vat ein doi isbn sku ean upc "
    "gtin barcode mpn model part serial registration passport nummer",
    TIME: "time timestamp year month day created updated released jahr",
    AMOUNT: "amount price cost total sum value balance gift fee salary quantity qty "
    "betrag preis prix montant precio",
    DESCRIPTION: "description abstract summary note notes comment comments about plot",
    NAME: "name title surname forename firstname lastname fullname fname lname first "
    "last given middle company firm organisation organization vendor supplier payee "
    "customer product vorname nachname titel firma nom prenom nombre apellido nome "
    "naam",
}
_ROLE_WORDS = {role: frozenset(words.split()) for role, words in _WORDS.items()}
_WORD = re.compile(r"[^\W\d_]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CONTACT = re.compile(r"\S+@\S+\.\w+|(https?://|www\.)\S+")
_ADDRESS = re.compile(r"\d{1,5}\w?,? [^\W\d]+\.? \w.*|\D{4,} \d{1,4}\w?")

_VALUES_TO_READ = 1000
_LONGEST_NAME = 150  # characters, in the median
_MOST_HOLDERS = 12  # of an identifier, on average: the rows of one thing
_NAME_SHARE = 0.6  # of the most varied text's entropy, for another to be a name too
_YEARS_OF_BIRTHS = 35  # that a population's birthdays span, and few ledgers do


def split_header(header: Any) -> list[str]:
    """Cut a header such as "birthYear" or "Street_No" into plain words."""
    return _WORD.findall(fold(_CAMEL.sub(" ", str(header))))


def read_header(header: Any) -> list[str]:
    """Return the roles at which a header hints, the likeliest first."""
    words = set(split_header(header))
    return [role for role, known in _ROLE_WORDS.items() if words & known]


def measure_entropy(values: Values) -> float:
    """Return what a filled cell of a column tells, in nats."""
    counts = np.bincount(values.codes + 1)[1:]
    return float(entr(counts / max(counts.sum(), 1)).sum())


def infer_roles(
    columns: Mapping[Any, Values],
    types: Mapping[Any, str],
    settings: Mapping[Any, Settings],
) -> dict[Any, Settings]:
    """Return each column's role, whether its header said so, and its entropy."""
    described = {}
    for name, values in columns.items():
        hinted = read_header(name)
        by_values = _judge_values(values, types[name], settings[name])
        role = next(
            (r for r in hinted if _suits(r, by_values, values, types[name])), None
        )
        described[name] = {
            "role": role or by_values,
            "hinted": role is not None,
            "entropy": measure_entropy(values),
        }
    guessed = [
        column
        for name, column in described.items()
        if (column["role"], column["hinted"], types[name])
        == (COORDINATE, False, "number")
    ]
    for column in guessed if len(guessed) > 2 else ():  # so they are measurements
        column["role"] = OTHER
    if not any(column["role"] == NAME for column in described.values()):
        for name in _choose_names(described, types):
            described[name] |= {"role": NAME, "hinted": False}
    return described


def _choose_names(
    described: Mapping[Any, Settings], types: Mapping[Any, str]
) -> list[Any]:
    """Take the most varied plain texts for names; with none, a description will do."""
    for role in (OTHER, DESCRIPTION):
        entropies = {
            name: column["entropy"]
            for name, column in described.items()
            if column["role"] == role and types[name] in ("text", "meaning")
        }
        least = _NAME_SHARE * max(entropies.values(), default=0)
        if entropies:
            return [name for name, entropy in entropies.items() if entropy >= least]
    return []


def _suits(role: str, by_values: str, values: Values, type_: str) -> bool:
    is_text = type_ in ("text", "category", "meaning")
    if type_ in ("source", "vector", "place"):
        return False
    if role == COORDINATE:
        return type_ == "number" and bool((abs(_list_numbers(values)) <= 360).all())
    if role in (NAME, DESCRIPTION):
        return is_text and by_values != CONTACT
    if role == IDENTIFIER:
        return type_ != "date" and _identifies(values)
    if role in (AMOUNT, TIME, BIRTH):
        return not is_text or _share(values, re.compile(r".*\d.*")) > 0.9
    return type_ != "date" and by_values != COORDINATE


def _judge_values(values: Values, type_: str, settings: Settings) -> str:
    match type_:
        case "source":
            return SOURCE
        case "place":
            return COORDINATE
        case "date":
            seconds = _list_numbers(values)
            span = np.ptp(np.quantile(seconds, [0.05, 0.95])) if len(seconds) else 0
            return BIRTH if span > _YEARS_OF_BIRTHS * 365 * 86_400 else TIME
        case "code":
            return IDENTIFIER if _identifies(values) else OTHER
        case "number":
            return _judge_numbers(values, settings)
        case "text" | "meaning" if values.texts:
            if _share(values, _CONTACT) > 0.7:
                return CONTACT
            if np.median([len(text) for text in _sample(values)]) > _LONGEST_NAME:
                return DESCRIPTION
            return PLACE if _share(values, _ADDRESS) > 0.5 else OTHER
    return OTHER


def _judge_numbers(values: Values, settings: Settings) -> str:
    if not len(numbers := _list_numbers(values)):
        return OTHER
    if (numbers % 1 == 0).all():
        low, high = np.quantile(numbers, [0.02, 0.98])
        if low >= 1500 and high <= 2100:
            return BIRTH if high - low > 2 * _YEARS_OF_BIRTHS else TIME
        if np.mean(numbers % 50 == 0) > 0.5:
            return AMOUNT
        return IDENTIFIER if settings["digits"] and _identifies(values) else OTHER
    is_fine = np.mean(abs(numbers * 1000 - np.round(numbers * 1000)) > 1e-6) > 0.7
    if not is_fine:
        return AMOUNT
    # Degrees keep to one side of the globe. Scores and measurements often lie near 0.
    is_aside = abs(np.median(numbers)) > max(numbers.std(), 1)
    return COORDINATE if is_aside and abs(numbers).max() <= 180 else OTHER


def _identifies(values: Values) -> bool:
    """Say whether values are long and varied enough to belong to one thing each."""
    n_values = values.codes.max() + 1
    if n_values * _MOST_HOLDERS < (values.codes >= 0).sum() or not n_values:
        return False
    if values.numbers is None:
        return bool(np.median([len(text) for text in _sample(values)]) >= 6)
    return bool(np.median(np.r_[abs(_list_numbers(values)), 0]) >= 100_000)


def _list_numbers(values: Values) -> Floats:
    numbers = values.of_rows()
    return numbers[~np.isnan(numbers)]


def _sample(values: Values) -> Any:
    return values.texts[:: 1 + len(values.texts) // _VALUES_TO_READ]


def _share(values: Values, pattern: re.Pattern[str]) -> float:
    texts = _sample(values)
    return sum(bool(pattern.fullmatch(text[:200])) for text in texts) / max(
        len(texts), 1
    )
