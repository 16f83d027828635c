"""Each tidy table, gathered from the site that publishes its facts."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from beliefs.errors import HawkdoveError
from beliefs.io.tables import read_table
from beliefs.log import DEFAULT_LABELS
from debate.fomc import files, indicators, pages, statements
from debate.fomc.fetch import Site, Unusable

_DAY = pd.Timedelta(days=1)
_LEAD = 21 * _DAY
"""The longest that a Beige Book precedes its meeting."""
_UNLISTED = {pd.Timestamp("2003-09-03"): "/fomc/beigebook/2003/20030903/FullReport.htm"}
"""A Beige Book that the index of its year leaves out."""
_WORKBOOK = "/-/media/project/frbstl/stlouisfed/files/excel/fomc_dissents_data.xlsx"
_DISSENTERS = {
    "Dissenters Tighter": "tighter",
    "Dissenters Easier": "easier",
    "Dissenters Other/Indeterminate": "other",
}
_MONTHS_KEPT = 24


@dataclass
class Sources:
    """The four sites. A page that is absent or unreadable becomes a gap, unless all else depends on it."""

    board: Site
    fred: Site
    alfred: Site
    stlouis: Site
    progress: bool
    gaps: list[str] = field(default_factory=list)

    def events(self, first_year: int, last_year: int) -> list[pages.Event]:
        """Meetings in order. Those with no statement are kept only if they are still to come."""
        events = self.board.get("/monetarypolicy/fomccalendars.htm", pages.calendar, fresh=True)
        for year in range(first_year, min(last_year + 1, min(event.day.year for event in events))):
            events += self.board.get(f"/monetarypolicy/fomchistorical{year}.htm", pages.past_calendar)
        latest = max((event.day for event in events if event.statement), default=pd.Timestamp.min)
        kept = {e.day: e for e in events if e.statement or (e.scheduled and e.day > latest)}
        return [kept[day] for day in sorted(kept) if first_year <= day.year <= last_year]

    def meetings(self, events: list[pages.Event]) -> pd.DataFrame:
        """Scheduled meetings, and unscheduled ones that moved the rate.

        FRED gives the target on the day before and two days after. If it ends too soon, the statement does.
        """
        single, lower, upper = (self._daily(name) for name in ("DFEDTAR", "DFEDTARL", "DFEDTARU"))
        daily = pd.DataFrame({"lower": lower.combine_first(single), "upper": upper.combine_first(single)})
        targets = dict(zip(daily.dropna().index, daily.dropna().itertuples(index=False), strict=True))
        rows, after = [], None
        for event in events:
            if event.statement is None:
                continue
            before, after = targets.get(event.day - _DAY, after), targets.get(event.day + 2 * _DAY)
            source = "FRED" if after else "statement"
            after = after or statements.target(self.board.get(event.statement, pages.statement))
            if before is None or after is None:
                raise HawkdoveError(
                    f"Neither FRED nor the statement gives the target around {event.day:%Y-%m-%d}. "
                    "Try again in a few days, or build up to an earlier date."
                )
            change = round(100 * (after[1] - before[1]))
            if event.scheduled or change:
                decision = DEFAULT_LABELS[np.sign(change) + 1]
                rows.append((event.day, event.scheduled, *before, *after, change, decision, source))
        rates = [f"rate_{when}_{end}" for when in ("before", "after") for end in ("lower", "upper")]
        return pd.DataFrame(
            rows, columns=["date", "scheduled", *rates, "change_bp", "decision", "rate_source"]
        )

    def releases(self, scheduled: pd.Series, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
        """The Beige Books of the meetings from ``first`` to ``last``.

        ``scheduled`` is indexed by the day of every meeting, past or coming.
        """
        path = "/monetarypolicy/publications/beige-book-default.htm"
        current, links = self.board.get(path, pages.index, fresh=True)
        for year in range(first.year, min(current, last.year + 1)):
            listed = self._optional(self.board, f"/monetarypolicy/beigebook{year}.htm", pages.index)
            links |= listed[1] if listed else {}
        rows = []
        for day, link in sorted((_UNLISTED | links).items()):
            soon = scheduled[(scheduled.index > day) & (scheduled.index <= day + _LEAD)]
            if len(soon):  # the scheduled meeting, or else the one that took its place
                rows.append((day, soon.idxmax(), link))
        table = pd.DataFrame(rows, columns=["release_date", "meeting_date", "link"])
        return table[table["meeting_date"].between(first, last)]

    def beige_books(self, releases: pd.DataFrame) -> pd.DataFrame:
        """One row per section."""
        rows = []
        for release in self._bar(list(releases.itertuples()), "Beige Books"):
            sections = self._optional(self.board, release.link, pages.beige_book) or {}
            if "summary" not in sections:
                self.gaps.append(f"The Beige Book of {release.release_date:%Y-%m-%d} is left out.")
                continue
            for city in pages.DISTRICTS if release.link.endswith("-summary.htm") else ():
                slug = re.sub(r"\W+", "-", city.lower())
                link = release.link.replace("-summary.htm", f"-{slug}.htm")
                if city in (page := self._optional(self.board, link, pages.beige_book) or {}):
                    sections[city] = page[city]
            if absent := [city for city in pages.DISTRICTS if city not in sections]:
                self.gaps.append(
                    f"The Beige Book of {release.release_date:%Y-%m-%d} lacks {', '.join(absent)}."
                )
            rows += [(release.release_date, release.meeting_date, *item) for item in sections.items()]
        return pd.DataFrame(rows, columns=["release_date", "meeting_date", "section", "text"])

    def series(self, name: str) -> pd.DataFrame:
        """A monthly series in FRED's latest values."""
        read = partial(indicators.read_series, column=name)
        values = self.fred.get(f"/graph/fredgraph.csv?id={name}", read, fresh=True)
        return values.to_timestamp().rename_axis("observation_date").reset_index()

    def vintages(self, days: Iterable[pd.Timestamp]) -> pd.DataFrame:
        """Two years of each series as it stood on each day. The reply must name the day asked for."""
        rows = []
        for day in self._bar(sorted(set(days)), "Vintages"):
            for name in indicators.SERIES.values():
                start = (day.to_period("M") - _MONTHS_KEPT).start_time
                link = f"/graph/alfredgraph.csv?id={name}&vintage_date={day:%Y-%m-%d}&cosd={start:%Y-%m-%d}"
                read = partial(indicators.read_series, column=f"{name}_{day:%Y%m%d}")
                if (values := self._optional(self.alfred, link, read)) is not None:
                    rows += [(name, day, *item) for item in values.to_timestamp().loc[start:].items()]
        return pd.DataFrame(rows, columns=["series", "vintage", "month", "value"])

    def votes(self, meetings: pd.DataFrame, events: list[pages.Event]) -> pd.DataFrame:
        """Roll calls from the statements, checked against the St. Louis Fed's record of dissents."""
        try:
            record = self.stlouis.get(_WORKBOOK, _read_workbook, fresh=True)
        except HawkdoveError as error:
            raise HawkdoveError(f"{error} Only the votes need it: see votes=False (--no-votes).") from None
        links = {event.day: event.statement or "" for event in events}
        rows, unnamed = [], []
        for meeting in self._bar(list(meetings.itertuples()), "Statements"):
            text = self._optional(self.board, links[meeting.date], pages.statement) or ""
            ballots = statements.roll_call(text)
            total, directions = record.get(meeting.date) or record.get(meeting.date - _DAY) or (None, {})
            dissenters = {ballot.member for ballot in ballots if ballot.reason}
            if not ballots:
                unnamed.append(f"{meeting.date:%Y-%m-%d}")
            elif total is not None and (total != len(ballots) or dissenters != set(directions)):
                self.gaps.append(
                    f"The votes of {meeting.date:%Y-%m-%d} are left out: "
                    "the statement and the St. Louis Fed's record differ."
                )
            else:
                rows += [_vote(meeting, ballot, directions.get(ballot.member)) for ballot in ballots]
        if unnamed:
            self.gaps.append(f"No roll call could be read from the statement of {', '.join(unnamed)}.")
        columns = ["meeting_date", "member", "dissent", "vote", "preferred_change_bp", "dissent_direction"]
        return pd.DataFrame(rows, columns=[*columns, "dissent_text"])

    def _daily(self, name: str) -> pd.Series:
        read = partial(indicators.read_observations, column=name)
        return self.fred.get(f"/graph/fredgraph.csv?id={name}", read, fresh=True)

    def _optional[T](self, site: Site, link: str, parse: Callable[[Path], T]) -> T | None:
        try:
            return site.get(link, parse)
        except Unusable as error:
            self.gaps.append(str(error))
            return None

    def _bar[T](self, items: list[T], name: str) -> Iterable[T]:
        return tqdm(items, name, disable=None if self.progress else True, leave=False)


