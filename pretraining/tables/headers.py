"""Give a generated table's columns the headers that its owner might."""

import pandas as pd

from pretraining.tables.chance import Chance

#: A column is named after the first of these facts that it shows.
_HEADERS = {
    **dict.fromkeys(["given", "surname", "middle", "initial", "name", "title"], "name"),
    **dict.fromkeys(
        ["house", "street", "flat", "town", "region", "postcode"], "address"
    ),
    **dict.fromkeys(["born", "birth"], "born"),
    **dict.fromkeys(["number", "barcode", "model", "stock", "receipt"], "number"),
    **dict.fromkeys(["year", "released", "paid", "month"], "time"),
    **dict.fromkeys(["about", "abstract", "plot", "memo"], "description"),
    **{name: name for name in ("email", "phone", "price", "amount", "country")},
    **{name: name for name in ("latitude", "lat", "lon", "source")},
}


def name_columns(table: pd.DataFrame, rng: Chance) -> pd.DataFrame:
    """In some tables all headers say nothing, and in most a few do."""
    known = rng.choice([0, 0.7, 1, 1])
    headers = []
    for at, column in enumerate(table):
        facts = column.removesuffix(" too").split("+")
        header = next((_HEADERS[fact] for fact in _HEADERS if fact in facts), "column")
        headers.append(f"{header if rng.happens(known) else 'column'} {at}")
    return table.set_axis(headers, axis=1)
