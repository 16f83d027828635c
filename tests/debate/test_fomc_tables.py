import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hawkdove as hd
from debate.fomc import indicators, wording

MEETINGS = """date,rate_after_upper
2030-10-30,2.00
2030-12-11,2.25
2031-01-29,2.25
2031-03-19,1.75
2031-04-30,
"""
BOOKS = """release_date,meeting_date,overview
2031-03-05,2031-03-19,"Sales fell in February 2031."
2031-04-16,2031-04-30,Sales rose.
"""
VOTES = """meeting_date,member,dissent,dissent_direction,vote
2031-03-19,A,no,,
2031-03-19,B,no,,
2031-03-19,C,Yes,Tighter,hold
2031-03-19,D,yes,other,
"""


@pytest.fixture(scope="module")
def tables(shared):
    return hd.fomc.load(shared / "fomc")


@pytest.fixture
def own(tmp_path):
    """The least that a user's own folder can hold."""
    for name, text in {"meetings": MEETINGS, "beige_book_releases": BOOKS, "votes": VOTES}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    months = pd.date_range("2029-01-01", "2031-12-01", freq="MS", name="DATE")
    pd.Series(months.month, months, name="UNRATE").to_csv(tmp_path / "UNRATE.csv")
    pd.Series(100 * 1.03 ** months.year.astype(float) / 1.03**2029, months, name="CPIAUCSL").to_csv(
        tmp_path / "CPIAUCSL.csv"
    )
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_users_own_tables(own):
    (briefing,) = hd.fomc.load(own).briefings()
    assert (briefing.case, briefing.truth, briefing.revised) == (
        "2031-03-19",
        "Lower",
        ("UNRATE", "CPIAUCSL"),
    )
    assert briefing.fields == {
        "month": "March",
        "text": "Sales fell in February 2031.",
        "indicators": "Unemployment rate: November 11.0%, December 12.0%, January 1.0%.\n"
        "Inflation (CPI, change over 12 months): November 3.0%, December 3.0%, January 3.0%.",
        "rates": "84 days ago: Raise by 25 basis points, leaving the target at 2.25%.\n"
        "35 days ago: Hold, leaving the target at 2.25%.",
    }
    assert list(briefing.evidence.values()) == [1, -10, 3, 0, 2.25, 0, 25]


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d.%m.%Y"])
def test_a_series_saved_by_a_spreadsheet(own, spelling):
    expected = hd.fomc.load(own).briefings()
    pd.read_csv(own / "UNRATE.csv", parse_dates=["DATE"]).to_csv(
        own / "UNRATE.csv", index=False, sep=";", date_format=spelling
    )
    assert hd.fomc.load(own).briefings() == expected


def test_the_next_meeting(own):
    (coming,) = hd.fomc.load(own).briefings(upcoming=True)
    assert (coming.case, coming.truth, coming.evidence["last_change_bp"]) == ("2031-04-30", None, -50)
    edit(own / "meetings.csv", "2031-04-30,", "2031-04-30,1.75")
    with pytest.raises(hd.HawkdoveError, match="two weeks before"):
        hd.fomc.load(own).briefings(upcoming=True)


@pytest.mark.parametrize(
    ("day", "rate", "revised"), [("0305", 7.7, False), ("0215", 7.7, False), ("0306", 1, True)]
)
def test_a_vintage_is_used_only_if_it_is_not_from_a_later_day(own, day, rate, revised):
    (own / f"UNRATE_2031{day}.csv").write_text(
        f"observation_date,UNRATE_2031{day}\n2030-12-01,.\n2031-01-01,7.7\n"
    )
    (briefing,) = hd.fomc.load(own).briefings()
    assert (briefing.evidence["unemployment"], "UNRATE" in briefing.revised) == (rate, revised)


def test_a_users_own_votes(own):
    tables = hd.fomc.load(own)
    assert tables.dissents().votes["label"].astype("str").fillna("").tolist() == [
        "assent",
        "assent",
        "tighter",
        "",
    ]
    assert tables.preferences().votes["label"].astype("str").fillna("").tolist() == [
        "Lower",
        "Lower",
        "Hold",
        "",
    ]