def _vote(meeting: pd.Series, ballot: statements.Ballot, direction: str | None) -> tuple[object, ...]:
    if ballot.reason is None:
        return meeting.date, ballot.member, False, meeting.decision, meeting.change_bp, None, None
    sign, size = statements.preference(ballot.reason, meeting.rate_before_upper, meeting.change_bp)
    vote = None if np.isnan(sign) else DEFAULT_LABELS[int(sign) + 1]
    return meeting.date, ballot.member, True, vote, size, direction, ballot.reason


def _read_workbook(path: Path) -> dict[pd.Timestamp, tuple[float, dict[str, str]]]:
    """Per meeting, the number of votes and each dissenter's direction."""
    columns = ["FOMC Meeting", "FOMC Votes", *_DISSENTERS]
    table = read_table(path, columns)
    if any(name not in table for name in columns):
        raise ValueError("it is not the record of dissents")
    table = table.dropna(subset=columns[:2])
    days, totals = (
        files.convert(table[columns[0]], "date", path),
        files.convert(table[columns[1]], "number", path),
    )
    return {
        days[line]: (
            totals[line],
            {
                name: way
                for column, way in _DISSENTERS.items()
                for name in re.findall(r"[\w'’-]+", row[column])
            },
        )
        for line, row in table.fillna("").iterrows()
    }
