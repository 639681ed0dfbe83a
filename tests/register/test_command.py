import datetime
import subprocess
import sys
import tempfile

import openpyxl
import pandas as pd
import pytest

from sksupclust._files import write as _write_table
from sksupclust._files.read import read_table
from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import Register
from tests.register.helpers import query

TEXT = """id,name,town
007,Zoë Müller,Besançon
008,José Peña,São Paulo
009,"Lee, Renée",
"""


@pytest.fixture
def table(people, tmp_path):
    table = people[0][people[1] < 60]
    table = table.assign(id=table.id.map("{:05}".format), zip=table.zip.astype("Int64"))
    table.to_csv(tmp_path / "a.csv", index=False)
    return table


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace(",", ", ").replace(",  ", ", ").encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace(",", ";").replace("; ", ", ").encode(),
        f"Our customers,,\n\n{TEXT},,\n\n".encode(),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(is read as|is taken to be line 3)")
def test_a_text_file_as_people_save_it(saved, tmp_path):
    (tmp_path / "a.csv").write_bytes(saved)
    assert read_table(tmp_path / "a.csv").to_dict("list") == {
        "id": ["007", "008", "009"],
        "name": ["Zoë Müller", "José Peña", "Lee, Renée"],
        "town": ["Besançon", "São Paulo", None],
    }


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_cells_come_out_as_they_went_in(run, suffix, tmp_path):
    cells = {
        "zip": ["00123", "NA", None],
        "long": ["12345678901234567890", "1e5", "1.50"],
        "=name": ["=1+1", "a\x1b[2J\x07 _x0041_", 'two\nlines, "quoted"'],
    }
    pd.DataFrame(cells).to_csv("a.csv", index=False)
    assert "\x1b" not in run(f"cluster a.csv --out b.{suffix}")
    found = read_table(tmp_path / f"b.{suffix}")
    assert found.columns.tolist() == [*cells, "entity", "confidence"]
    assert (
        found.astype(object).where(found.notna(), None)[[*cells]].to_dict("list")
        == cells
    )
    if suffix == "xlsx":
        assert "f" not in {
            c.data_type for row in openpyxl.load_workbook("b.xlsx").active for c in row
        }


def test_typed_cells_survive_beside_a_file_that_lacks_them(run):
    day = datetime.date(1984, 3, 2)
    pd.DataFrame({"name": ["ann", "bo"], "n": [2**62 + 1, 5], "born": day}).to_parquet(
        "a.parquet"
    )
    pd.DataFrame({"Name": ["cy"], "town": ["oslo"]}).to_excel("b.xlsx", index=False)
    run("cluster a.parquet b.xlsx --out c.xlsx")
    rows = list(openpyxl.load_workbook("c.xlsx").active.values)
    assert [row[:5] for row in rows] == [
        ("name", "n", "born", "town", "source"),
        ("ann", str(2**62 + 1), datetime.datetime(1984, 3, 2), None, "a"),
        ("bo", 5, datetime.datetime(1984, 3, 2), None, "a"),
        ("cy", None, None, "oslo", "b"),
    ]


def test_a_register_from_month_to_month(run, table, people):
    y = people[1]
    table[:100].to_csv("first.csv", index=False)
    run("cluster first.csv --out 1.csv --key id --register r.db --type zip=code")
    printed = run("cluster a.csv --out 2.csv --register r.db --entities e.csv")
    first, second = (pd.read_csv(f"{n}.csv", dtype={"id": str}) for n in (1, 2))
    assert second.id.tolist() == table.id.tolist()
    assert pairwise_f1_score(y[table.index], second.entity) > 0.95
    assert (first.entity == second.entity[:100]).mean() > 0.95
    assert len(pd.read_csv("e.csv")) == second.entity.nunique()
    assert f"{len(table)} rows are {second.entity.nunique()} entities" in printed
    assert "zip     code" in printed

    table.astype({"id": int}).to_excel("a.xlsx", index=False)  # with no zeros
    assert "0 are new, and 0 changed" in run(
        "cluster a.xlsx --out 4.csv --register r.db"
    )
    assert pd.read_csv("4.csv").entity.equals(second.entity)

    run("review r.db --out sheet.csv --audit -n 40")
    sheet = pd.read_csv("sheet.csv")  # which loses the zeros
    sheet.assign(same=y[sheet.left_id] == y[sheet.right_id]).to_excel(
        "s.xlsx", index=False
    )
    assert "precision" in run("teach r.db s.xlsx")
    row = second.dropna().iloc[0]
    found = run(f"search r.db name={row['name'].replace(' ', '')} born={row.born}")
    assert found.splitlines()[1].split()[0] == str(row.entity)
    one, other = second[second.entity == second.entity.mode()[0]].id[:2]
    assert "Both are entity" in run(f"explain r.db {one} {other}")
    run("cluster a.csv --out 3.csv --register r.db --cannot-link-on town")
    assert pd.read_csv("3.csv").groupby("entity").town.nunique().max() == 1
    assert "a yes joins rows '0" in run(
        "cluster a.csv --out 4.csv --register r.db --distinct town", 2
    )


