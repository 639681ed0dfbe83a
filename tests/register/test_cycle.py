import numpy as np
import openpyxl
import pandas as pd
import pytest

from sksupclust import RecordClusterer
from sksupclust.register import Register
from tests.register.helpers import dump


@pytest.fixture(scope="module")
def gifts(people):
    table, rng = people[0][people[1] < 150], np.random.default_rng(0)
    days = np.datetime64("2025-01-01") + rng.permutation(len(table))
    amounts = rng.integers(100, 300_000, len(table)) / 100
    return table.assign(gift=amounts, paid=days.astype(str)).reset_index(drop=True)


def read_records():
    with Register("r.db") as register:
        return register.records()


def test_three_exports_by_the_command_alone(run, gifts):
    options = (
        "--key id --register r.db --full --out o.csv --changes c.csv --entities e.csv "
        "--on name --on born --on zip --merge gift=sum --merge town=latest:paid"
    )
    before = pd.DataFrame({"id": [], "entity": []}, dtype=object)
    for month in range(3):
        export = gifts[40 * month : 250 + 50 * month].copy()
        export.loc[100:109, "name"] += "e" * month
        export.assign(gift=export.gift.map("${:,.2f}".format)).to_csv(
            "a.csv", index=False
        )
        printed = run(f"cluster a.csv {options}")
        after = read_records()
        assert after.id.astype(int).tolist() == export.id.tolist()

        both = before[["id", "entity"]].merge(after[["id", "entity"]], "outer", "id")
        moved = both[both.entity_x != both.entity_y].astype(float).sort_values("id")
        written = pd.read_csv("c.csv").astype(float).sort_values("id")
        np.testing.assert_array_equal(written, moved[["id", "entity_x", "entity_y"]])

        masters = pd.read_csv("e.csv").set_index("entity")
        rows = export.set_axis(after.entity)
        np.testing.assert_allclose(masters.gift, rows.gift.groupby(level=0).sum())
        latest = rows.sort_values("paid").town.groupby(level=0).last()
        assert masters.town.fillna("").tolist() == latest.fillna("").tolist()
        assert masters.paid.notna().tolist() == (masters.n_records == 1).tolist()
        before = after
    assert "50 are new" in printed
    assert "10 were edited, 210 came unchanged, and 40 were deleted" in printed
    assert "blank where an entity has several values: paid" in printed

    after.id[:5].to_csv("gone.csv", index=False)
    assert "5 rows were deleted" in run("delete r.db gone.csv")
    run("export r.db --out all.csv --entities e.xlsx --merge gift=max --report r.html")
    assert pd.read_csv("all.csv").entity.tolist() == after.entity[5:].tolist()
    gifts[100:130].to_csv("a.csv", index=False)
    assert "add --force" in run(f"cluster a.csv {options}", 2)
    run(f"cluster a.csv {options} --force")
    assert len(read_records()) == 30


def test_a_full_batch_deletes_only_within_its_sources(create, gifts):
    table = gifts.assign(source=np.where(gifts.index % 2, "crm", "web"))
    register, crm = create(table, key=["source", "id"]), table[table.source == "crm"]
    before = dump(register)
    with pytest.raises(ValueError, match=r"of the source 'crm'.*full=\"force\""):
        register.upsert(crm[:20], full=True)
    assert dump(register) == before
    changes = register.upsert(crm[9:], full=True)
    assert changes[changes.after.isna()].id.tolist() == crm.id[:9].tolist()
    assert len(register.records()) == len(table) - 9


def test_a_rule_can_be_taken_back(run, gifts):
    gifts.to_csv("a.csv", index=False)
    line, counts = "cluster a.csv --key id --register r.db --out o.csv", []
    for option in (
        "",
        "--cannot-link-on paid --type zip=text",
        "--cannot-link-on none --type zip=auto",
    ):
        run(f"{line} {option}")
        counts.append(read_records().entity.nunique())
    assert counts[0] == counts[2] < counts[1] == len(gifts)


def test_master_rows_are_true(create):
    rows = [
        ("p", "Ann", "Berg", "1 Oak Road", "Leeds", 10, "2025-01-03", "a"),
        ("p", "Ann", "Stone", "1 Oak Road", "Leeds", 10, "2025-01-01", "b"),
        ("p", "Annie", "Holm", "99 Harbour Street", "York", 5, None, "a"),
        ("p", "Anna", "Holm", "7 Mill Lane", "York", None, "2025-01-02", None),
        ("p", None, "Holm", None, "York", 1.5, "2024-01-02", None),
        ("q", "Bo", "Chan", "2 Elm Road", "Bath", 0, "2025-02-02", "c"),
    ]
    names = ["person", "first", "last", "street", "city", "amount", "updated", "tag"]
    table = pd.DataFrame(rows, columns=names).reset_index(names="id")
    register = create(table, estimator=RecordClusterer(must_link_on="person"))
    masters = register.entities()
    for parts in (["first", "last"], ["street", "city"]):
        assert len(masters[parts].merge(table[parts].drop_duplicates())) == 2
    assert masters.amount.fillna(-1).tolist() == [-1, 0]
    assert masters.attrs["events"] == ["amount", "updated"]
    merge = {"amount": "sum", "updated": "min", "tag": "all", "last": "latest:updated"}
    assert register.entities(merge=merge)[[*merge]].to_numpy().tolist() == [
        [26.5, "2024-01-02", "a; b", "Berg"],
        [0, "2025-02-02", "c", "Chan"],
    ]
    for merge, message in [
        ({"amount": "mean"}, "Use sum, min"),
        ({"amount": "latest:nope"}, "names 'nope'"),
        ({"city": "sum"}, "n.* a? ?number"),
    ]:
        with pytest.raises(ValueError, match=message):
            register.entities(merge=merge)


def test_the_sheet_suits_a_colleague(run, gifts):
    gifts.assign(name="=<b>" + gifts.name).to_csv("a.csv", index=False)
    run("cluster a.csv --key id --register r.db --out o.csv --on name --on born")
    run("review r.db --out sheet.xlsx -n 8")
    book = openpyxl.load_workbook("sheet.xlsx", rich_text=True)
    sheet = book.active
    instructions, header, *lines = sheet.values
    assert "yes or no" in instructions[0]
    assert header == (
        *("same", "left_name", "right_name", "left_born", "right_born"),
        *("left_id", "right_id"),
    )
    assert sheet.freeze_panes == "B3"
    assert sheet.data_validations.dataValidation[0].formula1 == '"yes,no,unsure"'
    assert sheet.column_dimensions["B"].width > 15
    assert {cell.data_type for cell in sheet["B"][2:]} == {"s"}
    assert all(str(line[1]).startswith("=<b>") for line in lines)
    assert any(not isinstance(line[1], str) for line in lines)  # with marked letters
    book = openpyxl.load_workbook("sheet.xlsx")  # 3.1.0 cannot save marked letters
    for row in range(3, 8):
        book.active.cell(row, 1, "no")
    book.save("sheet.xlsx")
    assert "5 answers were read" in run("teach r.db sheet.xlsx")
