"""`build`: gather the tables of a data folder, and write them."""

from dataclasses import dataclass, field
from pathlib import Path

import filelock
import pandas as pd

from beliefs.errors import HawkdoveError
from debate.fomc import manifest
from debate.fomc.dates import Day, date_range
from debate.fomc.download import beige_books, decisions, roll_calls
from debate.fomc.download.calendars import FIRST_DAY, download_calendar
from debate.fomc.download.fred import KEY_VARIABLE, Fred, api_key_from_environment
from debate.fomc.download.sites import Progress, Site, SiteError, http_client
from debate.fomc.indicators import SERIES, blank_month_notes
from debate.fomc.tables import Tables

_FRED, _FRED_API = "https://fred.stlouisfed.org", "https://api.stlouisfed.org"
_TABLES = ("meetings", "beige_book_releases", "beige_book", "votes", "vintages")


def build(
    folder: str | Path,
    since: Day | None = None,
    until: Day | None = None,
    *,
    vintages: bool = True,
    votes: bool = True,
    board_url: str = "https://www.federalreserve.gov",
    fred_url: str = _FRED,
    alfred_url: str = "https://alfred.stlouisfed.org",
    stlouis_url: str = "https://www.stlouisfed.org",
    fred_api_url: str | None = None,
    pause: float = 1.0,
    progress: bool = True,
) -> Tables:
    """Download the meetings from ``since`` (2000 at the earliest) to ``until``, and write their tables.

    Pages are kept in ``folder/cache``, so the same call resumes an interrupted build or brings a folder up to
    date. ``pause`` is the seconds between requests to a site. `Tables.gaps` lists what could not be found.

    With a key in the environment variable ``FRED_API_KEY``, series come from FRED's API; beside a mirror in
    ``fred_url``, only if ``fred_api_url`` is given too. If FRED refuses, they come from the files that you
    downloaded into ``folder/fred``.
    """
    first, last = date_range(since, until)
    if last < FIRST_DAY or (since is not None and first < FIRST_DAY):
        raise HawkdoveError("The tables start in 2000: earlier meetings often had no statement.")
    if not 0 <= pause < float("inf"):
        raise HawkdoveError(f"pause is a number of seconds, so it cannot be {pause}.")
    folder = Path(folder).expanduser()
    manifest.check_replaceable(folder, _TABLES)
    cache, status = folder / "cache", Progress(progress)
    key = api_key_from_environment() if fred_api_url or fred_url.rstrip("/") == _FRED else ""
    with http_client() as http:
        board, web, alfred, stlouis = (
            Site(url, http, cache, pause) for url in (board_url, fred_url, alfred_url, stlouis_url)
        )
        api = Site(fred_api_url or _FRED_API, http, cache, pause, key)
        builder = _Builder(folder, board, stlouis, Fred(web, alfred, api, bool(key), folder, status), status)
        cache.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(cache / "lock", timeout=0):
                builder.gather(max(first, FIRST_DAY), last, vintages, votes)
                builder.write()
        except filelock.Timeout:
            raise HawkdoveError(f"Another build is writing to {folder}. Wait for it to end.") from None
        except SiteError as error:
            raise HawkdoveError(f"{error} What has arrived is kept, so run the same command later.") from None
    return Tables(folder)


