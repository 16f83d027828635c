import json
import logging
import re
import shutil
import time

import filelock
import pandas as pd
import pytest
from fomc_replay import API_KEY, MADE_UP_REVISION, Replay, article, made_pages, real_pages, serving

import hawkdove as hd
from debate.fomc.download.sites import Site, http_client
from hawkdove.cli import main

LAST = "2026-06-17"
FACTS = [
    "date",
    "scheduled",
    "change_bp",
    "decision",
    "rate_before_upper",
    "rate_after_lower",
    "rate_after_upper",
]


@pytest.fixture(scope="module")
def pages(shared):
    return made_pages(shared / "fomc") | real_pages(shared / "fomc/raw")


@pytest.fixture(scope="module")
def tidy(shared):
    return hd.fomc.load(shared / "fomc")


@pytest.fixture
def replay(shared, pages):
    return Replay(shared / "fomc", pages)


@pytest.fixture
def sites(replay, monkeypatch):
    monkeypatch.delenv("FRED_API_KEY", raising=False)
    with serving(replay) as arguments:
        yield arguments


def small(folder, sites, **options):
    return hd.fomc.build(folder, "2023-06", "2023-07", **{"votes": False, **sites, **options})


def assert_like_the_tidy_tables(built, tidy, since, until):
    expected = tidy.meetings[tidy.meetings["date"].between(built.meetings["date"].min(), until)]
    pd.testing.assert_frame_equal(built.meetings[FACTS], expected[FACTS].reset_index(drop=True))
    for ours, theirs in zip(built.briefings(since), tidy.briefings(since, until), strict=True):
        assert (ours.case, ours.truth, ours.revised) == (theirs.case, theirs.truth, ())
        assert [ours.fields[name] for name in ("month", "rates")] == [
            theirs.fields["month"],
            theirs.fields["rates"],
        ]
        assert ours.fields["text"].split() == theirs.fields["text"].split()
        assert list(built.beige_book(ours.case)) == list(tidy.beige_book(ours.case))


@pytest.mark.slow
def test_a_year_with_unscheduled_cuts_matches_the_tidy_tables(tmp_path, sites, tidy):
    built = hd.fomc.build(tmp_path, "2008", "2008", **sites)
    assert_like_the_tidy_tables(built, tidy, "2008", "2008-12-31")
    assert built.gaps == ()
    pd.testing.assert_frame_equal(
        built.dissents().votes.drop(columns="justification").set_index(["meeting", "agent"]).sort_index(),
        tidy.dissents("2008", "2008")
        .votes.drop(columns="justification")
        .set_index(["meeting", "agent"])
        .sort_index(),
    )
    assert built.evidence(["2008-01-22", "2008-10-08"]).attrs["revised"] == {}


@pytest.mark.slow
def test_every_year_matches_the_tidy_tables(tmp_path, replay, sites, tidy):
    built = hd.fomc.build(tmp_path, until=LAST, **sites)
    assert_like_the_tidy_tables(built, tidy, None, LAST)
    assert len(built.meetings) == 220
    assert 1150 < len(replay.asked) == len(set(replay.asked)) < 1250
    assert [gap[:4] for gap in built.gaps] == ["UNRA", "CPIA", "http", "No r"]
    assert "fomcminutes20260617.htm is not there" in built.gaps[2]
    assert re.search("blank for 2025-10.*federal funding.*change of 2026-10", built.gaps[1])
    both = built.votes.merge(tidy.votes, on=["meeting_date", "member"])
    assert len(both) == len(built.votes) == (tidy.votes["meeting_date"] >= "2002-03-19").sum()
    assert (both["dissent_x"] == both["dissent_y"]).all()
    for column, unread in {"vote": 3, "preferred_change_bp": 1, "dissent_direction": 3}.items():
        ours, theirs = both[f"{column}_x"], both[f"{column}_y"]
        assert (ours == theirs)[ours.notna()].all()
        assert (ours.isna() & theirs.notna()).sum() == unread
    assert [b.case for b in built.briefings(sample="paper")] == [
        b.case for b in tidy.briefings(sample="paper")
    ]


