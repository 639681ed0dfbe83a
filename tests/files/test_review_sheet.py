import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from sksupclust._files.review_sheet import read_review_sheet, write_review_sheet

NAMES = st.text("abn", min_size=1, max_size=6)


@example(left="ana", right="anna")  # which lacks a letter, and has none to mark
@given(left=NAMES, right=NAMES)
def test_a_workbook_shows_both_cells_whole(tmp_path_factory, left, right):
    path = tmp_path_factory.getbasetemp() / "sheet.xlsx"
    cells = {"left_name": left, "right_name": right, "left_id": "1", "right_id": "2"}
    write_review_sheet(pd.DataFrame([{"same": "no", **cells}]), ["name"], ["id"], path)
    assert read_review_sheet(path)[list(cells)].iloc[0].to_dict() == cells
