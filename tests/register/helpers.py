import sqlite3
from contextlib import closing

import pandas as pd


def entity_of(register):
    return register.records().set_index(register.key).entity


def keys_by_size(register, size):
    """The keys of each entity with so many rows."""
    groups = register.records().groupby("entity").id.agg(list)
    return [keys for keys in groups if len(keys) == size]


def answers(*lines):
    return pd.DataFrame(lines, columns=["left_id", "right_id", "same"])


def query(register, statement):
    with closing(sqlite3.connect(register.path)) as connection:
        return connection.execute(statement).fetchall()


def dump(register):
    with closing(sqlite3.connect(register.path)) as connection:
        return list(connection.iterdump())
