import re

import numpy as np
import pandas as pd
import pytest
from fomc_replay import real_pages

from debate.fomc import series
from debate.fomc.download import beige_books, calendars, statements


@pytest.fixture(scope="module")
def data(shared):
    return shared / "fomc"


@pytest.fixture(scope="module")
def sections(data):
    return pd.read_csv(data / "beige_book.csv.gz").set_index(["release_date", "section"])["text"].sort_index()


@pytest.fixture(scope="module")
def releases(data):
    return pd.read_csv(data / "beige_book_releases.csv").set_index("release_date")


@pytest.fixture(scope="module")
def texts(data):
    return pd.read_csv(data / "statements.csv.gz").set_index("date")["text"]


@pytest.fixture
def served(data, tmp_path):
    def matching(pattern):
        for place, content in real_pages(data / "raw").items():
            if found := re.search(pattern, place):
                (tmp_path / "page").write_bytes(content)
                yield found[1], tmp_path / "page"

    return matching


def words(text):
    return re.findall("[A-Za-z0-9]+", text)


def roll_call(text):
    return statements.assenting_votes(text) + statements.dissenting_votes(text)


def test_beige_books_in_all_four_layouts(served, sections, releases):
    sizes = []
    for digits, path in served(r"beigebook.*?(\d{6,8})"):
        (day,) = releases.index[releases["html_url"].str.contains(rf"{digits}\D", na=False)]
        book = beige_books.parse_beige_book(path)
        assert {name: words(text) for name, text in book.items()} == {
            name: words(sections[day, name]) for name in book
        }
        sizes.append(len(book))
    assert sorted(sizes) == [1] * 3 + [13] * 9


def test_every_overview(sections, releases):
    assert (
        sections.xs("summary", level="section").map(beige_books.overview).to_dict()
        == releases["overview"].to_dict()
    )


def test_year_indexes(served, releases):
    found = {}
    for _, path in served(r"beige-?book(\d{4}|-default)\.htm"):
        found |= beige_books.parse_index(path)[1]
    assert len(found) == 7 + 6 * 8 + 5
    for day, link in found.items():
        assert releases["html_url"][f"{day:%Y-%m-%d}"].endswith(link.replace("FullReport", "default"))


def test_the_calendar(served, data):
    events = next(calendars.parse_calendar(path) for _, path in served("(fomccalendars)"))
    held = sorted(f"{event.day:%Y-%m-%d}" for event in events if event.statement)
    assert held == [*pd.read_csv(data / "meetings.csv").query("date > '2021'")["date"], "2026-07-29"]
    assert all(event.statement.endswith(f"{event.day:%Y%m%d}a.htm") for event in events if event.statement)


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("February 1-2 Meeting - 2000", [("2000-02-02", True)]),
        ("July 31-August 1  Meeting - 2012", [("2012-08-01", True)]),
        ("Jan/Feb 31-1 Meeting - 2017", [("2017-02-01", True)]),
        ("January 21 Conference Call - 2008", [("2008-01-22", False)]),
        ("January 21 (unscheduled) - 2008", [("2008-01-22", False)]),
        ("March 17-18 (cancelled) Meeting - 2020", []),
        ("March 19 (notation vote) - 2020", []),
    ],
)
def test_headings_of_earlier_years(tmp_path, heading, expected):
    link = "/20080122b.htm" if "2008" in heading else "/decision.htm"
    links = f"<a href='/goals.htm'>Statement on Longer-Run Goals</a><a href='{link}'>Statement</a>"
    (tmp_path / "page").write_text(f"<div><h5>{heading}</h5></div><p>{links}</p>")
    entries = calendars.parse_past_calendar(tmp_path / "page", int(heading[-4:]))
    assert [(f"{e.day:%Y-%m-%d}", e.scheduled) for e in entries if not e.cancelled] == expected
    assert all(e.statement == link for e in entries)


def test_statement_pages(served, texts):
    found = {digits: statements.parse_statement(path) for digits, path in served(r"monetary(\d{8})a")}
    assert len(found) == 9
    for digits, text in found.items():
        expected = texts[f"{pd.Timestamp(digits.replace('20070618', '20070628')):%Y-%m-%d}"]
        assert words(text)[:100] == words(expected)[:100]
        assert roll_call(text) == roll_call(expected)
        assert statements.target(text) == statements.target(expected)


