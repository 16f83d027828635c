"""Files as other programs and people save them: the right values, or a refusal that names the cause."""

import bz2
import gzip
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from hawkdove import HawkdoveError, read_log

CASES = Path(__file__).parent / "cases"
HEAD = ["meeting", "agent", "label"]


def source(given):
    return io.StringIO(given) if "\n" in given else CASES / given


def rows(log, *names):
    return [" ".join(row) for row in log.votes[list(names or HEAD)].astype("str").fillna("-").to_numpy()]


def workbook(*sheets, merge=(), cells=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, lines in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        for line in lines:
            sheet.append(line)
    for area in merge:
        sheet.merge_cells(area)
    for place, value in (cells or {}).items():
        sheet[place] = value
    book.save(saved := io.BytesIO())
    return io.BytesIO(saved.getvalue())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("r_write_table.txt", ["1 A Hold"]),
        ('"meeting" "agent" "label"\n1 "A \\"B\\", C" "Hold"\n2 "D" NA\n', ['1 A "B", C Hold', "2 D -"]),
        ('"meeting","agent","label"\n"1",7,"A","Hold"\n"2",7,"B",NA\n', ["7 A Hold", "7 B -"]),
        ("meeting\tagent\tlabel\n1\t7\tA\tHold\n2\t7\tB\tRaise\n", ["7 A Hold", "7 B Raise"]),
        ("meeting\tagent\tlabel\n1\tA\tHold\t\n2\tB\tRaise\t\n", ["1 A Hold", "2 B Raise"]),
        ("encoded.dta", ["1 A Ease", "1 B Tighten", "1 C Unchanged"]),
        ("stray_Z.xlsx", ["1 A Hold"]),
        ("one_meeting_two_spellings.csv", ["2024-01-31 A Hold", "2024-01-31 B Hold"]),
        ("accent_apostrophe_names.csv", ["1 José Hold", "2 José Hold", "3 O'Neil Hold", "4 O'Neil Hold"]),
    ],
)
def test_logs(given, expected):
    assert rows(read_log(source(given))) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("sheet_per_year.xlsx", "several sheets.*'2023', '2024'"),
        ("errorcell.xlsx", "row 3: '#REF! at C3' in column 'label' is a spreadsheet's error"),
        ("formula.xlsx", "at C3.*uncalculated formula"),
        ("deep_cell.jsonl", "nested more than 20 deep"),
        ("meeting,agent,label\n1,#NAME?,Hold\n", "line 2.*spreadsheet's error"),
        ("meeting,agent,label\n1,A,Hold\nNA,B,Hold\n", "line 3.*'meeting' is empty"),
        ("meeting,agent,label\n1,A,Hold,Raise\n2,B,Hold,Raise\n", "line 2: 4 cells"),
        ("meeting,agent,label\n2024-03-05,A,Hold\n3/5/24,B,Hold\n", "line 3.*same day as 2024-03-05"),
        ("meeting,agent,label\n1,A,1\n1,B,2\n1,C,1²\n", "unknown order"),
        ("meeting,agent,label\n1,A,Hold\n1.0,B,Hold\n", "line 3.*padding zeros"),
    ],
)
def test_refused_logs(given, message):
    with pytest.raises(HawkdoveError, match=message):
        read_log(source(given))


def test_na_from_r_is_an_empty_cell():
    log = read_log(CASES / "r_na_case_persona.csv")
    assert rows(log, "persona", "case") == ["Hawk 1", "- 1", "- 1", "Hawk x", "Hawk 3"]


@pytest.mark.parametrize("mark", [".", "-", "n/a", "None", "null"])
def test_meetings_do_not_share_a_mark_for_no_case(mark):
    log = read_log(source(f"meeting,agent,label,case\n1,A,Hold,{mark}\n2,A,Hold,{mark}\n"))
    assert list(log.cases) == ["1", "2"]


def test_a_gzipped_journal_is_the_same_log(tmp_path):
    packed = CASES / "journal.jsonl.gz"
    (plain := tmp_path / "journal.jsonl").write_bytes(gzip.decompress(packed.read_bytes()))
    assert read_log(packed).digest == read_log(plain).digest


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bz2.compress(b"meeting"), "compressed"),
        (gzip.compress(b"X\n\0\0\0\3"), "R's own"),
        (b"%PDF-1.7", "PDF"),
    ],
    ids=["bzip2", "rds", "pdf"],
)
def test_other_formats_are_named(data, message):
    with pytest.raises(HawkdoveError, match=message):
        read_log(io.BytesIO(data))


def test_a_second_sheet_with_one_header_changed_is_not_lost():
    with pytest.raises(HawkdoveError, match="several sheets"):
        read_log(workbook([HEAD, [1, "A", "Hold"]], [["meeting", "agent", "vote"], [2, "A", "Hold"]]))


