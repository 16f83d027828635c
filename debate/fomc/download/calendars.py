"""The Committee's meetings, from the Board's calendars."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
from bs4 import Tag

from debate.fomc.download.html_text import last_day, read_html, words_in
from debate.fomc.download.sites import Progress, Site

FIRST_DAY = pd.Timestamp("2000-01-01")
"""Earlier meetings often had no statement."""
_MEETINGS_A_YEAR = 8
_LINK_SLACK = pd.Timedelta(days=14)
"""How far the date in a statement's address may lie from its meeting. One of 2007 is ten days off, and
meetings are at least five weeks apart."""
_HEADING = re.compile(r"^h[2-6]$")
_PRESS_RELEASE = re.compile(r"press.*\d{8}(?:[a-z]\.html?|/|/default\.html?)$")
_NO_POLICY_STATEMENT = re.compile("longer.run|implementation|principles|balance sheet|conference", re.I)
_MINUTES = re.compile(r"fomcminutes\d{8}\.html?$")


@dataclass(frozen=True)
class CalendarEntry:
    """A meeting or a call on the Committee's calendar."""

    day: pd.Timestamp
    """When its decision was, or will be, announced."""
    scheduled: bool
    statement: str | None = None
    """The link, once there is a statement."""
    minutes: str | None = None
    has_links: bool = False
    """A meeting that is still to come has none."""
    cancelled: bool = False


def download_calendar(
    board: Site, progress: Progress, first_year: int, last_year: int
) -> list[CalendarEntry]:
    """The scheduled meetings of these years, and other meetings that issued a statement, in order."""
    entries = board.get("/monetarypolicy/fomccalendars.htm", parse_calendar, fresh=True)
    years = [entry.day.year for entry in entries]
    for year in range(first_year, min(last_year + 1, min(years))):
        entries += board.get(past_calendar_link(year), partial(parse_past_calendar, year=year))
    entries = _without_extra_meetings(entries)
    counts = Counter(entry.day.year for entry in entries if entry.scheduled)
    for year in range(max(first_year, FIRST_DAY.year), min(last_year, max(years)) + 1):
        if counts[year] != _MEETINGS_A_YEAR:
            board.evict(past_calendar_link(year))
            progress.gaps.append(
                f"The Board's calendar reads as {counts[year]} scheduled meetings in {year}, where "
                f"{_MEETINGS_A_YEAR} are usual. Compare it with meetings.csv."
            )
    kept = {
        entry.day: entry
        for entry in sorted(entries, key=lambda entry: entry.scheduled)
        if (entry.statement or entry.scheduled) and not entry.cancelled
    }
    return [kept[day] for day in sorted(kept) if first_year <= day.year <= last_year]


def past_calendar_link(year: int) -> str:
    """The page of a year that the current calendar no longer shows."""
    return f"/monetarypolicy/fomchistorical{year}.htm"


def _without_extra_meetings(entries: list[CalendarEntry]) -> list[CalendarEntry]:
    """A meeting beyond a year's usual number that issued no statement, as on 2003-09-15, decided nothing."""
    issued = Counter(e.day.year for e in entries if e.scheduled and (e.statement or e.cancelled))
    latest = max((entry.day for entry in entries if entry.statement), default=pd.Timestamp.min)
    return [
        entry
        for entry in entries
        if entry.statement
        or entry.cancelled
        or entry.day > latest
        or issued[entry.day.year] < _MEETINGS_A_YEAR
    ]


def parse_calendar(path: Path) -> list[CalendarEntry]:
    """The page of recent and coming meetings."""
    entries = []
    for row in read_html(path).select(".fomc-meeting"):
        when = " ".join(map(words_in, row.select(".fomc-meeting__month, .fomc-meeting__date")))
        title = row.find_previous(_HEADING)
        year = re.search(r"\b\d{4}\b", words_in(title)) if isinstance(title, Tag) else None
        if year is None:
            raise ValueError(f"no heading gives the year of {when!r}")
        entries += _entry(when, int(year[0]), row.select("a[href]"))
    if not entries:
        raise ValueError("it lists no meeting")
    return entries


def parse_past_calendar(path: Path, year: int) -> list[CalendarEntry]:
    """The page of one earlier year's meetings."""
    panels: list[tuple[str, list[Tag]]] = []
    for tag in read_html(path).select("h3, h4, h5, h6, a[href]"):
        if tag.name != "a" and last_day(words_in(tag), year):
            panels.append((words_in(tag), []))
        elif panels and tag.name == "a":
            panels[-1][1].append(tag)
    if not panels:
        raise ValueError("it lists no meeting")
    return [entry for when, links in panels for entry in _entry(when, year, links)]


def _entry(when: str, year: int, links: list[Tag]) -> list[CalendarEntry]:
    day = last_day(when, year)
    if day is None:
        raise ValueError(f"{when!r} names no day")
    if "notation" in when.casefold():
        return []
    entry = CalendarEntry(
        day,
        scheduled=not re.search("unscheduled|call|conference|emergency", when, re.IGNORECASE),
        statement=_statement_link(links),
        minutes=next(filter(_MINUTES.search, (str(link["href"]) for link in links)), None),
        has_links=bool(links),
        cancelled="cancel" in when.casefold(),
    )
    dated = re.search(r"\d{8}", entry.statement or "")
    if dated and abs(pd.Timestamp(dated[0]) - day) > _LINK_SLACK:
        if entry.scheduled:
            raise ValueError(f"the meeting of {day:%Y-%m-%d} links to a statement of {dated[0]}")
    elif dated and not entry.scheduled:
        return [replace(entry, day=pd.Timestamp(dated[0]))]  # an evening call is announced the next morning
    return [entry]


def _statement_link(links: list[Tag]) -> str | None:
    """A link is known by its address or by its text, so that either may change."""

    def signs(link: Tag) -> int:
        address, text = str(link["href"]), words_in(link)
        if address.casefold().endswith(".pdf") or _NO_POLICY_STATEMENT.search(text):
            return 0
        label = link.find_previous_sibling("strong")
        caption = f"{words_in(label)} {text}" if isinstance(label, Tag) else text
        named = text == "Statement" or caption == "Statement: HTML"
        return named + bool(_PRESS_RELEASE.search(address))

    best = max(links, key=signs, default=None)
    return str(best["href"]) if best and signs(best) else None
