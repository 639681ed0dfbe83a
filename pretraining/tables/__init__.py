"""Labelled tables of made-up records.

A ``Subject`` says which facts a kind of thing has, and how its near-relatives differ.
``make_table`` draws such things, and lets some sources write records of them. To add a
subject, write a function like those in ``subjects.py`` and list it in ``SUBJECTS``.
"""

from pretraining.tables.table import make_table

__all__ = ["make_table"]