@dataclass
class _Builder:
    folder: Path
    board: Site
    stlouis: Site
    fred: Fred
    progress: Progress
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    unavailable: list[str] = field(default_factory=list)
    """The tables whose source refused. The others are written all the same."""

    def gather(self, first: pd.Timestamp, last: pd.Timestamp, vintages: bool, votes: bool) -> None:
        entries = download_calendar(self.board, self.progress, first.year - 1, last.year)
        if not any(first <= entry.day <= last for entry in entries):
            raise HawkdoveError(f"The Board's calendar has no meeting in that range, from {first:%Y-%m-%d}.")
        targets = self.fred.targets()
        held = decisions.held_meetings(self.board, self.progress, entries, targets, last)
        meetings = decisions.decision_table(self.board, held, targets, first)
        scheduled = {entry.day: True for entry in entries if entry.scheduled}
        calendar = pd.Series(dict.fromkeys(meetings["date"], False) | scheduled, dtype=bool).sort_index()
        self._add_beige_books(calendar, first, last, meetings["date"].max())
        released = self.tables["beige_book_releases"].set_index("meeting_date")["release_date"]
        start = min([first, *meetings["date"][meetings["date"] < released.min()].tail(2)])
        decisions.check_every_move_has_a_meeting(self.board, meetings, targets, start, last)
        meetings = meetings[meetings["date"] >= start]
        meetings = meetings.assign(beige_book_date=released.reindex(meetings["date"]).to_numpy())
        self.tables["meetings"] = meetings
        self._add_series(released.min(), released.max())
        decided = meetings[meetings["date"] >= first]
        if vintages:
            bookless = decided["date"][decided["beige_book_date"].isna()] - pd.Timedelta(days=1)
            self.tables["vintages"] = self.fred.vintages(SERIES.values(), [*released, *bookless])
        if votes and (record := roll_calls.download_dissent_record(self.stlouis, self.folder, self.progress)):
            self.tables["votes"] = roll_calls.vote_table(self.board, self.progress, decided, held, record)
        elif votes:
            self.unavailable.append("votes")

    def _add_beige_books(
        self, calendar: pd.Series, first: pd.Timestamp, last: pd.Timestamp, decided: pd.Timestamp
    ) -> None:
        """``calendar`` tells by day whether a meeting is scheduled. An unscheduled one reads the book before."""
        inside = calendar[calendar.index >= first]
        if len(inside) and not inside.iloc[0]:
            first = max(calendar.index[calendar & (calendar.index < first)], default=first)
        listed = beige_books.download_releases(self.board, self.progress, calendar, first, last, decided)
        sections = beige_books.download_sections(self.board, self.progress, listed)
        summaries = sections[sections["section"] == "summary"]
        if summaries.empty:
            raise HawkdoveError(
                " ".join(["No Beige Book was found for those meetings.", *self.progress.gaps[-2:]])
            )
        overviews = summaries["text"].map(beige_books.overview)
        self.tables["beige_book_releases"] = summaries[["release_date", "meeting_date"]].assign(
            overview=overviews
        )
        self.tables["beige_book"] = sections

    def _add_series(self, first: pd.Timestamp, last: pd.Timestamp) -> None:
        for name in SERIES.values():
            if (values := self.fred.latest(name)) is None:
                self.unavailable.append(name)
                continue
            self.progress.gaps += blank_month_notes(name, values, first, last)
            if own := manifest.foreign_files(self.folder, [name]):
                self.progress.gaps.append(f"Briefings use your own {own[0]}, which a build leaves as it is.")
            else:
                self.tables[name] = values.to_timestamp().rename_axis("observation_date").reset_index()

    def write(self) -> None:
        """Write every table that could be had, and then fail if any could not."""
        remedies = self._remedies()
        manifest.check_replaceable(self.folder, _TABLES)
        dropped = [name for name in _TABLES if name not in self.tables and name not in self.unavailable]
        manifest.write_tables(self.folder, self.tables, dropped, self.progress.gaps + remedies)
        if remedies:
            failures = [
                str(site.failure) for site in (self.fred.api, self.fred.web, self.stlouis) if site.failure
            ]
            raise HawkdoveError(
                " ".join([*failures, *remedies, "Then run the same command. The other tables are written."])
            )

    def _remedies(self) -> list[str]:
        remedies = []
        if names := [name for name in SERIES.values() if name in self.unavailable]:
            pages = " and ".join(f"{_FRED}/series/{name}" for name in names)
            remedies.append(
                f"FRED did not supply {' and '.join(names)}. Set {KEY_VARIABLE} to a valid FRED API key, which "
                f"is free, or download the whole series by hand from {pages} into {self.folder / 'fred'}."
            )
        if "votes" in self.unavailable:
            remedies.append(
                "The votes need the St. Louis Fed's record of dissents. Download "
                f"https://www.stlouisfed.org{roll_calls.WORKBOOK} by hand into {self.folder}, "
                "or leave them out with votes=False (--no-votes)."
            )
        return remedies
