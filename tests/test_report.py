from html import unescape
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sksupclust import RecordClusterer
from sksupclust._differences import split_differences
from sksupclust.inspection import ClusterReport
from sksupclust.register import Register
from tests.record_tables import linker, make_records

HOSTILE = "</td><script>alert(1)</script><img src=x> \"'=1+1&amp;"


class Page(HTMLParser):
    def __init__(self, report, tmp_path):
        super().__init__()
        self.tags, self.text = [], ""
        report.write_html(tmp_path / "report.html")
        self.feed((tmp_path / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags += [tag, *(name for name, _ in attributes)]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ["Record", "Pair"])
def test_the_page_says_what_predict_does(name, tmp_path):
    est, table = linker(name), make_records(80, 1)[0]
    sizes = np.bincount(est.predict(table))
    report = ClusterReport(est, table)
    page = Page(report, tmp_path)
    assert f"{len(table)} rows are {len(sizes)} clusters" in page.text
    assert f"{(sizes > 1).sum()} have several rows" in page.text
    assert f": {sizes.max()} rows" in page.text.partition("The largest")[2][:40]
    assert ("The stability is" in page.text) == (name == "Record")
    assert "holds rows of your data" in page.text
    assert "mark" in page.tags
    weights = {column.name: column.weight for column in report._survey.columns}
    assert weights["born"] > 0.5 > weights["town"] > weights["noise"]


@pytest.mark.parametrize("kind", ["clusters", "links", "register"])
def test_cells_and_headers_stay_text(kind, tmp_path):
    table = make_records(30, 1)[0].drop(columns="noise")
    table = table.assign(**{HOSTILE: HOSTILE + table.name})
    if kind == "register":
        with Register(tmp_path / "a.db", key="id") as register:
            register.upsert(table.assign(id=[f"<i>{n}" for n in table.index]))
            report = register.report()
    else:
        reference = table[40:] if kind == "links" else None
        report = ClusterReport(RecordClusterer(), table[:40], reference=reference)
    page = Page(report, tmp_path)
    assert page.tags.count("script") == 1
    assert not {"img", "i", "src", "href"} & {*page.tags}
    assert page.text.count(HOSTILE) > 10
    assert "The nearest misses" in page.text
    shown = unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0])
    assert shown == (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_table_with_no_duplicates_and_misuse(tmp_path):
    table = pd.DataFrame({"name": ["Ann Lee", "Bo Chan", None]})
    page = Page(ClusterReport(RecordClusterer(), table), tmp_path)
    assert "3 rows are 3 clusters" in page.text
    with pytest.raises(ValueError, match="one table"):
        ClusterReport(RecordClusterer(), [table, table])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text("abAß ", max_size=8), st.text("abAß ", max_size=8))
def test_marking_loses_no_letter(text, other):
    pieces = split_differences(text, other)
    assert "".join(piece for piece, _ in pieces) == text
    assert not any(differs for _, differs in split_differences(text, text))
