"""Datasets as people really save them."""

import pytest

from agentroute_harness import Case, Suite
from agentroute_harness.evals.datasets import load_cases

CLEAN = [
    Case("007", "Où, then?", expected="4", tags=["a", "b"]),
    Case("two", 'line one\n"line" two'),
    Case("talk", ["hi", "bye"], expected="no"),
]
CSV = (
    'id,input,expected,tags\n007,"Où, then?",4,"a,b"\n'
    'two,"line one\n""line"" two",,\ntalk,"[""hi"", ""bye""]",no,\n'
)
EXCEL = (
    "\ufeffSupport cases, March;;;\r\n;;;\r\nID;Input ;Expected;Tags;# notes;\r\n"
    '007;Où, then?;4;"a; b";check;\r\n'
    ';;;\r\ntwo;"line one\r\n""line"" two"\r\n\r\ntalk;"[""hi"", ""bye""]";no;;;\r\n;;;\r\n'
)
RECORDS = [
    '{"id": "007", "input": "Où, then?", "expected": "4", "tags": ["a", "b"]}',
    '{"id": "two", "input": "line one\\n\\"line\\" two", "expected": null}',
    '{"id": "talk", "input": ["hi", "bye"], "expected": "no", "_note": 1}',
]
YAML = """\
- &first
  id: 007
  input: Où, then?
  expected: "4"
  tags: a, b
- id: two
  input: |-
    line one
    "line" two
  expected:
- {<<: *first, id: talk, input: [hi, bye], expected: no, tags: []}
"""


@pytest.fixture
def load(tmp_path):
    def load(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Suite("s", target=str, cases=tmp_path / name, checks=[len]).loaded_cases

    return load


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CSV),
        ("excel.CSV", EXCEL),
        ("other-words.csv", CSV.replace("id,input,expected", "Case ID,Question,expectedOutput")),
        ("hinted.csv", "sep=;\n" + EXCEL[1:]),
        ("tabs.tsv", EXCEL.replace(";", "\t").replace("a\t b", "a|b")),
        ("old-mac.csv", CSV.replace("\n", "\r")),
        ("joined.csv", CSV.replace("talk,", "id,input,expected,tags\ntalk,")),
        ("lines.jsonl", "\ufeff" + "\r\n\r\n".join(RECORDS)),
        ("list.json", f"[{','.join(RECORDS)}]"),
        ("wrapped.json", f'{{"cases": [{",".join(RECORDS)}]}}'),
        ("noted.json", f'{{"authors": ["x"], "rows": [{",".join(RECORDS)}], "note": {{}}}}'),
        ("lines.json", "\n".join(RECORDS)),
        ("list.yaml", YAML),
        ("noted.yaml", "note: from March\nexamples:\n" + YAML),
        ("wrapped.yml", "\ufeffcases:\r\n" + YAML.replace("\n", "\r\n")),
    ],
)
def test_each_spelling_gives_the_same_cases(load, name, content):
    assert load(name, content) == CLEAN


def test_yaml_keeps_text_that_only_looks_like_another_type(load):
    (case,) = load(
        "a.yaml", "- {id: 1.10, input: x, expected: [007, 1.10, 12:30, 2026-01-02, on, 4, 1.5, True, ~]}"
    )

    assert (case.id, case.expected) == (
        "1.10",
        ["007", "1.10", "12:30", "2026-01-02", "on", 4, 1.5, True, None],
    )


def test_without_ids_a_case_keeps_its_name_when_rows_are_added(load):
    (alone,) = load("a.csv", "input\nWhat is [this]?\n")
    _, moved = load("a.csv", "input\n[draft] New\nWhat is [this]?\n")

    assert alone == moved
    assert alone.id.startswith("what-is-this-")


BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'id,input\na,"x\ny"\nb,y\na,z\n', "a.csv, line 5: the id 'a' is already used on line 2"),
        ("a.csv", "Title\nid,input,expcted\n", "line 2: unknown column 'expcted'. Did you mean 'expected'?"),
        ("a.csv", "question,prompt\n", "line 1: the input could be 'question' or 'prompt'. Say which"),
        ("a.csv", "input,checks\n", "A row's checks go in the columns contains,"),
        ("a.csv", "scenario,refund\n", 'has: scenario, refund. Say which it is, with Suite(columns={"input"'),
        ("a.csv", "id,input,expected,tag\n", "Did you mean 'tags'?"),
        ("a.csv", "id,input,Input\n", "line 1: the column 'input' stands twice"),
        ("a.csv", "id,expected\na,b\n", "line 1: there is no 'input'"),
        ("a.csv", "id,input\na,one, two\n", "line 2: a cell has no heading"),
        ("a.csv", 'id,input\na,"open\nb,x\n', "line 2: a quoted cell is not closed"),
        ("a.csv", "id,input\na,\n", "line 2: the input is empty"),
        ("a.csv", "id,input\n,x\n", "line 2: the id is empty"),
        ("a.csv", "id,input\n", "has no cases"),
        ("a.csv", "", "has no cases"),
        ("a.csv", "id,input\na,é\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.csv", "id,input\na,x\n".encode("utf-16-le"), "not UTF-8"),
        ("a.xlsx", "", "it is not an Excel workbook"),
        ("a.xls", "", "a dataset is one of"),
        ("a.jsonl", '{"input": "x"}\n\n{"input": \n', "line 3: this is not one JSON object"),
        ("a.jsonl", '"text"', "line 1: a case is an object"),
        ("a.jsonl", '{"id": [1], "input": "x"}', "line 1: the id [1] is not text"),
        ("a.json", '[\n{"input": "x"},\n\n {"inptu": "y"}]', "line 4: unknown column 'inptu'"),
        ("a.json", '[\n{"input": "x"}\n{', "line 3: this is not valid JSON"),
        ("a.json", '{"input": "x"}', "a list of cases"),
        ("a.json", '{"note": [1],\n"rows": [\n{"input": ""}]}', "line 3: the input is empty"),
        ("a.json", '{"train": [{}], "test": [{}]}', "train, test may each hold cases"),
        ("a.yaml", "never_call: refund\ncases: [{input: x}]", "'never_call' belongs in each case"),
        ("a.json", "[" * 100_000, "cannot be read"),
        ("a.yaml", "- input: x\n- input: y\n  input: z\n", "line 3: the key 'input' stands twice"),
        ("a.yaml", "- input: x\n- input: a: b\n", "line 2"),
        ("a.yaml", "input: x", "a list of cases"),
        ("a.yaml", "- input: *nowhere", "line 1: this is not valid YAML"),
        ("a.yaml", "# nothing", "has no cases"),
        ("a.yaml", BOMB, "aliases expand past the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_the_file_the_line_and_the_cause(load, name, content, message):
    with pytest.raises(ValueError, match=name) as raised:
        load(name, content)

    assert message in str(raised.value)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "a.csv", "wb") as file:
        file.truncate(257 * 2**20)

    with pytest.raises(ValueError, match="larger than the limit of 256 MiB"):
        load_cases(tmp_path / "a.csv")


def test_a_yaml_case_may_have_very_many_keys_and_be_merged_twice(load):
    keys = ", ".join(f"k{n}: {n}" for n in range(20_000))
    (wide,) = load("a.yaml", f"- input: {{{keys}}}")
    merged = load("b.yaml", "- input: &a {x: 1}\n- input: &b {<<: *a, x: 2}\n- input: [*b]")

    assert len(wide.input) == 20_000
    assert [case.input for case in merged] == [{"x": 1}, {"x": 2}, [{"x": 2}]]


def test_a_rows_other_columns_leave_its_name_and_fingerprint_as_they_were(load):
    (plain,) = load("a.csv", "Input;Expected\nHi;4\n")
    (full,) = load("a.csv", "Input;Expected;Name;answer;contains\nHi;4;x;y;z\n")

    assert (plain.id, plain.fingerprint) == (full.id, full.fingerprint) == ("hi-3639ef", "a40ba0e399")


def test_rows_with_one_input_and_no_id_are_cases_of_their_own(load):
    assert [case.id for case in load("a.csv", "input\nHi\nHi\n")] == ["hi-3639ef", "hi-3639ef-2"]