@pytest.mark.slow
def test_the_statement_gives_the_rate_that_fred_lacks_and_the_next_meeting_is_briefed(
    tmp_path, replay, sites, tidy
):
    calendar = "/monetarypolicy/fomccalendars.htm"
    replay.pages[calendar] = replay.pages[calendar].replace(
        b'href="/newsevents/pressreleases/monetary20260729', b'x="'
    )
    built = hd.fomc.build(tmp_path, "2026-06", votes=False, **sites)
    assert built.meetings.tail(1)[FACTS].values.tolist() == tidy.meetings.tail(1)[FACTS].values.tolist()
    (coming,) = built.briefings(upcoming=True)
    assert (coming.case, coming.truth) == ("2026-07-29", None)


@pytest.mark.slow
def test_a_range_that_starts_with_an_unscheduled_meeting_has_its_text(tmp_path, sites, tidy):
    built = hd.fomc.build(tmp_path, "2008-10-01", "2008-10-09", votes=False, **sites)
    assert (
        built.evidence("2008-10-08", text=True)["text"][0]
        == tidy.evidence("2008-10-08", text=True)["text"][0]
    )


@pytest.mark.slow
def test_briefings_show_the_vintage_of_the_beige_books_day(tmp_path, replay, sites, tidy):
    june = small(tmp_path, sites).briefings()[0]
    revised = tidy.briefings("2023-06", "2023-06")[0]
    assert june.evidence["unemployment"] == pytest.approx(revised.evidence["unemployment"] - MADE_UP_REVISION)
    assert any("id=UNRATE&vintage_date=2023-05-31" in asked for asked in replay.asked)


@pytest.mark.slow
def test_a_reply_that_ignores_the_vintage_date_is_flagged_and_not_kept(tmp_path, replay, sites):
    latest = (replay.raw / "fred/UNRATE.csv").read_bytes()
    replay.trouble = lambda path: (200, {}, latest) if "alfredgraph.csv?id=UNRATE" in path else None
    built = small(tmp_path, sites)
    assert {briefing.revised for briefing in built.briefings()} == {("UNRATE",)}
    assert "UNRATE_20230531" in built.gaps[0]
    replay.trouble = lambda path: None
    assert small(tmp_path, sites).gaps == ()


def test_an_interrupted_build_resumes_and_asks_for_no_settled_page_twice(tmp_path, replay, sites):
    replay.trouble = lambda path: (503, {}, b"") if "vintage_date=2023-07" in path else None
    with pytest.raises(hd.HawkdoveError, match=r"HTTP 503.*same command"):
        small(tmp_path, sites)
    assert not (tmp_path / "meetings.csv").exists()
    before, replay.asked, replay.trouble = set(replay.asked), [], lambda path: None
    assert len(small(tmp_path, sites).briefings()) == 2
    again = before & set(replay.asked)
    assert again
    assert all(
        any(word in path for word in ("calendars", "default", "fredgraph", "2023-07")) for path in again
    )


def test_requests_are_spaced_and_wait_as_long_as_they_are_told(tmp_path, replay, sites, monkeypatch):
    waits, replies = [], iter([(429, {"Retry-After": 30}, b""), (500, {}, b"")])
    monkeypatch.setattr(time, "sleep", waits.append)
    replay.trouble = lambda path: next(replies, None)
    with http_client() as http:
        site = Site(sites["board_url"], http, tmp_path, pause=2)
        for _ in range(2):
            site.get("/monetarypolicy/fomccalendars.htm", str, fresh=True)
    assert [wait for wait in waits if wait > 2] == [30, 8]
    assert 0 < waits[-1] <= 2


def test_a_refusal_is_not_retried(tmp_path, replay, sites):
    replay.trouble = lambda path: (403, {}, b"")
    with pytest.raises(hd.HawkdoveError, match="HTTP 403"):
        small(tmp_path, sites)
    assert len(replay.asked) == 1


@pytest.mark.slow
def test_a_page_that_is_no_beige_book_is_a_gap(tmp_path, replay, sites):
    replay.pages["/monetarypolicy/beigebook20230531.htm"] = article("Down for maintenance.").encode()
    built = small(tmp_path, sites)
    assert [briefing.case for briefing in built.briefings()] == ["2023-07-26"]
    assert "2023-05-31 is left out" in hd.fomc.load(tmp_path).gaps[-1]