def test_two_files_with_the_same_keys_and_questions(run, table, monkeypatch):
    table.assign(name=table.name + "x").to_csv("b.csv", index=False)
    keys = iter("nbnnf")
    monkeypatch.setattr("builtins.input", lambda question: next(keys))
    options = "--key id --distinct source --register r.db --ask 9"
    printed = run(f"cluster a.csv b.csv --out c.csv {options}")
    assert printed.count("the other") == 5
    assert not pd.read_csv("c.csv").duplicated(["source", "entity"]).any()
    assert "0 are new" in run("cluster b.csv --out d.csv --register r.db")
    assert "baseline" in run(f"explain r.db a,{table.id.iloc[0]} b,{table.id.iloc[0]}")


def test_a_typed_files_text_becomes_no_formula(run):
    cells = ["=1+1", "@SUM(A1)", "+44 (0) 20 7946", "-5"]
    pd.DataFrame({"name": cells}).to_parquet("a.parquet")
    run("cluster a.parquet --out b.csv")
    assert pd.read_csv("b.csv").name.tolist() == ["'=1+1", "'@SUM(A1)", *cells[2:]]


def test_a_formula_stays_text_on_a_csv_sheet(run, table):
    table.assign(id="=" + table.id, name="@" + table.name).to_csv("a.csv", index=False)
    run("cluster a.csv --out b.csv --key id --register r.db")
    run("review r.db --out sheet.csv -n 3")
    sheet = pd.read_csv("sheet.csv")
    assert {*sheet.left_id.str[:2], *sheet.right_name.str[:2]} == {"'=", "'@"}
    sheet.assign(same="n").to_csv("sheet.csv", index=False)
    assert "changed their entity" in run("teach r.db sheet.csv")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster a.csv", "required: --out"),
        ("cluster a.csv --out ./a.csv", "would overwrite"),
        ("cluster a.csv --out link.csv", "would overwrite"),
        ("cluster a.csv --out b.csv --entities b.csv", "would overwrite"),
        ("cluster absent.csv --out b.csv", "absent.csv: No such file"),
        ("cluster a.csv --out b.doc", "End the name"),
        ("cluster a.csv --out absent/b.csv", "cannot be written"),
        ("cluster a.csv --out b.xlsx", "sheet holds 100"),
        ("cluster a.csv --out b.csv --register r.db", "needs --key"),
        ("cluster a.csv --out b.csv --key town --register r.db", "key"),
        ("cluster a.csv --out b.csv --key nope", "--key names ['nope']"),
        ("cluster a.csv --out b.csv --type name=colour", "colour"),
        ("cluster a.csv --out b.csv --type name", "not a column, = and a value"),
        ("cluster ragged.csv --out b.csv", "Line 3 of ragged.csv has 3 cells"),
        ("cluster text.xlsx --out b.csv", "cannot be read as a workbook"),
        ("search a.csv name=x", "is not a register"),
        ("explain absent.db 1 2", "no register at"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(
    run, table, tmp_path, monkeypatch, line, message
):
    monkeypatch.setattr(_write_table, "_SHEET_ROWS", 100)
    (tmp_path / "link.csv").hardlink_to("a.csv")
    (tmp_path / "ragged.csv").write_text("a,b\n1,2\n3,4,5\n" + "6,7\n" * 20)
    (tmp_path / "text.xlsx").write_text(TEXT, encoding="utf-8")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (printed,) = run(line, 2).splitlines()
    assert message in printed
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_write_leaves_the_old_file(run, table, tmp_path):
    table.assign(note="x" * 40_000)[:2].to_csv("a.csv", index=False)
    (tmp_path / "b.xlsx").write_text("old")
    assert "40,000 characters" in run("cluster a.csv --out b.xlsx", 2)
    assert sorted(p.name for p in tmp_path.iterdir()) == ["a.csv", "b.xlsx"]
    assert (tmp_path / "b.xlsx").read_text() == "old"


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sksupclust", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "cluster" in done.stdout
    assert "argparse" in done.stderr
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "mac_roman", "utf-16"])
def test_text_goes_out_as_it_came(run, encoding, tmp_path):
    lines = ["name;town", "Müller;Köln", "Jäger;", '"a;b";Zürich']
    (tmp_path / "a.csv").write_bytes("\r\n".join(lines).encode(encoding))
    run("cluster a.csv --out b.csv")
    written = (tmp_path / "b.csv").read_bytes().decode(encoding).split("\r\n")
    assert [line.rsplit(";", 2)[0] for line in written] == [*lines, ""]


