import bz2
import csv
import datetime
import gzip
import io
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sksupclust._files.read import Layout, read_table
from sksupclust.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*is not in Unicode")

ROWS = [["id", "name", "town"], *([str(n), f"Ann {n}a", "Oslo"] for n in range(12))]


def as_rows(table):
    return [list(table), *table.fillna("").to_numpy().tolist()]


def join(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(data, name="a.csv", **layout):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return as_rows(read_table(tmp_path / name, Layout(**layout)))

    return read


@pytest.fixture
def read_book(tmp_path):
    def read_book(rows, edit=lambda sheet: None, **layout):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        edit(book.active)
        book.save(tmp_path / "a.xlsx")
        return as_rows(read_table(tmp_path / "a.xlsx", Layout(**layout)))

    return read_book


CELLS = st.text("ab é\"',;|\t\n\\=", max_size=6).map("x{}y".format) | st.just("")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(CELLS, min_size=width, max_size=width).filter(any),
            min_size=2,
            max_size=6,
        )
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "mac_roman"]),
)
def test_any_table_in_any_dialect_comes_out_whole_or_is_refused(
    tmp_path_factory, body, separator, quoting, newline, encoding
):
    folder, said = tmp_path_factory.mktemp("dialect"), io.StringIO()
    rows = [["name", "town", "note", "job"][: len(body[0])], *body]
    with (folder / "a.csv").open("w", encoding=encoding, newline="") as file:
        options = {"delimiter": separator, "lineterminator": newline}
        csv.writer(file, quoting=quoting, **options).writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stderr", said)
        status = main(["cluster", f"{folder}/a.csv", "--out", f"{folder}/b.csv"])
    if status:
        assert re.search(r"Line \d+ of", said.getvalue())
        return
    with (folder / "b.csv").open(encoding=encoding, newline="") as file:
        written = csv.reader(file, delimiter=separator if len(body[0]) > 1 else ",")
        assert [row[:-2] for row in written] == rows


@pytest.mark.parametrize("ending", [", Jr", " | Home", "; ret.", ' "Chip"'])
@pytest.mark.parametrize("step", [1, 4])
def test_a_list_of_one_column_is_not_cut(read, ending, step):
    rows = [["name"], *([f"Ann {n}a" + ending * (n % step == 0)] for n in range(12))]
    assert read(join(rows)) == rows


def test_a_stray_quote_joins_no_rows(read):
    rows = [list(row) for row in ROWS]
    rows[3][1], rows[9][1] = '"', 'Door 36"'
    assert read(join(rows, "\t"), "a.tsv") == rows
    with pytest.raises(ValueError, match=r"Line 4 of .* would join the next rows"):
        read(join(rows))
    rows[4][1] = '"'
    assert read(join(rows[:8], "\t"), "a.tsv") == rows[:8]


@pytest.mark.parametrize(
    "line", ['7,"Lee, ""A""",x', '7, "Lee, ""A""",x', r'7,"Lee, \"A\"",x']
)
def test_other_ways_to_quote(read, line):
    assert read(join(ROWS) + line)[-1] == ["7", 'Lee, "A"', "x"]


def test_titles_hints_and_indexes(read):
    with pytest.warns(UserWarning, match="taken to be line 2"):
        assert read("Customers, March\n" + join(ROWS, ";")) == ROWS
    assert read(join(ROWS), "a.tsv") == ROWS
    assert read("sep=;\n" + join(ROWS, ";")) == ROWS
    assert read(",name\n0,Ann\n1,Bo\n")[0] == ["column 1", "name"]


def test_what_a_user_states_is_obeyed(read):
    assert read(
        "a:b\nřeka:1,5\n".encode("cp1250"), encoding="cp1250", separator=":"
    ) == [
        ["a", "b"],
        ["řeka", "1,5"],
    ]
    assert read(join(ROWS), no_header=True)[1:] == ROWS
    with pytest.raises(ValueError, match=r"Line 2 of .* is not in ascii"):
        read("a\né\n", encoding="ascii")


def test_a_first_line_of_values_is_a_row(read):
    rows = [[f"Ann {n}a", f"ann{n}@example.org"] for n in range(9)]
    with pytest.warns(UserWarning, match="--no-header"):
        assert read(join(rows))[1:] == rows


def test_a_stray_byte_spoils_no_other_line(read):
    with pytest.warns(UserWarning, match="from line 4 on"):
        rows = read("name\nMüller\nNúñez\n".encode() + "Lefèvre\n".encode("cp1252"))
    assert rows == [["name"], ["Müller"], ["Núñez"], ["Lefèvre"]]


def test_compressed_files_and_a_folder_of_parquet(read, tmp_path):
    data = join(ROWS).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", data)
    for name, packed_data in {
        "a.csv.gz": gzip.compress(data),
        "a.csv.bz2": bz2.compress(data),
        "a.zip": packed.getvalue(),
    }.items():
        assert read(packed_data, name) == ROWS
    with pytest.raises(ValueError, match="cut short"):
        read(gzip.compress(data)[:30], "b.csv.gz")
    (folder := tmp_path / "parts").mkdir()
    for at, part in enumerate((ROWS[1:5], ROWS[5:])):
        pd.DataFrame(part, columns=ROWS[0]).to_parquet(folder / f"{at}.parquet")
    assert as_rows(read_table(folder)) == ROWS


@pytest.mark.parametrize(
    ("number", "format_", "shown"),
    [
        (21340000, r"00000\-0000", "02134-0000"),
        (12345678, "000-00-0000", "012-34-5678"),
        (7, '"ID"000', "ID007"),
        (123456, "000", "123456"),
        (1200, "#,##0.00", 1200),
        (19840302, "yyyy-mm-dd", 19840302),
        (30743, "yyyy-mm-dd", datetime.date(1984, 3, 2)),
    ],
)
def test_a_workbook_keeps_what_it_shows(read_book, number, format_, shown):
    def edit(sheet):
        sheet["A2"].number_format = format_

    assert read_book([["code"], [number]], edit)[1] == [shown]


def test_a_header_of_two_rows_and_a_cell_merged_downwards(read_book):
    rows = [["name", "contact", None], [None, "mail", "phone"], *ROWS[1:4]]

    def merge(sheet):
        for cells in ("A1:A2", "B1:C1", "C3:C5"):
            sheet.merge_cells(cells)

    header = ["name", "contact mail", "contact phone"]
    assert read_book(rows, merge) == [header, *ROWS[1:4]]


def test_sheets_and_formulas(read_book):
    def add_sheet(sheet):
        for row in (["x"], ["y"]):
            if "small" not in sheet.parent:
                sheet.parent.create_sheet("small")
            sheet.parent["small"].append(row)

    assert read_book(ROWS, add_sheet, sheet="small") == [["x"], ["y"]]
    with pytest.raises(ValueError, match=r"has \['Sheet'\]"):
        read_book(ROWS, sheet="other")
    with pytest.raises(ValueError, match=r"Cell B2 .* never computed"):
        read_book([["a", "b"], [1, "=A2"]])


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "cp850"])
def test_the_code_pages_of_spreadsheets_are_detected(read, encoding):
    names = ["name", "Müller", "Jäger", "Schröder", "Günther", "Köhler"]
    with pytest.warns(UserWarning, match="is not in Unicode"):
        assert read("\n".join(names).encode(encoding)) == [[name] for name in names]