def test_a_column_that_may_be_the_decision_is_not_taken_for_a_member():
    with pytest.raises(HawkdoveError, match="is 'ECB decision' a member"):
        read_log(source("meeting,Ann,Bo,ECB decision\n1,Hold,Cut,Hold\n"), wide="agents")
    log = read_log(source("meeting,Ann decision,Bo decision\n1,Hold,Cut\n"), wide="agents")
    assert len(log.votes) == 2


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["Høyland", "HOYLAND"], 1),
        (["J. Smith-Lee", "J Smith–Lee", "J.Smith-Lee"], 1),
        (["D'Arcy", "D´Arcy", "DArcy*"], 1),
        (["Smith-Lee", "Smith Lee", "smith_lee"], 1),
        (["A", "A*", "A'"], 3),
        (["gpt-4.1", "gpt-41", "gpt-4 1"], 3),
        (["ハト", "バト", "Майя", "Маия"], 4),
    ],
)
def test_spellings_of_an_agent(names, count):
    log = read_log(pd.DataFrame({"meeting": range(len(names)), "agent": names, "label": "Hold"}))
    assert log.votes["agent"].nunique() == count


@pytest.mark.parametrize(
    ("names", "meetings"),
    [
        (["January 30-31, 2024", "30–31 January 2024", "Jan. 30 - 31, 2024*"], ["2024-01-31"]),
        (["April 30-May 1, 2024", "Apr/May 30-1, 2024", "30 April to 1 May 2024"], ["2024-05-01"]),
        (["December 31, 2024-January 1, 2025"], ["2025-01-01"]),
        (["31-Jan-24", "1/31/24", "3/20/24"], ["2024-01-31", "2024-03-20"]),
        (["3/5/2024", "03/05/2024", "3/5/24", "5/3/2024"], ["3/5/2024", "5/3/2024"]),
        (["2024-01-31", "31 Jan 2024", "3/5/2024"], ["2024-01-31", "3/5/2024"]),
        (["1/30-31/2024", "30.-31.01.2024", "2024-01-30 to 2024-01-31"], ["2024-01-31"]),
        (["Tuesday-Wednesday, January 30-31, 2024 Meeting", "20240131", "45322"], ["2024-01-31"]),
        (["Jan 2024", "January 2024", "2024-01", "2024-03"], ["Jan 2024", "2024-03"]),
        (["20240131", "45322", "2024-01-31 (run 1)", "2024-01-31 (run 2)"], None),
        (["1/31/24", "3/20/24"], None),
        (["1.2.10", "2.1.10", "1-2-10"], None),
        (["January 30-31", "January 29-31"], None),
    ],
)
def test_spellings_of_a_meeting(names, meetings):
    log = read_log(pd.DataFrame({"meeting": names, "agent": range(len(names)), "label": "Hold"}))
    assert list(log.meetings) == (meetings or names)


@pytest.mark.parametrize(
    ("given", "wide", "expected"),
    [
        ("wide_decision_column.csv", "agents", ["1 Ann Hold", "1 Bo Raise", "2 Ann Lower", "2 Bo Hold"]),
        ("meeting,Median voter,Final outcome,Notes\n1,Cut,Cut,x\n", "agents", ["1 Median voter Cut"]),
        ("wide_rounds_one_row.csv", "rounds", ["1 A Hold", "1 A Raise"]),
        (
            "merged_across.xlsx",
            "agents",
            ["1 Ann Hold", "1 Bo Hold", "1 Cy Hold", "2 Ann Raise", "2 Bo Hold", "2 Cy Hold"],
        ),
    ],
)
def test_wide_tables(given, wide, expected):
    assert rows(read_log(source(given), wide=wide)) == expected


def test_a_merged_block_counts_everywhere_and_a_merged_title_or_note_nowhere():
    lines = [["Votes"], ["meeting", "A", "B"], [1, "Hold"], [2], ["Source: minutes"]]
    log = read_log(workbook(lines, merge=["A1:C1", "B3:C4", "A5:C5"]), wide="agents")
    assert rows(log) == ["1 A Hold", "1 B Hold", "2 A Hold", "2 B Hold"]


def test_a_sheet_of_something_else_and_errors_in_unused_cells_do_no_harm():
    other = [["meeting", "truth", "cpi"], [1, "Hold", "=1/0"]]
    assert rows(read_log(workbook(other, [[*HEAD, "x"], [1, "A", "Hold", "#DIV/0!"]]))) == ["1 A Hold"]


def test_a_failed_lookup_is_no_missing_vote_but_may_be_missing_evidence():
    with pytest.raises(HawkdoveError, match="#N/A at C3"):
        read_log(workbook([HEAD, [1, "A", "Hold"], [1, "B", "#N/A"]]))
    evidence = workbook([["meeting", "x"], [1, 5], [2, "#N/A"], [3, 7]])
    log = read_log(CASES / "three_meetings.csv", evidence=evidence)
    np.testing.assert_array_equal(log.evidence["x"], [5, np.nan, 7])
    with pytest.raises(HawkdoveError, match=r"at B2.*uncalculated"):
        read_log(log, evidence=workbook([["meeting", "x"], [1, "=2+3"], [2, 1], [3, 7]]))


