"""How each type of column is recognised and read."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sksupclust import RecordClusterer
from sksupclust._input.frames import pool_rows, take_rows
from sksupclust._input.schema import infer_schema

WORDS = [f"word number {i}" for i in range(30)]


def read(values, kind=None, frame=pd.DataFrame):
    schema, parsed = infer_schema(
        {0: frame({"c": values})}, ["c"], {"c": kind} if kind else {}
    )
    return schema, parsed[0].get("c")


def parse(schema, values):
    return schema.parse({4: pd.DataFrame({"c": pd.Series(values, dtype=object)})})[4][
        "c"
    ]


def texts(column):
    return [None if code < 0 else column.texts[code] for code in column.codes]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, 2, None], "number"),
        ([" 1.5", "-2e3", ""], "number"),
        ([Decimal("1.5"), Decimal(2)], "number"),
        ([True, False, None], "number"),
        (pd.to_timedelta([1, 2], "s"), "number"),
        ([f"{i:05}" for i in range(30)], "code"),
        ([*map(str, range(30)), "n/a", "NULL", "soon"], "number"),
        (["$1,200.50", "$3.00", "(12.00)"], "number"),
        (["212-555-0101", "+1 (212) 555 0102", 2125550103], "code"),
        (["SW1A 1AA", "b66 4ed", "LL19 8AZ"], "code"),
        ([10**18 + 1, 10**18 + 2], "code"),
        ([10**18, 2 * 10**18], "number"),
        (["12 oak street", "3 elm road"] * 2, "category"),
        ([19770127, 20011231, None], "date"),
        ([28152, 28153], "number"),
        (["1977-01-27", "1970-02-30", "28152", "soon", "1980-03-01"], "date"),
        ([(51.5, -0.12), (48.85, 2.35)], "place"),
        (["51.50, -0.12", "48.85,2.35"], "place"),
        ([(0.6, 0.8), (1.0, 0.0)], "vector"),
        (["NULL", "null"], "ignore"),
        (["2020-01-31", None, "1999-12-01T10:00:00+02:00"], "date"),
        (["31/01/2020", "01/02/2020"], "date"),
        (["3 Mar 2020", "March 4, 2020"], "date"),
        ([f"0{d}/0{m}/2020" for d in range(1, 6) for m in range(1, 6)], "text"),
        (["red", "blue"] * 15, "category"),
        (WORDS, "text"),
        ([["a", "b"], ["c"], []], "text"),
        ([np.ones(3), None, [0.5, 1, 2]], "vector"),
        ([None, ""], "ignore"),
    ],
)
def test_types_are_inferred(values, kind):
    assert read(values)[0].types == {"c": kind}


MOMENTS = pd.to_datetime(["2021-03-28 00:30:15", "1969-07-20 20:17:00", None])


@pytest.mark.parametrize(
    "values",
    [
        *(MOMENTS.as_unit(unit) for unit in ("s", "ms", "ns")),
        MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        MOMENTS.astype(str),
        pd.Series(MOMENTS).astype("timestamp[ms][pyarrow]"),
    ],
)
@pytest.mark.parametrize(
    "frame", [pd.DataFrame, lambda t: pl.from_pandas(pd.DataFrame(t))]
)
def test_dates_are_seconds_in_any_unit_or_zone(values, frame):
    expected = [m.replace(tzinfo=datetime.UTC).timestamp() for m in MOMENTS[:2]]
    np.testing.assert_array_equal(
        read(values, frame=frame)[1].of_rows(), [*expected, np.nan]
    )


@pytest.mark.parametrize("kind", ["date", "number"])
def test_a_few_unreadable_cells_keep_their_spelling_and_many_are_refused(kind):
    good = [f"2020-01-{day}" if kind == "date" else str(day) for day in range(10, 30)]
    with pytest.warns(UserWarning, match="'soon' in column 'c'.*as missing"):
        parse(read(good)[0], ["soon", *good])
    schema = read([*good, None])[0]
    found = parse(schema, ["Soon", "Soon", "never", "None", *good])
    assert texts(found)[:4] == ["soon", "soon", "never", None]
    assert np.isnan(found.of_rows()).tolist() == [True] * 4 + [False] * 20
    message = f"Set 4 holds 'word number 0' in column 'c', row 0.*{kind}.*column_types"
    with pytest.raises(ValueError, match=message):
        parse(schema, WORDS[:5] + good)


@pytest.mark.parametrize(
    "written",
    [
        *(19770127, 19770127.0, "19770127", 28152, "28152.5", "1977/1/27"),
        *("01/27/1977 12:00:00 AM", "27.01.1977 23:15", "1/27/77", "27-Jan-77"),
        *("Jan. 27, 1977", "Thursday, January 27th, 1977", "27 janvier 1977"),
        *(
            "27. Januar 1977",
            "27 de enero de 1977",
            "1977年1月27日",
            "२७/१/१९७७",
        ),
        *("1977-01-28T01:00:00+02:00", datetime.date(1977, 1, 27)),
    ],
)
def test_one_day_in_many_spellings(written):
    assert texts(parse(read(["1960-05-06"])[0], [written])) == ["1977-01-27"]


@given(
    st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2100, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d %B %Y, %I:%M:%S %p", "%d/%m/%Y %X"]),
)
def test_times_are_read_as_strftime_writes_them(moment, pattern):
    moment = moment.replace(microsecond=0, tzinfo=datetime.UTC)
    found = read([moment.strftime(pattern)], "date:%d/%m/%Y")[1]
    assert found.of_rows().tolist() == [moment.timestamp()]


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["$2,242.66", "-$5", "($7.50)", "USD 1,200"], [2242.66, -5, -7.5, 1200]),
        (["2.242,66 €", "1.200", "0,5", "1\u202f200,5"], [2242.66, 1200, 0.5, 1200.5]),
        (["12,5", "12.5", "1'200", "\u22123", "50%"], [12.5, 12.5, 1200, -3, 0.5]),
        (["12,34,567", "Rp 15,000", "1.5e3"], [1234567, 15000, 1500]),
        (["1.234", "2.500"], [1.234, 2.5]),
    ],
)
def test_amounts_are_numbers(written, numbers):
    assert read(written)[1].of_rows().tolist() == numbers


def test_the_decimal_mark_is_stated_or_learned_or_else_refused():
    assert read(["1.234", "1,234"], "number:,")[1].of_rows().tolist() == [1234, 1.234]
    assert parse(read(["2,5"])[0], ["1,234"]).of_rows() == [1.234]
    assert parse(read(["2,000.5"])[0], ["1,234"]).of_rows() == [1234]
    message = "'1,234' in column 'c'.*doubtful.*'number:,'"
    with pytest.raises(ValueError, match=message):
        parse(read([2.5])[0], ["1,234"])
    with pytest.raises(ValueError, match=message):
        read(["1,234", "2,5", "2.5"])


@pytest.mark.parametrize("trained", ["212-555-0100", 2125550100])
def test_a_phone_is_one_value_in_any_layout(trained):
    layouts = ["(212) 555-0187", "+1 212 555 0187", "1-212-555-0187", "+12125550187"]
    phones = [2125550187, 2125550187.0, "212.555.0187", *layouts, 2125550188]
    assert parse(read([trained])[0], phones).codes.tolist() == [0] * 7 + [1]


def test_codes_lose_their_punctuation_and_their_dummies():
    written = ["020 7946 0018", "+44 (0)20 7946 0018", "0044 20 7946 0018", "SW1A-1aa"]
    found = read([*written, "999-999-9999", 0, "null"], "code")[1]
    assert texts(found) == ["2079460018"] * 3 + ["sw1a1aa", None, None, None]


@pytest.mark.parametrize("kind", ["number", "code", "text"])
@pytest.mark.parametrize(
    "column",
    [
        lambda ids: pd.array(ids, "Int64"),
        lambda ids: pd.Categorical(pd.array(ids, "Int64")),
        lambda ids: [i and Decimal(i) for i in ids],
        lambda ids: pl.Series(ids, dtype=pl.Int64),
        lambda ids: pa.array(ids).dictionary_encode(),
        lambda ids: pa.array([i and str(i) for i in ids]).dictionary_encode(),
        lambda ids: pl.Series([i and str(i) for i in ids], dtype=pl.Categorical),
    ],
)
def test_long_ids_keep_their_digits_and_their_gaps(column, kind):
    values = column([10**18 + 1, None, 10**18 + 2, 10**18 + 1])
    frame = {"polars": pl.DataFrame, "pyarrow": pa.table}.get(
        type(values).__module__.partition(".")[0], pd.DataFrame
    )
    assert read(values, kind, frame)[1].codes.tolist() == [0, -1, 1, 0]


def test_sets_of_different_dtypes_keep_their_values():
    ids = [pl.DataFrame({"c": [10**18 + 1, 10**18 + 2]}), pl.DataFrame({"c": [1.0]})]
    parsed = infer_schema(dict(enumerate(ids)), ["c"], {})[1]
    assert texts(parsed[0]["c"]) == [str(10**18 + 1), str(10**18 + 2)]
    noon = datetime.datetime(2020, 1, 2, 12)
    rows = [
        {"id": 10**18 + 1, "code": 1, "at": noon.date()},
        {"id": 2, "code": "x", "at": noon},
    ]
    sets = [pl.DataFrame(rows[:1]), pl.DataFrame(rows[1:]).cast({"id": pl.Int8})]
    first = {"id": 10**18 + 1, "code": "1", "at": noon.replace(hour=0)}
    assert pool_rows(sets).to_dicts() == [first, rows[1]]


@pytest.mark.skipif(not hasattr(pa, "string_view"), reason="needs pyarrow 16")
def test_arrow_views_are_text():
    table = pl.DataFrame({"c": ["a", None, "b"], "d": [["a"], None, []]})
    table = pa.table(table.with_columns(e=pl.col("c").cast(pl.Categorical)))
    rows = take_rows(table, np.array([2, 1]))
    parsed = infer_schema({0: rows}, ["c", "d", "e"], {})[1][0]
    assert texts(parsed["c"]) == texts(parsed["e"]) == ["b", None]


@pytest.mark.parametrize(
    "odd",
    [
        "Łódź Søren",
        "lo\u200bdz\xad so\ufeffren",
        "\uff2codz\xa0SOREN\u200e",
    ],
)
def test_strokes_forms_and_invisible_characters_do_not_count(odd):
    assert texts(read([odd], "text")[1]) == ["lodz soren"]


@pytest.mark.parametrize(
    "place",
    [
        [-33.5, 151.25],
        {"lng": 151.25, "Latitude": -33.5},
        {"type": "Point", "coordinates": [151.25, -33.5]},
        "(-33.5, 151.25)",
        "-33,5; 151,25",
        "33°30'0\"S 151°15'E",
        "POINT (151.25 -33.5)",
    ],
)
def test_one_place_in_many_forms(place):
    found = read([(-33.5, 151.25), place, (0, 0), "N/A", (1.5, None)], "place")[1]
    assert found.codes.tolist() == [0, 0, -1, -1, -1]


def test_places_in_a_polars_struct():
    places = [{"lon": 2.0, "lat": 1.0}, None, {"lon": None, "lat": None}]
    schema, found = read(places, frame=pl.DataFrame)
    assert (schema.types, found.codes.tolist()) == ({"c": "place"}, [0, -1, -1])
    np.testing.assert_array_equal(found.numbers, read([(1, 2)], "place")[1].numbers)


def test_the_order_of_day_and_month_is_learned_or_else_refused():
    new = {0: pd.DataFrame({"c": ["01/02/2020"]})}
    assert read(["31/01/2020"])[0].parse(new)[0]["c"].texts == ["2020-02-01"]
    assert read(["01/31/2020"])[0].parse(new)[0]["c"].texts == ["2020-01-02"]
    with pytest.raises(ValueError, match=r"'01/02/2020' in column 'c'.*date:%d/%m/%Y"):
        read(["2020-01-31"])[0].parse(new)
    assert read(["2020-01-31"], "date:%d/%m/%Y")[0].parse(new)[0]["c"].texts == [
        "2020-02-01"
    ]
    by_source = ["01/02/2020", "01.02.2020", "01/31/2020", "31.01.2020"]
    assert texts(read(by_source)[1])[:2] == ["2020-01-02", "2020-02-01"]
    with pytest.raises(ValueError, match=r"'01/02/2020' in column 'c'.*doubtful"):
        read(["01/02/2020", "01/31/2020", "31/01/2020"])
    assert texts(read([10220, 310120], "date:%d%m%y")[1]) == [
        "2020-02-01",
        "2020-01-31",
    ]


def test_a_day_that_does_not_exist_keeps_its_digits():
    found = read(["1860-04-19", "1860-24-19", "0000-00-00", "9999-12-31"], "date")[1]
    assert texts(found) == ["1860-04-19", "1860-24-19", None, None]


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        (["a" * 100_001], "text", "100001 characters; the limit is 100000"),
        ([[1.0, 2.0], [1.0]], "vector", "row 1, which is not a list of 2 finite"),
        (["1.23457E+18", "12"], "code", "row 0, a code that has lost its last digits"),
        ([1, np.inf], "number", "holds inf in column 'c', row 1"),
    ],
)
def test_bad_cells_are_named_briefly(values, kind, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(values, kind)
    assert len(str(caught.value)) < 300


@pytest.mark.parametrize(
    ("make", "odd"),
    [
        ("{0}-{0}9".format, "2.05031E+15"),
        ("{}.5".format, "1e999"),
        ("19{0:.2}-03-04".format, "03/04/2001"),
        ("{}.25".format, "1,234"),
    ],
)
def test_one_mangled_cell_refuses_no_table(make, odd):
    cells = [make(str(n)) for n in range(100, 500, 5)]
    table = pd.DataFrame({"name": [f"ann {n}a" for n in range(80)], "value": cells})
    est = RecordClusterer().fit(table)
    table.loc[7, "value"] = odd
    assert RecordClusterer().fit(table).column_types_ == est.column_types_
    assert len(est.predict(table)) == 80
