"""Datasets in Excel workbooks."""

import datetime
import zipfile

import pytest
from openpyxl import Workbook

from agentroute_harness import checks
from agentroute_harness.evals.datasets import load_cases


@pytest.fixture
def book(tmp_path):
    def book(change=lambda sheet: None, **sheets):
        workbook = Workbook()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        change(sheet)
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return book


def test_a_sheet_gives_the_cases_of_its_csv(book, project):
    def number_formats(sheet):
        sheet["B4"].number_format = "000"
        sheet["D7"].number_format = "0%"

    rows = [
        ["Refunds, March"],
        [],
        [None, "ID", "Input ", "Expected", "Max turns", "due"],
        [None, 7, "one_x000D_\ntwo", 0.1 + 0.2, 3, datetime.date(2026, 3, 1)],
        [],
        [None, "b", '["hi", "bye"]', True],
        [None, "c", "x", 0.15],
    ]
    text = 'id,input,expected,max_turns,due\n007,"one\ntwo",0.3,3,2026-03-01\n'
    text += 'b,"[""hi"", ""bye""]",TRUE\nc,x,15%'

    path = book(number_formats, Notes=[["Add a row for each case."]], Cases=rows)
    assert load_cases(path) == load_cases(project.write("a.csv", text))


def test_a_merged_cell_counts_in_each_of_its_rows(book):
    rows = [["input", "never_call"], ["a", "refund"], ["b"], ["c"]]
    cases = load_cases(book(lambda sheet: sheet.merge_cells("B2:B3"), Cases=rows))

    assert [case.checks for case in cases] == [(checks.NeverCalled("refund"),)] * 2 + [()]


def test_of_several_sheets_with_cases_the_path_names_one(book):
    path = book(Old=[["input"], ["a"]], New=[["input"], ["b"]])

    with pytest.raises(ValueError, match="the sheets Old, New may each hold cases"):
        load_cases(path)
    assert [case.input for case in load_cases(path.with_name("a.xlsx#New"))] == ["b"]
    with pytest.raises(ValueError, match="no sheet 'Newer'"):
        load_cases(path.with_name("a.xlsx#Newer"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["a", "=1+1"], "row 2: the formula in B2 has no saved value"),
        (["a", "#N/A"], "row 2: the cell B2 holds the error #N/A"),
        (["a", "b", "c"], "row 2: a cell has no heading"),
        ([], "has no cases"),
    ],
)
def test_a_cell_with_no_clear_value_is_an_error(book, row, message):
    with pytest.raises(ValueError, match=message):
        load_cases(book(Cases=[["input", "expected"], row]))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(book):
    path = book(Cases=[["input"], ["a"]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/large.xml", bytes(65 * 2**20))

    with pytest.raises(ValueError, match="more than the limit of 64 MiB"):
        load_cases(path)
