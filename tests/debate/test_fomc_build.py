import json
import time

import filelock
import pandas as pd
import pytest
from fomc_replay import MADE_UP_REVISION, Replay, article, made_pages, real_pages, serving

import hawkdove as hd
from debate.fomc import fetch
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
def sites(replay):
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
    assert [gap[:12] for gap in built.gaps] == ["No roll call"]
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
    with fetch.client() as http:
        site = fetch.Site(sites["board_url"], http, tmp_path, pause=2)
        for _ in range(2):
            site.get("/monetarypolicy/fomccalendars.htm", str, fresh=True)
    assert all(most / 2 <= wait <= most for wait, most in zip(waits, [0, 30, 8, 2], strict=True))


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
