"""Places: a latitude and a longitude in one cell, as a pair, a struct or text."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from sksupclust._columns.base import (
    Settings,
    Values,
    check_readable,
    nearly_all,
)
from sksupclust._columns.cells import Cells, is_doubtful_word
from sksupclust._columns.gaps import is_missing
from sksupclust._columns.spell import fold
from sksupclust._columns.vector import VectorColumn, index_vectors

_DEGREES = r"([+-]?\d{1,3}(?:[.,]\d+)?)"
_ANGLE = (
    rf"{_DEGREES}(?: ?° ?(?:(\d+(?:\.\d+)?) ?['\u2032] ?(?:(\d+(?:\.\d+)?)\W*?)?)?)? ?"
)
_PAIR = re.compile(rf"[(\[]? ?{_ANGLE}([ns])? ?[,;/ ] ?{_ANGLE}([ew])? ?[)\]]?")
_POINT = re.compile(rf"point ?\( ?{_DEGREES} {_DEGREES} ?\)")  # longitude first
# Without a degree sign or a fine fraction, two numbers are likelier a short list.
_SURELY_DEGREES = re.compile(r"°|\d[.,]\d{2,}\D+\d+[.,]\d{2,}|point")
_FIELDS = ("lat", "latitude"), ("lon", "lng", "long", "longitude")


class PlaceColumn(VectorColumn):
    """Compared by the distance on the globe. The place 0, 0 is a gap."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        if cells.kind != "O" or not nearly_all(cells.sample, _looks_like_place):
            return False
        first, second = np.array([p for v in cells.sample if (p := _read(v))]).T
        # Two numbers of unit length are an embedding.
        return not np.allclose(np.hypot(first, second), 1, atol=0.01)

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        values, codes = cells.distinct
        places = [(0, 0) if is_doubtful_word(v) else _read(v) for v in values]
        degrees = np.array(
            [*(place or (np.nan,) * 2 for place in places), (0, 0)], float
        )
        beyond_poles = (abs(degrees) > 90).sum(axis=0)
        if beyond_poles[0] > beyond_poles[1]:  # the longitude comes first
            degrees = degrees[:, ::-1]
        outside = (abs(degrees[:, 0]) > 90) | (abs(degrees[:, 1]) > 360)
        unreadable = [at for at, p in enumerate(places) if not p or outside[at]]
        check_readable(cells, unreadable, settings, "latitude and a longitude")
        latitude, longitude = np.radians(degrees).T
        points = np.column_stack(
            [
                np.cos(latitude) * np.cos(longitude),
                np.cos(latitude) * np.sin(longitude),
                np.sin(latitude),
            ]
        )
        points[outside | ~degrees.any(axis=1)] = 0
        found = index_vectors(points)
        return found._replace(codes=found.codes[codes])

    @staticmethod
    def comparisons(settings: Settings) -> list[str]:
        return ["equal", "distance"]


def _looks_like_place(value: Any) -> bool:
    if isinstance(value, str) and not _SURELY_DEGREES.search(value.lower()):
        return False
    place = _read(value)
    if place is None or min(map(abs, place)) > 90 or max(map(abs, place)) > 180:
        return False
    return isinstance(value, str | Mapping) or np.asarray(value).dtype.kind != "i"


def _read(value: Any) -> tuple[float, float] | None:
    """Return a latitude and a longitude in degrees, with NaN for a missing one."""
    if isinstance(value, str):
        return _read_text(fold(value))
    if isinstance(value, Mapping):
        fields = {str(name).lower(): field for name, field in value.items()}
        if "coordinates" in fields:  # GeoJSON
            return (place := _read(fields["coordinates"])) and place[::-1]
        value = [fields[name] for names in _FIELDS for name in names if name in fields]
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 2:
        return None
    if not all(isinstance(part, Real) or is_missing(part) for part in value):
        return None
    first, second = (np.nan if is_missing(part) else float(part) for part in value)
    return first, second


def _read_text(text: str) -> tuple[float, float] | None:
    if found := _POINT.fullmatch(text):
        return _read_angle(found[2]), _read_angle(found[1])
    # "1,2" is one number, or a list.
    if not (found := _PAIR.fullmatch(text)) or re.fullmatch(r"\d+,\d+", text):
        return None
    return _read_angle(*found.groups("")[:4]), _read_angle(*found.groups("")[4:])


def _read_angle(
    degrees: str, minutes: str = "", seconds: str = "", side: str = ""
) -> float:
    size = abs(float(degrees.replace(",", ".")))
    size += float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if degrees[0] == "-" or side in ("s", "w") else size
