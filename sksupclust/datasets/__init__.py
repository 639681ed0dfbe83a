"""Generators of synthetic labelled sets."""

from sksupclust.datasets._pages import make_page_sets
from sksupclust.datasets._points import make_circles_sets, make_mog_sets

__all__ = ["make_circles_sets", "make_mog_sets", "make_page_sets"]
