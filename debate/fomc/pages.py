"""The Federal Reserve Board's calendars, indexes, statements and Beige Books, as text."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from bs4 import BeautifulSoup, Tag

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
_BLOCKS = ("p", "br", "hr", "div", "li", "td", "h1", "h2", "h3", "h4", "h5", "h6")
_CITY = "|".join(city.replace(".", r"\.?") for city in DISTRICTS)
_DISTRICT = re.compile(
    rf"(?:\w+ District\W+|(?:Federal Reserve Bank of )+)({_CITY})\W*",
    re.IGNORECASE,
)
_TITLE = re.compile(r"(?:National )?Summary(?: of Commentary on.*)?|Full Report", re.IGNORECASE)
_NOTE = re.compile(
    r"\W*(?:Note: )?(?:This report was )?prepared (?:at|by) |\W*This document summarizes", re.I
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Event:
    """A meeting or a call on the Committee's calendar."""

    day: pd.Timestamp
    """When its decision was, or will be, announced."""
    scheduled: bool
    statement: str | None
    """The link, once there is a statement."""


def _soup(path: Path) -> BeautifulSoup:
    return BeautifulSoup(path.read_bytes(), "lxml")


def _words(tag: Tag) -> str:
    return " ".join(tag.get_text(" ").split())


def _lines(tag: Tag) -> list[str]:
    """One line per paragraph or heading."""
    for other in tag.select("script, style, noscript"):
        other.decompose()
    for block in tag.find_all(_BLOCKS):
        block.insert(0, "\0")
        block.append("\0")
    return [line for part in tag.get_text().split("\0") if (line := " ".join(part.split()))]


def _last_day(words: str, year: int) -> pd.Timestamp:
    """The end of "January 27-28", "Apr/May 30-1" or "July 31-August 1"."""
    months, days = re.findall("|".join(_MONTHS), words), re.findall(r"\b\d\d?\b", words)
    if not months or not days:
        raise ValueError(f"{words!r} names no day")
    return pd.Timestamp(year, _MONTHS.index(months[-1]) + 1, int(days[-1]))


def _event(words: str, year: int, statement: Tag | None) -> list[Event]:
    if re.search("notation|cancel", words, re.IGNORECASE):
        return []
    day, link = _last_day(words, year), str(statement["href"]) if statement else None
    scheduled = not re.search("unscheduled|call", words, re.IGNORECASE)
    if not scheduled and link and (dated := re.search(r"\d{8}", link)):
        day = pd.Timestamp(dated[0])  # an evening call is announced the next morning
    return [Event(day, scheduled, link)]


def calendar(path: Path) -> list[Event]:
    """The page of recent and coming meetings."""
    events = []
    for row in _soup(path).select(".fomc-meeting"):
        title = row.find_previous(string=re.compile(r"\d{4} FOMC Meetings"))
        when = " ".join(map(_words, row.select(".fomc-meeting__month, .fomc-meeting__date")))
        link = row.select_one(':has(> strong:-soup-contains("Statement")) > a[href]:-soup-contains("HTML")')
        events += _event(when, int(str(title).split()[0]), link)
    if not events:
        raise ValueError("it lists no meeting")
    return events


def past_calendar(path: Path) -> list[Event]:
    """The page of one earlier year's meetings."""
    entries: list[tuple[re.Match[str], list[Tag]]] = []
    for tag in _soup(path).select("h5, a[href]"):
        if tag.name == "h5" and (heading := re.fullmatch(r"(.*\d.*) [-–] (\d{4})", _words(tag))):
            entries.append((heading, []))
        elif entries and tag.name == "a" and _words(tag) == "Statement":
            entries[-1][1].append(tag)
    if not any(links for _, links in entries):
        raise ValueError("it lists no meeting with a statement")
    return [
        event for when, links in entries for event in _event(when[1], int(when[2]), next(iter(links), None))
    ]


def index(path: Path) -> tuple[int, dict[pd.Timestamp, str]]:
    """A year, and the link to each Beige Book released in it so far."""
    soup = _soup(path)
    title = soup.select_one("th#year")
    if title is None:
        raise ValueError("it has no table of Beige Books")
    year = int(_words(title))
    links = {
        _last_day(_words(row), year): re.sub(r"default\.htm$", "FullReport.htm", str(link["href"]))
        for row in soup.select("table:has(th#year) tr")
        if (link := row.select_one('a[href]:-soup-contains("HTML")'))
    }
    return year, links


def statement(path: Path) -> str:
    """The text of a statement."""
    soup = _soup(path)
    for other in soup.select("#article .heading"):
        other.decompose()
    text = "\n".join(_lines(soup.select_one("#article") or soup))
    if "Committee" not in text:
        raise ValueError("it is not a statement of the Committee")
    return text


def beige_book(path: Path) -> dict[str, str]:
    """The sections that a page holds, in any of the Board's four layouts."""
    soup = _soup(path)
    body = soup.select_one("#article, #leftText") or soup
    for contents in body.select('li > a[href^="#"]'):
        contents.decompose()
    for heading in body.select("h4"):
        if _words(heading) in DISTRICTS:
            heading.string = f"Federal Reserve Bank of {_words(heading)}"
    lines = _lines(body)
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
        if len(line) < 100 and not line.rstrip("\"'”’)").endswith("."):
            if found:
                break
        elif not _NOTE.match(line):
            found.append(line)
    return "\n".join(found)