def test_rows_past_a_long_gap_keep_their_numbers_and_merges():
    far = {"A5000": 2, "B5000": "B", "C5000": "Raise", "B5001": "C", "C5001": "Lower"}
    log = read_log(workbook([HEAD, [1, "A", "Hold"]], merge=["A5000:A5001"], cells=far))
    assert rows(log) == ["1 A Hold", "2 B Raise", "2 C Lower"]
    with pytest.raises(HawkdoveError, match=r"row 1048576.*'meeting' is empty"):
        read_log(workbook([HEAD, [1, "A", "Hold"]], cells={"XFD1048576": "x"}))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("thousands_dot.tsv", {"x": [1250, 980, 2300], "y": [3.1, 2.5, 1.5]}),
        ("eighths_semicolon.csv", {"rate": [5.125, 5.375, 5.625], "inflation": [3.1, 2.5, 2.4]}),
        ("meeting;x\n1;5,125\n2;5\n3;5,625\n", {"x": [5.125, 5, 5.625]}),
        ("meeting,x\n1,5.125\n2,5\n3,5.625\n", {"x": [5.125, 5, 5.625]}),
        ("meeting;x;y\n1;5.125;1.5\n2;5;1\n3;5.625;1\n", {"x": [5.125, 5, 5.625], "y": [1.5, 1, 1]}),
        ('meeting,x,y\n1,"1,250",1.5\n2,980,1\n3,7,1\n', {"x": [1250, 980, 7], "y": [1.5, 1, 1]}),
        ("meeting,x,y\n1,TRUE,Y\n2,NA,n\n3,FALSE,-\n", {"x": [1, np.nan, 0], "y": [1, 0, np.nan]}),
    ],
)
def test_numbers_in_evidence(given, expected):
    evidence = read_log(CASES / "three_meetings.csv", evidence=source(given)).evidence
    pd.testing.assert_frame_equal(evidence.reset_index(drop=True), pd.DataFrame(expected, dtype=float))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("numbers_as_text.csv", "line 2: '250K' in column 'payrolls' is not a number"),
        ("footnote_digit.csv", "line 3: '180²'"),
        ("meeting,x\n1,5.25-5.50\n2,5 to 5.25\n3,4.75-5.00\n", "line 2.*not a number"),
        ("meeting,x\n1,$1.2bn\n2,<0.1\n3,3.1 (p)\n", "line 2.*not a number"),
        ("meeting\tx\n1\t1.250\n2\t980\n3\t2.300\n", "line 2.*thousands separator"),
    ],
)
def test_figures_that_are_no_numbers_are_not_fitted_as_words(given, message):
    with pytest.raises(HawkdoveError, match=message):
        read_log(CASES / "three_meetings.csv", evidence=source(given))


def test_dates_and_periods_in_evidence_stay_text():
    text = "meeting,out,period\n1,2024-01-31,2024Q1\n2,5 Mar 2024,2024Q1\n3,2024-05-01,2024Q2\n"
    evidence = read_log(CASES / "three_meetings.csv", evidence=source(text)).evidence
    assert evidence.iloc[1].tolist() == ["5 Mar 2024", "2024Q1"]


@pytest.mark.parametrize("evidence", ["eu_evidence.csv", "date,x\n1/1/2024,1\n5/3/2024,2\n3/5/2024,3\n"])
def test_ambiguous_dates_are_not_joined_by_their_spelling(evidence):
    with pytest.raises(HawkdoveError, match=r"the log.*'3/5/2024'.*ambiguous"):
        read_log(CASES / "us_log.csv", evidence=source(evidence))


def test_the_same_ambiguous_dates_on_both_sides_are_names():
    log = read_log(CASES / "us_log.csv", evidence=source("date,x\n5/3/2024,2\n3/5/2024,3\n"))
    assert log.evidence["x"].tolist() == [3, 2]


@pytest.mark.parametrize("version", [114, 118])
def test_stata_files_and_damaged_ones(version):
    frame = pd.DataFrame({"meeting": pd.to_datetime(["2024-01-31"]), "agent": "José", "label": "Hold"})
    frame.to_stata(saved := io.BytesIO(), version=version, write_index=False, convert_dates={"meeting": "td"})
    data = saved.getvalue()
    assert rows(read_log(io.BytesIO(data))) == ["2024-01-31 José Hold"]
    for size in 20, 100, len(data) // 2:
        with pytest.raises(HawkdoveError, match="Stata"):
            read_log(io.BytesIO(data[:size]))
