"""Split a date as people write it into its parts, whatever the process's locale."""

import datetime
import re
from typing import NamedTuple

# English, German, Dutch, French, Spanish, Portuguese, Italian, Swedish and its
# neighbours, Polish and Russian; folded, and in the form that a date takes.
_MONTH_NAMES = [
    "january januar janner januari janvier enero janeiro gennaio stycznia января",
    "february februar februari fevrier febrero fevereiro febbraio lutego февраля",
    "march marz mrz maerz maart mrt mars marts marzo marco marca марта",
    "april avril abril aprile kwietnia апреля",
    "may mai mei mayo maio maggio maj maja мая",
    "june juni juin junio junho giugno czerwca июня",
    "july juli juillet julio julho luglio lipca июля",
    "august augustus augusti aout agosto sierpnia августа",
    "september septembre septiembre setembro settembre wrzesnia сентября",
    "october oktober octobre octubre outubro ottobre pazdziernika октября",
    "november novembre noviembre novembro listopada ноября",
    "december dezember decembre diciembre dezembro dicembre desember grudnia декабря",
]
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # French for either of two
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_ORDINAL_OR_PARTICLE = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(of|de|\u0433)\b")
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?"
    r"(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_SEPARATOR = r" ?([-/.年月년월]) ?"
_YEAR_FIRST = re.compile(rf"(\d{{4}}){_SEPARATOR}(\d\d?){_SEPARATOR}(\d\d?)[.日일]?")
_YEAR_LAST = re.compile(rf"(\d\d?){_SEPARATOR}(\d\d?){_SEPARATOR}(\d{{4}}|\d\d)")
_COMPACT = re.compile(r"(1[5-9]\d\d|2[01]\d\d|9999)(\d\d)(\d\d)(?:\.0*)?")
_LONGEST_DATE = 60  # characters


class WrittenDate(NamedTuple):
    """The parts of a date, which need not make a day that exists."""

    year: int  # below 100 if it was written with two digits
    month: int
    day: int
    seconds: float = 0  # since midnight in UTC
    #: The separator, if the month and the day may stand in the other order.
    style: str = ""

    def swapped(self) -> "WrittenDate":
        """Return the date with its month and its day exchanged."""
        return self._replace(month=self.day, day=self.month)

    def as_time(self) -> datetime.datetime | None:
        """Return the moment, or ``None`` if there is no such day."""
        try:
            day = datetime.datetime(*self[:3], tzinfo=datetime.UTC)
            return day + datetime.timedelta(seconds=self.seconds)
        except (ValueError, OverflowError):
            return None


def split_date(text: str) -> WrittenDate | None:
    """Split folded text. Of two numbers before a year, the first is the month."""
    if len(text) > _LONGEST_DATE:
        return None
    seconds = 0.0
    if time := _TIME.search(text):
        text, seconds = text[: time.start()], _count_seconds(*time.groups())
    if found := _YEAR_FIRST.fullmatch(text):
        return WrittenDate(int(found[1]), int(found[3]), int(found[5]), seconds)
    if found := _COMPACT.fullmatch(text):
        return WrittenDate(int(found[1]), int(found[2]), int(found[3]), seconds)
    if found := _YEAR_LAST.fullmatch(text):
        month, day, year = map(int, found.group(1, 3, 5))
        is_date = len(found[5]) == 4 or (
            min(month, day) <= 12 and max(month, day) <= 31
        )
        return WrittenDate(year, month, day, seconds, found[2]) if is_date else None
    return _split_with_month_name(text, seconds)


def _split_with_month_name(text: str, seconds: float) -> WrittenDate | None:
    text = _ORDINAL_OR_PARTICLE.sub(" ", _WEEKDAY.sub("", text))
    words, numbers = re.findall(r"[^\W\d_]+", text), re.findall(r"\d+", text)
    if len(words) != 1 or words[0] not in _MONTHS or len(numbers) != 2:
        return None
    day, year = numbers if len(numbers[0]) <= 2 else numbers[::-1]
    if len(day) > 2 or len(year) not in (2, 4):
        return None
    return WrittenDate(int(year), _MONTHS[words[0]], int(day), seconds)


def _count_seconds(*parts: str | None) -> float:
    hour, minute, second, half, sign, zone_hour, zone_minute = (p or "0" for p in parts)
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "p")
    offset = (60 * int(zone_hour) + int(zone_minute)) * (-1 if sign == "-" else 1)
    return 60 * (60 * hours + int(minute) - offset) + float(second.replace(",", "."))