def test_its_own_output_is_input(run, table):
    table.assign(name=table.name + "x").to_csv("b.csv", index=False)
    run("cluster a.csv b.csv --out c.csv --key id --register r.db")
    assert "0 are new" in run("cluster c.csv --out d.csv --register r.db")
    assert pd.read_csv("d.csv").equals(pd.read_csv("c.csv"))
    table.to_csv("renamed.csv", index=False)
    assert "already" in run("cluster renamed.csv --out d.csv --register r.db", 2)


def test_a_text_never_becomes_a_formula_in_a_later_run(run, table):
    table[:9].assign(note="=1+1").to_parquet("first.parquet")
    table[9:].assign(note="=2+2").to_csv("a.csv", index=False)
    for name in ("first.parquet", "a.csv"):
        run(f"cluster {name} --key id --register r.db --out b.csv --entities e.csv")
    assert {*pd.read_csv("e.csv").note.dropna()} == {"'=1+1", "=2+2"}


def test_without_a_register_no_cell_reaches_a_temporary_file(run, table, monkeypatch):
    def refuse(*_, **__):
        raise AssertionError

    for name in ("mkstemp", "mkdtemp", "NamedTemporaryFile"):
        monkeypatch.setattr(tempfile, name, refuse)
    run("cluster a.csv --out b.xlsx --entities e.parquet --report r.html")
    assert len(pd.read_excel("b.xlsx")) == len(table)


@pytest.mark.filterwarnings("ignore:.*several ways")
def test_ctrl_c_keeps_the_answers(run, table, monkeypatch):
    keys = iter("nn")

    def answer(question):
        if key := next(keys, None):
            return key
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", answer)
    run("cluster a.csv --out b.csv --key id --register r.db --ask 9", 130)
    with Register("r.db") as register:
        assert query(register, "SELECT same FROM answers") == [(0,), (0,)]
        assert register.records().entity.equals(pd.read_csv("b.csv").entity)


def test_an_error_speaks_of_the_file_and_an_option(run, table):
    table.assign(born=table.name).to_csv("a.csv", index=False)
    printed = run("cluster a.csv --out b.csv --type born=date", 2)
    assert "a.csv holds" in printed
    assert "--type born=text" in printed


def test_link_writes_every_row(run, table, people, monkeypatch, tmp_path):
    y = pd.Series(people[1][table.index], table.index)
    is_stored = ~y.duplicated() & (y < 45)
    table[is_stored].to_csv("ref.csv", index=False)
    listed = table[~is_stored].drop(columns="id").rename(columns={"name": "payee"})
    listed.to_csv("list.csv", index=False)
    right = y[~is_stored].map(table.id[is_stored].set_axis(y[is_stored])).fillna("")
    monkeypatch.setattr("builtins.input", lambda question: "u")
    printed = run("link list.csv ref.csv --out b.csv --key id --ask 2 --report r.html")
    assert printed.count("of the reference") == 3
    assert "payee   name" in printed
    result = pd.read_csv("b.csv", dtype=str).fillna("")
    assert result.payee.tolist() == listed.payee.tolist()
    assert (result.match == right.to_numpy()).mean() > 0.95
    names = table.set_index("id").name
    assert result.match_name.tolist() == result.match.map(names).fillna("").tolist()
    assert "The least sure" in (tmp_path / "r.html").read_text(encoding="utf-8")

    run("link b.csv ref.csv --out c.csv --on payee=name --on born --threshold 0")
    assert pd.read_csv("c.csv").match_id.notna().all()
    run("cluster ref.csv --out d.csv --key id --register r.db")
    run("link list.csv r.db --out e.csv")
    assert (
        pd.read_csv("e.csv", dtype=str).match_id.fillna("") == result.match
    ).mean() > 0.95
