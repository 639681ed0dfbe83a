"""How each type of column is recognised and read."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sksupclust._input.schema import infer_schema

WORDS = [f"word number {i}" for i in range(30)]


def read(values, kind=None, frame=pd.DataFrame):
    schema, parsed = infer_schema(
        {0: frame({"c": values})}, ["c"], {"c": kind} if kind else {}
    )
    return schema, parsed[0].get("c")


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, 2, None], "number"),
        ([" 1.5", "-2e3", ""], "number"),
        ([Decimal("1.5"), Decimal(2)], "number"),
        ([True, False, None], "number"),
        (pd.to_timedelta([1, 2], "s"), "number"),
        ([f"{i:05}" for i in range(30)], "text"),
        ([*map(str, range(30)), "n/a"], "text"),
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
        read(values, frame=frame)[1].numbers, [*expected, np.nan]
    )


@pytest.mark.parametrize("kind", ["date", "number"])
def test_a_few_unreadable_cells_warn_and_many_are_refused(kind):
    good = {"date": "2020-01-31", "number": "12"}[kind]
    schema, message = (
        read([good])[0],
        f"Set 4 holds 'soon' in column 'c', row 0.*{kind}.*column_types",
    )
    with pytest.warns(UserWarning, match=message):
        parsed = schema.parse({4: pd.DataFrame({"c": ["soon", *[good] * 20]})})
    assert np.isnan(parsed[4]["c"].numbers).tolist() == [True] + [False] * 20
    with pytest.raises(ValueError, match=message):
        schema.parse({4: pd.DataFrame({"c": ["soon", good] * 10})})


def test_the_order_of_day_and_month_is_learned_or_else_refused():
    new = {0: pd.DataFrame({"c": ["01/02/2020"]})}
    assert read(["31/01/2020"])[0].parse(new)[0]["c"].texts == ["2020-02-01"]
    assert read(["01/31/2020"])[0].parse(new)[0]["c"].texts == ["2020-01-02"]
    with pytest.raises(ValueError, match=r"'01/02/2020' in column 'c'.*doubtful"):
        read(["2020-01-31"])[0].parse(new)


def test_a_day_that_does_not_exist_keeps_its_digits():
    with pytest.warns(UserWarning, match="'1860-24-19' in column 'c'.*by their digits"):
        assert "1860-24-19" in read(["1860-04-19", "1860-24-19"], "date")[1].texts


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        (["a" * 100_001], "text", "100001 characters; the limit is 100000"),
        ([[1.0, 2.0], [1.0]], "vector", "row 1, which is not a list of 2 finite"),
        ([1, np.inf], "number", "holds inf in column 'c', row 1"),
    ],
)
def test_bad_cells_are_named_briefly(values, kind, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(values, kind)
    assert len(str(caught.value)) < 300