@pytest.mark.slow
def test_a_build_never_replaces_somebodys_own_table(tmp_path, replay, sites):
    small(tmp_path, sites)
    edited = (tmp_path / "meetings.csv").read_text().replace("FRED", "checked")
    (tmp_path / "meetings.csv").write_text(edited)
    replay.asked.clear()
    with pytest.raises(hd.HawkdoveError, match=r"meetings\.csv.*another folder"):
        small(tmp_path, sites)
    assert ((tmp_path / "meetings.csv").read_text(), replay.asked) == (edited, [])


def test_a_second_builder_is_refused(tmp_path, sites):
    with filelock.FileLock(tmp_path / "cache/lock"), pytest.raises(hd.HawkdoveError, match="Another build"):
        small(tmp_path, sites)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "1994"}, "start in 2000"),
        ({"since": "2019", "until": "2018"}, "is after until"),
        ({"since": "2031"}, "no meeting in that range"),
        ({"pause": -1}, "cannot be -1"),
        ({"board_url": "mirror"}, "not a web address"),
    ],
)
def test_bad_arguments(tmp_path, sites, options, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        hd.fomc.build(tmp_path, **sites | options)


@pytest.mark.slow
def test_the_command(tmp_path, sites, capsys):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in sites.items()]
    range_ = ["--since", "2023-06", "--until", "2023-07"]
    assert main(["data", str(tmp_path), *range_, "--no-vintages", "--no-votes", "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["meetings"] == [
        {"year": 2023, "Hold": 1, "Raise": 3, "beige_books": 2}
    ]
    assert hd.fomc.load(tmp_path).briefings()[0].revised == ("UNRATE", "CPIAUCSL")


CALENDAR = "/monetarypolicy/fomccalendars.htm"


def edit(replay, path, pattern, new):
    replay.pages[path], count = re.subn(pattern, new, replay.pages[path], flags=re.DOTALL)
    assert count


def facts(tables):
    return tables.meetings[FACTS].values.tolist()


def summer_of_2023(tidy):
    return tidy.meetings.query("'2023-03' < date < '2023-08'")[FACTS].values.tolist()


@pytest.mark.slow
def test_meetings_and_beige_books_outlast_new_link_texts(tmp_path, replay, sites, tidy):
    edit(replay, "/monetarypolicy/fomchistorical2008.htm", b">Statement<", b">Policy statement (HTML)<")
    edit(replay, "/monetarypolicy/beigebook2008.htm", b">HTML<", b">Full report<")
    built = hd.fomc.build(tmp_path, "2008-01", "2008-03", votes=False, **sites)
    assert_like_the_tidy_tables(built, tidy, "2008-01", "2008-03-31")
    assert built.gaps == ()


@pytest.mark.slow
@pytest.mark.parametrize("statement_is_there", [True, False])
def test_a_meeting_that_loses_its_link_keeps_its_decision(tmp_path, replay, sites, tidy, statement_is_there):
    edit(replay, CALENDAR, rb'href="[^"]*monetary20230614a.htm"', b"")
    if not statement_is_there:
        del replay.pages["/newsevents/pressreleases/monetary20230614a.htm"]
    built = small(tmp_path, sites, votes=True, vintages=False)
    assert facts(built) == summer_of_2023(tidy)
    assert built.votes["meeting_date"].nunique() == 1 + statement_is_there
    assert ("2023-06-14" in " ".join(built.gaps)) != statement_is_there


def download_indicators_by_hand(replay, folder):
    """A site that has refused once is not asked again."""
    for name in ("UNRATE", "CPIAUCSL"):
        shutil.copy(replay.raw / f"fred/{name}.csv", folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("heading", "fred", "message"),
    [
        ("January 21", 200, "moving by -75 basis points on 2008-01-22"),
        ("January 21", 403, "statement of 2008-01-30 moves the target by -50"),
        ("June 25", 200, "Beige Book came out on 2008-06-11"),
    ],
)
def test_a_meeting_that_the_calendar_lacks_stops_the_build_until_it_is_back(
    tmp_path, replay, sites, pages, heading, fred, message
):
    year = "/monetarypolicy/fomchistorical2008.htm"
    edit(replay, year, f"<h5>{heading}.*?</p>".encode(), b"")
    replay.trouble = lambda path: (fred, {}, b"") if fred != 200 and "DFEDTAR" in path else None
    download_indicators_by_hand(replay, tmp_path)
    since, until = ("2008-06", "2008-08") if "June" in heading else ("2008-01", "2008-01")
    options = {"votes": False, "vintages": False, **sites}
    with pytest.raises(hd.HawkdoveError, match=message):
        hd.fomc.build(tmp_path, since, until, **options)
    replay.pages[year] = pages[year]
    lost = "2008-06-25" if "June" in heading else "2008-01-22"
    assert pd.Timestamp(lost) in hd.fomc.build(tmp_path, since, until, **options).meetings["date"].tolist()


@pytest.mark.slow
def test_a_meeting_without_a_beige_book_is_named_and_tried_again(tmp_path, replay, sites, pages):
    index = "/monetarypolicy/beigebook2023.htm"
    edit(replay, index, rb'href="[^"]*beigebook202307.htm"', b"")
    (gap,) = small(tmp_path, sites, vintages=False).gaps
    assert "no Beige Book for 2023-07-26" in gap
    replay.pages[index] = pages[index]
    assert small(tmp_path, sites, vintages=False).briefed == ["2023-06-14", "2023-07-26"]


def refusing(replay, reply=(403, {}, b""), words=("/graph/",)):
    replay.trouble = lambda path: reply if any(word in path for word in words) else None


def test_when_fred_refuses_the_rest_is_written_and_files_by_hand_complete_it(tmp_path, replay, sites, tidy):
    refusing(replay)
    with pytest.raises(hd.HawkdoveError, match=r"HTTP 403.*FRED_API_KEY.*by hand"):
        small(tmp_path, sites)
    assert facts(hd.fomc.load(tmp_path)) == summer_of_2023(tidy)
    assert sum("/graph/" in path for path in replay.asked) == 2
    (tmp_path / "fred").mkdir()
    shutil.copy(replay.raw / "fred/UNRATE_old_header.csv", tmp_path / "fred/UNRATE.csv")
    shutil.copy(replay.raw / "fred/UNRATE.csv", tmp_path / "fred/UNRATE (1).csv")
    own = shutil.copy(replay.raw / "fred/CPIAUCSL.csv", tmp_path / "CPIAUCSL.csv")
    built = small(tmp_path, sites)
    assert [b.evidence for b in built.briefings()] == [
        b.evidence for b in tidy.briefings("2023-06", "2023-07")
    ]
    assert "UNRATE (1).csv, which ends at 2026-04" in " ".join(built.gaps)
    assert own.read_bytes() == (replay.raw / "fred/CPIAUCSL.csv").read_bytes()


@pytest.mark.slow
def test_the_statements_alone_give_every_decision(tmp_path, replay, sites, tidy):
    refusing(replay, words=["DFEDTAR"])
    download_indicators_by_hand(replay, tmp_path)
    for path in [path for path in replay.pages if re.search(r"beigebook20(0[1-9]|[12]\d)\.htm", path)]:
        del replay.pages[path]  # their books would only make the test slow
    built = hd.fomc.build(tmp_path, until=LAST, votes=False, vintages=False, **sites)
    assert facts(built) == facts(tidy)[1:]


@pytest.mark.slow
@pytest.mark.parametrize("reply", [(503, {}, b""), (200, {}, b"<html>Are you a robot?</html>")])
def test_a_later_refusal_loses_nothing(tmp_path, replay, sites, reply):
    small(tmp_path, sites, votes=True)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.suffix != ".json"}
    refusing(replay, reply, ["/graph/", ".xlsx"])
    assert "DFEDTARU comes from" in " ".join(small(tmp_path, sites, votes=True).gaps)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.slow
