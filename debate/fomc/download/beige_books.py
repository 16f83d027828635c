"""Beige Books: which one belongs to each meeting, and the text of its sections."""

import re
from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError
from debate.fomc.download.calendars import past_calendar_link
from debate.fomc.download.html_text import last_day, paragraphs_in, read_html, words_in
from debate.fomc.download.sites import Progress, Site

DISTRICTS = (
    "Boston",
    "New York",
    "Philadelphia",
    "Cleveland",
    "Richmond",
    "Atlanta",
    "Chicago",
    "St. Louis",
    "Minneapolis",
    "Kansas City",
    "Dallas",
    "San Francisco",
)
_CITY = "|".join(city.replace(".", r"\.?") for city in DISTRICTS)
_DISTRICT = re.compile(
    rf"(?:\w+ District\W+|(?:Federal Reserve Bank of )+)({_CITY})\W*",
    re.IGNORECASE,
)
_TITLE = re.compile(r"(?:National )?Summary(?: of Commentary on.*)?|Full Report", re.IGNORECASE)
_NOTE = re.compile(
    r"\W*(?:Note: )?(?:This report was )?prepared (?:at|by) |\W*This document summarizes", re.I
)
_USUAL_LEAD = pd.Timedelta(days=14)
_LEAD = pd.Timedelta(days=21)
"""The longest that a Beige Book may precede its meeting. Much more could reach the next one."""
_UNLISTED = {pd.Timestamp("2003-09-03"): "/fomc/beigebook/2003/20030903/FullReport.htm"}
"""A Beige Book that the index of its year leaves out."""
_LONGEST_HEADING = 100
"""In characters. More would take a short paragraph that lacks its full stop for a heading."""


def download_releases(
    board: Site,
    progress: Progress,
    calendar: pd.Series,
    first: pd.Timestamp,
    last: pd.Timestamp,
    decided: pd.Timestamp,
) -> pd.DataFrame:
    """The Beige Books of the meetings from ``first`` to ``last``, checked both ways against the calendar.

    ``calendar`` tells by day whether a meeting is scheduled. Those up to ``decided`` must have had a book.
    """
    current, links = board.get("/monetarypolicy/publications/beige-book-default.htm", parse_index, fresh=True)
    for year in range(first.year, min(last.year, calendar.index.max().year) + 1):
        if year < current and (listed := progress.optional(board, _index_link(year), parse_index)):
            links |= listed[1]
    books = {}
    for day, link in sorted((_UNLISTED | links).items()):
        soon = calendar[(calendar.index > day) & (calendar.index <= day + _LEAD)]
        if len(soon):  # the scheduled meeting, or else the one that took its place
            books[soon.idxmax()] = day, link
        elif first - _LEAD <= day and day + _USUAL_LEAD <= last:
            board.evict(past_calendar_link(day.year))
            raise HawkdoveError(
                f"A Beige Book came out on {day:%Y-%m-%d}, but no meeting in the next three weeks could be "
                "read from the Board's calendar. Try again later, or build a range without it."
            )
    if bookless := [day for day in calendar.index[calendar] if first <= day <= decided and day not in books]:
        for year in {day.year for day in bookless}:
            board.evict(_index_link(year))
        days = ", ".join(f"{day:%Y-%m-%d}" for day in bookless)
        progress.gaps.append(f"The Board's index links no Beige Book for {days}, so there is no briefing.")
    rows = [(day, meeting, link) for meeting, (day, link) in books.items() if first <= meeting <= last]
    return pd.DataFrame(rows, columns=["release_date", "meeting_date", "link"])


def download_sections(board: Site, progress: Progress, releases: pd.DataFrame) -> pd.DataFrame:
    """One row per release and section."""
    rows = []
    for release in progress.bar(list(releases.itertuples()), "Beige Books"):
        name = f"The Beige Book of {release.release_date:%Y-%m-%d}"
        sections = progress.optional(board, release.link, parse_beige_book) or {}
        if "summary" not in sections:
            progress.gaps.append(f"{name} is left out.")
            continue
        for city in DISTRICTS if release.link.endswith("-summary.htm") else ():
            link = release.link.replace("-summary.htm", f"-{re.sub(r'\W+', '-', city.lower())}.htm")
            if city in (page := progress.optional(board, link, parse_beige_book) or {}):
                sections[city] = page[city]
        if absent := [city for city in DISTRICTS if city not in sections]:
            progress.gaps.append(f"{name} lacks {', '.join(absent)}.")
        rows += [(release.release_date, release.meeting_date, *item) for item in sections.items()]
    return pd.DataFrame(rows, columns=["release_date", "meeting_date", "section", "text"])


def _index_link(year: int) -> str:
    return f"/monetarypolicy/beigebook{year}.htm"


def parse_index(path: Path) -> tuple[int, dict[pd.Timestamp, str]]:
    """A year, and the link to each Beige Book released in it so far. A link's text plays no part."""
    titles = read_html(path).select("table th, table caption")
    title, year = next(((t, y) for t in titles if (y := re.search(r"\b20\d\d\b", words_in(t)))), (None, None))
    if title is None or year is None:
        raise ValueError("it has no table of Beige Books")
    links = {}
    for row in title.find_parents("table")[0].select("tr"):
        pages = [str(link["href"]) for link in row.select('a[href]:not([href$=".pdf" i], [href^="#"])')]
        if pages and (day := last_day(words_in(row), int(year[0]))):
            links[day] = re.sub(r"default\.htm$", "FullReport.htm", pages[0])
    return int(year[0]), links


def parse_beige_book(path: Path) -> dict[str, str]:
    """The sections that a page holds, in any of the Board's four layouts."""
    soup = read_html(path)
    body = soup.select_one("#article, #leftText") or soup
    for contents in body.select('li > a[href^="#"]'):
        contents.decompose()
    for heading in body.select("h4"):
        if words_in(heading) in DISTRICTS:
            heading.string = f"Federal Reserve Bank of {words_in(heading)}"
    lines = paragraphs_in(body)
    if body is soup:  # the oldest layout has no container: the report starts at its note
        lines = lines[next((i for i, line in enumerate(lines) if _NOTE.match(line)), len(lines)) :]
    cities = {city.replace(".", "").casefold(): city for city in DISTRICTS}
    sections: dict[str, list[str]] = {"summary": []}
    current = sections["summary"]
    for line in lines:
        if district := _DISTRICT.fullmatch(line):
            current = sections.setdefault(cities[district[1].replace(".", "").casefold()], [])
        elif line.casefold().endswith("return to top"):
            current += filter(None, [line[: -len("return to top")].strip()])
            current = []
        elif not _TITLE.fullmatch(line):
            current.append(line)
    texts = {name: "\n".join(found) for name, found in sections.items() if found}
    if not any("District" in text for text in texts.values()):
        raise ValueError("it is not a Beige Book")
    return texts


def overview(summary: str) -> str:
    """The national summary's opening: "Overall Economic Activity", or else what precedes the headings."""
    found: list[str] = []
    for line in summary.split("Overall Economic Activity\n", 1)[-1].split("\n"):
        if len(line) < _LONGEST_HEADING and not line.rstrip("\"'”’)").endswith("."):
            if found:
                break
        elif not _NOTE.match(line):
            found.append(line)
    return "\n".join(found)
