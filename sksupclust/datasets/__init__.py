"""Real labelled tables, and generators of synthetic labelled sets."""

from sksupclust.datasets._pages import make_page_sets
from sksupclust.datasets._people import make_people
from sksupclust.datasets._points import make_circles_sets, make_mog_sets
from sksupclust.datasets._real import load_people, load_receipts

__all__ = [
    "load_people",
    "load_receipts",
    "make_circles_sets",
    "make_mog_sets",
    "make_page_sets",
    "make_people",
]