def test_the_record_of_dissents_can_be_downloaded_by_hand(tmp_path, replay, sites):
    refusing(replay, words=[".xlsx"])
    with pytest.raises(hd.HawkdoveError, match=r"by hand.*--no-votes"):
        small(tmp_path, sites, votes=True, vintages=False)
    shutil.copy(replay.raw / "votes/FOMC_Dissents_Data.xlsx", tmp_path)
    assert len(small(tmp_path, sites, votes=True, vintages=False).votes) == 22


def holds_the_key(folder, *texts):
    files = [str(path).encode() + path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    return any(API_KEY[1:].encode() in each for each in [*files, *map(str.encode, texts)])


@pytest.mark.slow
def test_the_api_gives_the_same_tables_and_its_key_is_written_nowhere(
    tmp_path, replay, sites, monkeypatch, caplog
):
    small(tmp_path / "web", sites)
    refusing(replay)
    monkeypatch.setenv("FRED_API_KEY", f" {API_KEY}\n")
    with caplog.at_level(logging.DEBUG):
        assert small(tmp_path / "api", sites).gaps == ()
    for path in (tmp_path / "web").glob("*.csv"):
        assert (tmp_path / "api" / path.name).read_bytes() == path.read_bytes()
    assert "series_id=UNRATE" in caplog.text
    assert not holds_the_key(tmp_path, caplog.text)


@pytest.mark.slow
@pytest.mark.parametrize("status", [400, 302, 500])
def test_a_rejected_key_reaches_no_message_and_follows_no_redirect(
    tmp_path, replay, sites, monkeypatch, caplog, status
):
    monkeypatch.setenv("FRED_API_KEY", API_KEY)
    replay.trouble = lambda path: (
        (status if "api_key" in path else 403, {"Location": f"/moved?{path}"}, path.encode())
        if path.startswith(("/fred/", "/graph/"))
        else None
    )
    with caplog.at_level(logging.DEBUG), pytest.raises(hd.HawkdoveError, match=f"HTTP {status}") as caught:
        small(tmp_path, sites)
    assert not holds_the_key(tmp_path, caplog.text, str(caught.value))
    assert not any(path.startswith("/moved") for path in replay.asked)


@pytest.mark.slow
def test_votes_since_statements_name_only_the_dissenters(tmp_path, replay, sites):
    """The statement of July, the minutes and the members' names are made up."""
    names = [f"Ann B. Member{letter}" for letter in "abcdefghijkl"]

    def minutes(assents, dissents):
        return (
            f"<div id='article'><p><strong>Voting for this action</strong><strong>: </strong>"
            f"{', '.join(assents[:-1])},<sup>3</sup> and {assents[-1]}.</p>"
            f"<p><strong>Voting against this action:</strong> {dissents}.</p></div>"
        ).encode()

    replay.pages["/monetarypolicy/fomcminutes20260617.htm"] = minutes(names, "None")
    replay.pages["/newsevents/pressreleases/monetary20260729a.htm"] = article(
        "The Federal Open Market Committee approved the following statement for release by a 10 – 2 vote:\n"
        "The Committee decided to maintain the target range for the federal funds rate at 3-1/2 to 3-3/4 "
        f"percent.\nVoting against the monetary policy action were {names[0]} and {names[1]}, who preferred "
        "to raise the target range for the federal funds rate by 1/4 percentage point at this meeting."
    ).encode()

    def counted():
        built = hd.fomc.build(tmp_path, "2026-06", vintages=False, **sites)
        return built.votes.groupby([built.votes["meeting_date"].dt.month, "vote"]).size().to_dict(), built

    counts, built = counted()
    assert counts == {(6, "Hold"): 12, (7, "Raise"): 2}
    assert "2026-07-29 hold only the dissenters" in built.gaps[-1]
    link = b'<a href="/monetarypolicy/fomcminutes20260729.htm">HTML</a>'
    edit(replay, CALENDAR, rb'(?=<a href="[^"]*fomcpresconf20260729)', link)
    replay.pages["/monetarypolicy/fomcminutes20260729.htm"] = minutes(names[2:], " and ".join(names[:2]))
    counts, built = counted()
    assert counts == {(6, "Hold"): 12, (7, "Hold"): 10, (7, "Raise"): 2}
    assert built.dissents().votes.query("label == 'tighter'")["agent"].tolist() == ["Membera", "Memberb"]