def test_every_target_roll_call_and_preferred_move(data, texts):
    meetings = pd.read_csv(data / "meetings.csv").set_index("date").loc["2000":]
    votes = (
        pd.read_csv(data / "votes.csv")
        .query("meeting_date >= '2002-03-19'")
        .set_index(["meeting_date", "member"])
    )
    dissent, unread = {}, []
    for day, meeting in meetings.iterrows():
        assert statements.target(texts[day]) == (meeting["rate_after_lower"], meeting["rate_after_upper"])
        assert statements.stated_change_bp(texts[day]) in (None, meeting["change_bp"])
        for ballot in roll_call(texts[day]):
            dissent[day, ballot.member] = ballot.reason is not None
            if ballot.reason:
                move = statements.preferred_move(
                    ballot.reason, meeting["rate_before_upper"], meeting["change_bp"]
                )
                vote = votes.loc[day, ballot.member]
                if np.isnan(move[0]):
                    unread.append(ballot.member)
                else:
                    np.testing.assert_equal(
                        move,
                        ({"Lower": -1, "Hold": 0, "Raise": 1}[vote["vote"]], vote["preferred_change_bp"]),
                    )
    assert dissent == votes["dissent"].to_dict()
    assert unread == ["Poole", "Fisher", "Plosser"]


@pytest.mark.parametrize(
    ("reason", "move"),
    [
        ("A B, who preferred a 1/2 percentage point cut.", (-1, -50)),
        ("A B, who wanted a quarter-point increase in the target.", (np.nan, np.nan)),
        ("A B, who favored lowering the target range by 25 basis points.", (np.nan, np.nan)),
        ("A B, who opposed additional asset purchases.", (0, 0)),
    ],
)
def test_new_wording_is_read_or_left_empty_but_never_taken_for_hold(reason, move):
    np.testing.assert_equal(statements.preferred_move(reason, 3, 0), move)


@pytest.mark.parametrize(
    "change",
    [
        lambda page: page.replace(b">HTML<", b">Web version, May 12<"),
        lambda page: page.replace(b"Statement:", b"Policy decision").replace(b">HTML<", b">Read<"),
        lambda page: page.replace(b" FOMC Meetings", b" meetings").replace(b' id="year"', b""),
        lambda page: re.sub(rb"</?strong>", b"", page),
    ],
)
def test_calendars_and_indexes_read_the_same_in_other_words(served, change):
    for pattern, parse in {
        "(fomccalendars)": calendars.parse_calendar,
        "beige-?book(2008|-default).htm": beige_books.parse_index,
    }.items():
        for _, path in served(pattern):
            expected = parse(path)
            path.write_bytes(change(path.read_bytes()))
            assert parse(path) == expected


@pytest.mark.parametrize(
    "words", ["a 9 – 3 vote", "a 9-3 vote", "a 9\xa0— 3 vote", "a 9-to-3 vote", "a vote of 9 to 3"]
)
def test_a_count_of_votes(words):
    assert statements.vote_count(f"The Committee approved the following statement by {words}:") == (9, 3)


def test_only_the_roll_call_that_fits_the_statement_is_taken_from_the_minutes():
    dissents = statements.dissenting_votes("Voting against the action was Cy D. Eve, who wanted a cut.")
    other = "Voting for this action: Al Bo, Cy D. Eve, and Fay Gu.\nVoting against this action: None.\n"
    policy = "Voting for this action: Al Bo, Chair; and Fay Gu, Jr.\nVoting against this action: Cy D. Eve.\n"

    def members(text, count):
        return [vote.member for vote in statements.assenting_votes_in_minutes(text, dissents, count)]

    assert members(other + policy + other, 2) == members(policy, None) == ["Bo", "Gu"]
    assert members(other, 3) == members(policy, 3) == members(policy + policy.replace("Gu", "Ho"), 2) == []


def test_a_real_alfred_reply_and_both_fred_headers(data):
    vintage = series.read_monthly(data / "raw/vintages/alfred_UNRATE_20260330.csv", "UNRATE_20260330")
    assert (str(vintage.index[-1]), vintage.iloc[-1], np.isnan(vintage["2025-10"])) == ("2026-02", 4.4, True)
    assert series.read_monthly(data / "raw/fred/UNRATE_old_header.csv", "UNRATE")["1948-02"] == 3.8