def test_a_dissents_direction_follows_from_its_preferred_move(own):
    (own / "votes.csv").write_text(
        "meeting_date,member,dissent,preferred_change_bp\n2031-03-19,A,yes,-75\n2031-03-19,B,yes,-25\n"
    )
    assert hd.fomc.load(own).dissents().votes["label"].tolist() == ["easier", "tighter"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("meetings", "rate_after_upper", "rate", "needs the column 'rate_after_upper'"),
        ("meetings", "2031-01-29", "2030-12-11", "line 4.*repeats"),
        ("meetings", "1.75", "175", "line 5.*in percent"),
        ("meetings", ",2.", ",0.02", "too small"),
        ("meetings", "1.75", "lots", "line 5.*lots"),
        ("meetings", "2031-03-19,1.75", "2031-03-19,", "meeting"),
        ("beige_book_releases", "2031-03-05", "2031-03-20", "line 2.*before its meeting_date"),
        ("beige_book_releases", "2031-03-19", "2031-03-18", "not a date in the table of meetings"),
        ("beige_book_releases", '"Sales fell in February 2031."', "", "empty overview"),
        ("UNRATE", "UNRATE", "PAYEMS", "needs the columns"),
        ("UNRATE", "2030-02-01", "2030-01-15", "must be monthly"),
        ("UNRATE", "\n203", "\n201", "no figures"),
        ("votes", "B,no", "A,no", "line 3.*repeats"),
        ("votes", "B,no,,", "B,no,,Hold", "contradicts"),
        ("votes", "dissent_direction,vote", "side,wish", "None of these dissents"),
        ("votes", "B,no", "B,maybe", "maybe"),
        ("votes", "B,no,", "B,no,easier", "no dissent"),
        ("votes", "2031-03-19,B", "2031-03-18,B", "not a decided meeting"),
    ],
)
def test_bad_tables_are_refused(own, name, old, new, message):
    edit(own / f"{name}.csv", old, new)
    with pytest.raises(hd.HawkdoveError, match=message):
        hd.fomc.load(own).dissents(text=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tables: tables.briefings(since="2040"), "No meeting falls"),
        (lambda tables: tables.briefings(since="soon"), "soon"),
        (lambda tables: tables.briefings(sample="papers"), "Did you mean 'paper'"),
        (lambda tables: tables.briefings(sample="paper"), "needs 15 Raise"),
        (lambda tables: tables.evidence(["2031-03-18"]), "nearest is 2031-03-19"),
        (lambda tables: tables.beige_book("2031-03-19"), "no beige_book.csv"),
        (lambda tables: hd.fomc.load(tables.folder / "absent"), "not a folder"),
    ],
)
def test_bad_requests_are_refused(own, call, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        call(hd.fomc.load(own))


def test_a_folder_from_a_newer_version_is_refused(own):
    (own / "hawkdove-data.json").write_text('{"format": 2}')
    with pytest.raises(hd.HawkdoveError, match="newer hawkdove"):
        hd.fomc.load(own)


LATE = {
    ("UNRATE", "2013-09"): "2013-10-22",
    ("UNRATE", "2013-10"): "2013-11-08",
    ("UNRATE", "2025-09"): "2025-11-20",
    ("UNRATE", "2025-11"): "2025-12-16",
    ("UNRATE", "2026-01"): "2026-02-11",
    ("CPIAUCSL", "2013-09"): "2013-10-30",
    ("CPIAUCSL", "2015-01"): "2015-02-26",
    ("CPIAUCSL", "2025-09"): "2025-10-24",
    ("CPIAUCSL", "2025-11"): "2025-12-18",
}


def jobs_report(month):
    """The third Friday after the week of the 12th, or a week later where that would meet New Year."""
    saturday = pd.offsets.Week(weekday=5).rollforward(month.start_time + pd.Timedelta(days=11))
    friday = saturday + pd.Timedelta(days=20)
    return friday + pd.Timedelta(days=7 * (friday.month == 1 and friday.day <= 3))


def test_the_assumed_release_days_are_never_early():
    for month in pd.period_range("1999-01", "2040-12", freq="M"):
        assert indicators.released_by("UNRATE", month) >= jobs_report(month)
    for (series, month), day in LATE.items():
        assert indicators.released_by(series, pd.Period(month)) >= pd.Timestamp(day)


def test_no_meeting_is_shown_anything_before_its_release(shared, tables, tmp_path):
    """Each value is replaced by a code for its month, so whatever is shown tells where it came from."""
    for name in ("meetings.csv", "beige_book_releases.csv"):
        shutil.copy(shared / "fomc" / name, tmp_path)
    months = pd.period_range("1997-01", "2030-12", freq="M")
    codes = pd.Series(np.arange(len(months)) / 10 + 1, months.to_timestamp().rename("observation_date"))
    codes.rename("UNRATE").to_csv(tmp_path / "UNRATE.csv")
    (1 + codes / 100).groupby(codes.index.month).cumprod().rename("CPIAUCSL").to_csv(
        tmp_path / "CPIAUCSL.csv"
    )
    coded = hd.fomc.load(tmp_path)
    evidence = coded.evidence().set_index("meeting")
    briefings = {briefing.case: briefing for briefing in coded.briefings()}
    meetings = pd.read_csv(shared / "fomc/meetings.csv").set_index("date")
    assert (len(evidence), len(briefings)) == (218, 212)
    for name, row in evidence.iterrows():
        book = meetings["beige_book_date"][name]
        day = pd.Timestamp(name) - pd.Timedelta(days=1) if pd.isna(book) else pd.Timestamp(book)
        jobs, prices = (months[round(10 * (row[column] - 1))] for column in ("unemployment", "inflation"))
        assert pd.Timestamp(LATE.get(("UNRATE", str(jobs)), jobs_report(jobs))) <= day
        assert pd.Timestamp(LATE.get(("CPIAUCSL", str(prices)), f"{prices + 1}-24")) <= day
        assert min(jobs, prices) >= day.to_period("M") - 3
        past = meetings[meetings.index < f"{day:%Y-%m-%d}"].tail(2)
        assert [row["previous_change_bp"], row["last_change_bp"]] == past["change_bp"].tolist()
        assert row["rate"] == past["rate_after_upper"].iloc[-1]
        if briefing := briefings.get(name):
            assert briefing.evidence == row.to_dict()
            shown = [
                max(map(float, re.findall(r"([\d.]+)%", line)))
                for line in briefing.fields["indicators"].splitlines()
            ]
            assert shown == [row["unemployment"], row["inflation"]]
            ago = re.findall(r"(\d+) days? ago: (\w+)", briefing.fields["rates"])
            assert [(f"{day - pd.Timedelta(days=int(n)):%Y-%m-%d}", move) for n, move in ago] == list(
                past["decision"].items()
            )


def test_the_shutdown_of_2025(tables):
    october, december, january = (b.fields["indicators"] for b in tables.briefings("2025-10", "2026-01"))
    assert re.findall(r"(\w+) [\d.]+%\.", october + december) == [
        "August",
        "August",
        "September",
        "September",
    ]
    assert january.count("October not published") == 2
    assert np.isfinite(tables.evidence().drop(columns="meeting")).all(axis=None)


def prices(own, blank):
    """An index that rises by 1% a month, which is 12.7% a year, with these months blank."""
    months = pd.date_range("2029-01-01", "2031-12-01", freq="MS", name="DATE")
    index = pd.Series(100 * 1.01 ** np.arange(len(months)), months, name="CPIAUCSL")
    index.mask(months.strftime("%Y-%m").isin(blank)).to_csv(own / "CPIAUCSL.csv")
    return hd.fomc.load(own)


@pytest.mark.parametrize(("blank", "month"), [("2029-11", "November"), ("2030-01", "January")])
def test_inflation_a_year_after_a_blank_month_is_estimated_and_marked(own, blank, month):
    tables = prices(own, [blank])
    (briefing,) = tables.briefings()
    line = briefing.fields["indicators"].splitlines()[1]
    assert re.findall(r"(\w+) 12\.7%", line) == ["November", "December", "January"]
    assert re.findall(r"(\w+) 12\.7% \(estimated, because the price index", line) == [month]
    assert (briefing.evidence["inflation"], briefing.evidence["inflation_change"]) == (12.7, 0)
    (note,) = tables.evidence("2031-03-19").attrs["notes"]
    assert note.startswith(f"2031-03-19: inflation for {pd.Period(blank) + 12} is 12.7% (estimated")


def test_a_longer_blank_is_explained_and_not_estimated(own):
    (briefing,) = prices(own, ["2029-12", "2030-01"]).briefings()
    assert briefing.fields["indicators"].count("not available (because the price index") == 2
    with pytest.raises(hd.HawkdoveError, match="2029-11 to 2030-01, which the 12-month change"):
        prices(own, ["2029-11", "2029-12", "2030-01"]).briefings()


def test_a_quarterly_series_is_refused(own):
    pd.read_csv(own / "UNRATE.csv")[::3].to_csv(own / "UNRATE.csv", index=False)
    with pytest.raises(hd.HawkdoveError, match="is not monthly"):
        hd.fomc.load(own).briefings()


def test_a_cut_after_the_beige_book_is_not_shown(tables):
    (january,) = tables.briefings("2008-01", "2008-01")
    assert (january.case, january.evidence["rate"]) == ("2008-01-30", 4.25)


def test_an_unscheduled_meeting_reads_the_latest_beige_book(tables):
    assert (
        tables.beige_book("2008-10-08") == tables.beige_book("2008-09-16") != tables.beige_book("2008-10-29")
    )
    assert len(tables.beige_book("2008-10-08")) == 13


def test_the_papers_sample(tables):
    samples = [tables.briefings(sample="paper", seed=seed) for seed in (0, 0, 1)]
    assert samples[0] == samples[1] != samples[2]
    assert pd.Series(b.truth for b in samples[0]).value_counts().to_dict() == {
        "Hold": 30,
        "Raise": 15,
        "Lower": 15,
    }
    regular = tables.meetings[lambda rows: rows["scheduled"] | (rows["date"] == "2020-03-15")]
    moves, days = regular["decision"].tolist(), regular["date"].dt.strftime("%Y-%m-%d").tolist()
    pool = {
        days[i] for i in range(2, len(days) - 1) if len(set(moves[i - 1 : i + 2])) > 1 and days[i] < "2026"
    }
    assert len(pool) == 16 + 35 + 15
    assert {b.case for sample in samples for b in sample} <= pool


def test_masking_leaves_no_year_or_month_in_any_prompt(tables):
    months = "|".join(pd.date_range("2000-01", periods=12, freq="MS").month_name())
    for briefing in tables.briefings(mask_dates=True):
        assert not re.search(rf"(19|20)\d\d|Y2K|\b({months})\b", " ".join(briefing.fields.values()))


@given(
    st.dates(pd.Timestamp("1990").date(), pd.Timestamp("2060").date()),
    st.sampled_from(["%B %d, %Y", "%Y-%m-%d", "%d %B %Y", "%m/%d/%y", "%b. %d", "mid-%Y"]),
)
def test_masking_removes_every_digit_of_a_date_and_nothing_else(day, spelling):
    masked = wording.mask_dates(
        f"Prices may rise 2.5 percent, to $2000, by {day.strftime(spelling).replace('May.', 'May')} at most."
    )
    assert re.fullmatch(r"Prices may rise 2\.5 percent, to \$2000, by [^\dA-Z]+ at most\.", masked)


def test_the_real_votes(shared, tables):
    record = pd.read_csv(shared / "fomc/votes.csv")
    dissents, moves = tables.dissents(text=True), tables.preferences()
    assert dissents.labels == ("easier", "assent", "tighter")
    assert dissents.votes["label"].value_counts().to_dict() == {
        "assent": 2288 - 108,
        **record["dissent_direction"].value_counts().drop("other"),
    }
    assert dissents.evidence.shape == (217, 8)
    assert (moves.votes["label"] != moves.votes["truth"]).sum() == 108 - 61
    sized = tables.preferences("2024-09", "2024-09", sizes=True).votes.set_index("agent")["label"]
    assert (sized["Bowman"], sized["Powell"]) == ("Lower 25", "Lower 50+")
