import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefs.io import files
from beliefs.io.dates import to_dates
from beliefs.io.numbers import to_numbers
from beliefs.io.tables import read_table
from hawkdove import HawkdoveError

CLEAN = 'name,vote,why\nNA,None,"slow, then fast"\nHøyland,5,\n'
CELLS = [["NA", "None", "slow, then fast"], ["Høyland", "5", ""]]
FRAME = pd.DataFrame(CELLS, columns=["name", "vote", "why"])


def cells_of(source, **options):
    table = read_table(source, ["name", "vote", "why"], **options)
    return table[["name", "vote", "why"]].fillna("").to_numpy().tolist()


def column(*cells):
    return pd.Series(cells, pd.Index(range(2, len(cells) + 2), name="line"), "str", "x")


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(FRAME.to_csv(sep=separator, index=False).encode() for separator in ";\t|"),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n")),
        gzip.compress(CLEAN.encode(), mtime=0),
        f"Votes, by name\nName,Exported today\n\n{CLEAN}\nSource: minutes, 2024\n".encode(),
        f"sep=,\n{CLEAN}Total,5,\n".encode(),
        f"```csv\n{CLEAN}```\n".encode(),
        CLEAN.replace("name,vote,why", " Name , VOTE,Why").replace('None,"', 'None, "').encode(),
        CLEAN.replace("Høy", "name,vote,why\nHøy").encode(),
        FRAME.to_json(orient="records", lines=True).encode(),
        FRAME.to_json(orient="records", indent=2).encode(),
        FRAME.to_json().encode(),
        FRAME.to_parquet(),
        FRAME.set_index("name").to_parquet(),
    ],
    ids=lambda data: str(len(data)),
)
def test_files_as_people_save_them(data):
    assert cells_of(io.BytesIO(data)) == CELLS


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["About this file"])
    sheet = book.create_sheet("Votes")
    day = datetime.datetime(2024, 1, 31)
    for row in ["Title"], [], [None, "Name", "vote", "why"], [None, day, 5.0, "NA"], [None, None, 0.25]:
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    book.save(path)
    assert cells_of(path) == [["2024-01-31", "5", "NA"], ["2024-01-31", "0.25", ""]]
    assert list(read_table(path, ["name"]).index) == [4, 5]
    book.copy_worksheet(sheet).title = "Rerun"
    book.save(path)
    with pytest.raises(HawkdoveError, match="several sheets"):
        cells_of(path)
    assert cells_of(f"{path}#rerun") == cells_of(path, sheet="Votes")


def test_lines_count_titles_gaps_and_breaks_inside_cells():
    text = 'Title\n\nname,vote\na,"one\ntwo"\n\nb,x\nc,y\n'
    assert list(read_table(io.StringIO(text), ["name"]).index) == [4, 7, 8]
    assert list(read_table(io.StringIO(text), ["name"], skip=[7]).index) == [4, 8]


def test_half_an_emoji_and_a_long_id_survive_json():
    text = '{"name": "\\ud83d", "vote": 12345678901234567891}\n{"name": "b", "why": null}\n'
    assert cells_of(io.StringIO(text)) == [["?", "12345678901234567891", ""], ["b", "", ""]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"name,vote\na,b\nc,d,e\n", "line 3: 3 cells under a header of 2"),
        (b"name,vote,why\na,b,c\nd,e", "line 3: 2 cells"),
        (b'name,vote\na,"b\nc,d\n', "line 2: a quoted cell"),
        (b"name,vote,Vote\na,b,c\n", "two columns called 'vote'"),
        (b'{"name": 1}\n{"name": \n', "line 2: not valid JSON"),
        (b'{"name": 1}\n[2]\n', "line 2: not a JSON object"),
        (b"\x89PNG\0\0\0", "not text"),
        (b"PAR1 no", "damaged Parquet"),
        (b"PK\x03\x04 no", "not a readable workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "Cannot read"),
    ],
)
def test_broken_files(data, message):
    with pytest.raises(HawkdoveError, match=message):
        cells_of(io.BytesIO(data))


def test_limits(monkeypatch):
    monkeypatch.setattr(files, "MOST_ROWS", 1)
    for source in io.StringIO(CLEAN), io.BytesIO(FRAME.to_parquet()), FRAME:
        with pytest.raises(HawkdoveError, match="the limit"):
            read_table(source)
    monkeypatch.setattr(files, "MOST_BYTES", 1000)
    with pytest.raises(HawkdoveError, match="larger than"):
        read_table(io.BytesIO(gzip.compress(b"a" * 2000, mtime=0)))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "1e3", "+2", None], [1.234, 1000, 2, np.nan]),
        (["1,5", "1.234,5", "1.234", "n/a"], [1.5, 1234.5, 1234, np.nan]),
        (["1,234.5", "1,234", "."], [1234.5, 1234, np.nan]),
        (["1 234 567", "1'234", "１２"], [1234567, 1234, 12]),
        (["−0.5", "(0.5)", "0.5-"], [-0.5] * 3),
        (["5.25%", "5 %", "0"], [5.25, 5, 0]),
        ([None], [np.nan]),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_array_equal(to_numbers(column(*cells), "f"), numbers)


@pytest.mark.parametrize(
    "cells",
    [("2", "1,234"), ("1,5", "2.5"), ("1", "about 2"), ("1", "inf"), ("1", "1e999"), ("0.05", "5%", "0.04")],
)
def test_doubtful_numbers_name_their_line(cells):
    with pytest.raises(HawkdoveError, match="f, line 3"):
        to_numbers(column(*cells), "f")


def test_a_point_before_three_digits_is_doubtful_beside_semicolons():
    with pytest.raises(HawkdoveError, match="thousands"):
        to_numbers(read_table(io.StringIO("a;b\nx;987\ny;1.234\n"))["b"], "f")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_a_frames_numbers_come_back_exactly(values):
    assert list(to_numbers(read_table(pd.DataFrame({"x": values}))["x"], "f")) == values


FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d%b%Y"]
FORMS += ["%A, %B %d, %Y", "%d %B %Y", "%Y-%m-%dT14:00:00-05:00", "%m/%d/%Y 2:00 PM", "%Y年%m月%d日"]


@given(st.lists(st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1))), st.sampled_from(FORMS))
def test_dates(days, form):
    days = [*days, datetime.date(2024, 1, 31)]
    assert list(to_dates(column(*(day.strftime(form) for day in days)), "f").dt.date) == days


def test_other_dates():
    days = to_dates(column("45322", "Sept 3rd, 2024", "2024-02", None), "f").dt.strftime("%F").fillna("")
    assert list(days) == ["2024-01-31", "2024-09-03", "2024-02-01", ""]


@pytest.mark.parametrize(
    "cells", [("01/01/2024", "01/02/2024"), ("31/01/2024", "01/31/2024"), ("2024-01-31", "2024-02-31")]
)
def test_doubtful_dates_name_their_line(cells):
    with pytest.raises(HawkdoveError, match="f, line 3"):
        to_dates(column(*cells), "f")
