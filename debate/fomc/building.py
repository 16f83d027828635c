"""Building a data folder from the Federal Reserve's sites."""

import hashlib
from pathlib import Path

import filelock
import pandas as pd

from beliefs.errors import HawkdoveError, listing
from debate.fomc import fetch, files, pages
from debate.fomc.indicators import SERIES
from debate.fomc.sources import Sources
from debate.fomc.tables import Day, Tables, bounds

FIRST_DAY = pd.Timestamp("2000-01-01")
_TABLES = ("meetings", "beige_book_releases", "beige_book", "votes", "vintages", *SERIES.values())


def build(
    folder: str | Path,
    since: Day | None = None,
    until: Day | None = None,
    *,
    vintages: bool = True,
    votes: bool = True,
    board_url: str = "https://www.federalreserve.gov",
    fred_url: str = "https://fred.stlouisfed.org",
    alfred_url: str = "https://alfred.stlouisfed.org",
    stlouis_url: str = "https://www.stlouisfed.org",
    pause: float = 1.0,
    progress: bool = True,
) -> Tables:
    """Download the meetings from ``since`` (2000 at the earliest) to ``until``, and write their tables.

    Pages are kept in ``folder/cache``, so the same call resumes an interrupted build or brings a folder up to
    date. ``pause`` is the seconds between requests to a site. `Tables.gaps` lists what could not be found.
    """
    first, last = bounds(since, until)
    if last < FIRST_DAY or (since is not None and first < FIRST_DAY):
        raise HawkdoveError("The tables start in 2000: earlier meetings often had no statement.")
    if not 0 <= pause < float("inf"):
        raise HawkdoveError(f"pause is a number of seconds, so it cannot be {pause}.")
    folder = Path(folder).expanduser()
    _our_tables(folder)
    cache = folder / "cache"
    with fetch.client() as http:
        board, fred, alfred, stlouis = (
            fetch.Site(url, http, cache, pause) for url in (board_url, fred_url, alfred_url, stlouis_url)
        )
        cache.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(cache / "lock", timeout=0):
                sources = Sources(board, fred, alfred, stlouis, progress)
                tables = _gather(sources, max(first, FIRST_DAY), last, vintages, votes)
                _write(folder, tables, _our_tables(folder), sources.gaps)
        except filelock.Timeout:
            raise HawkdoveError(f"Another build is writing to {folder}. Wait for it to end.") from None
    return Tables(folder)


def _gather(
    sources: Sources, first: pd.Timestamp, last: pd.Timestamp, vintages: bool, votes: bool
) -> dict[str, pd.DataFrame]:
    events = [event for event in sources.events(first.year - 1, last.year) if event.day <= last]
    meetings = sources.meetings(events)
    coming = {event.day: True for event in events if event.statement is None}
    scheduled = pd.Series(
        dict(zip(meetings["date"], meetings["scheduled"], strict=True)) | coming, dtype=bool
    )
    if not any(day >= first for day in scheduled.index):
        raise HawkdoveError(f"The Board's calendar has no meeting in that range, from {first:%Y-%m-%d}.")
    inside = scheduled[scheduled.index >= first]
    start = first if inside.iloc[0] else scheduled[scheduled & (scheduled.index < first)].index[-1]
    sections = sources.beige_books(sources.releases(scheduled, start, last))
    summaries = sections[sections["section"] == "summary"]
    releases = summaries[["release_date", "meeting_date"]].assign(
        overview=summaries["text"].map(pages.overview)
    )
    if releases.empty:
        raise HawkdoveError(" ".join(["No Beige Book was found for those meetings.", *sources.gaps[:1]]))
    released = releases.set_index("meeting_date")["release_date"]
    history = meetings["date"][meetings["date"] < released.min()].tail(2)
    meetings = meetings[meetings["date"] >= min([first, *history])]
    meetings = meetings.assign(beige_book_date=released.reindex(meetings["date"]).to_numpy())
    tables = {"meetings": meetings, "beige_book_releases": releases, "beige_book": sections}
    tables |= {name: sources.series(name) for name in SERIES.values()}
    decided = meetings[meetings["date"] >= first]
    if vintages:
        bookless = decided["date"][decided["beige_book_date"].isna()]
        tables["vintages"] = sources.vintages([*released, *(bookless - pd.Timedelta(days=1))])
    if votes:
        tables["votes"] = sources.votes(decided, events)
    return tables


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _our_tables(folder: Path) -> dict[str, list[str]]:
    """The digests of the tables in a folder, all of which an earlier build must have left as they are."""
    written = files.record(folder).digests
    paths = [path for name in _TABLES if (path := files.find(folder, name))]
    found = {path.name: [_digest(path.read_bytes())] for path in paths}
    if foreign := [name for name, (digest,) in found.items() if digest not in written.get(name, ())]:
        raise HawkdoveError(
            f"{folder} holds {listing(foreign)}, which you wrote or edited and a build would replace. "
            "Move them away, or build into another folder."
        )
    return found


def _write(folder: Path, tables: dict[str, pd.DataFrame], old: dict[str, list[str]], gaps: list[str]) -> None:
    """Record the old and the new digests first, so that a build killed here can be run again."""
    contents = {f"{name}.csv": table.to_csv(index=False).encode() for name, table in tables.items()}
    digests = old | {name: [*old.get(name, ()), _digest(content)] for name, content in contents.items()}
    fetch.write(
        folder / files.RECORD, files.Record(digests=digests, gaps=gaps).model_dump_json(indent=2).encode()
    )
    for name in old.keys() - contents.keys():
        (folder / name).unlink()
    for name, content in contents.items():
        fetch.write(folder / name, content)
