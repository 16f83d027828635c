"""A folder of FOMC tables, and what was known ahead of each meeting."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, unknown
from beliefs.io.cells import refuse
from beliefs.log import Log
from debate.briefing import Briefing
from debate.fomc import votes, wording
from debate.fomc.dates import Day, days_between, to_days
from debate.fomc.folder import read_typed_table, require_table
from debate.fomc.indicators import SERIES, Indicator, Indicators
from debate.fomc.manifest import read_manifest
from debate.fomc.meetings import read_meetings

_PAPER_YEARS = (2000, 2025)
_PAPER_SAMPLE = {"Raise": 15, "Hold": 30, "Lower": 15}
_OLDEST_BOOK = pd.Timedelta(days=100)
"""Long enough to pass over one missing Beige Book, and too short to pass over two."""


def load(folder: "str | Path | Tables") -> "Tables":
    """Open a folder of FOMC tables, built by `build` or by hand."""
    if isinstance(folder, Tables):
        return folder
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise HawkdoveError(f"{path} is not a folder. Build one with `hawkdove data`.")
    return Tables(path)


class Tables:
    """Meetings, Beige Books, indicators and votes. Each file is read when it is first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.gaps = tuple(read_manifest(folder).gaps)
        """What `build` could not find."""
        self._meetings = read_meetings(require_table(folder, "meetings"))
        self._indicators = Indicators(folder)

    def __repr__(self) -> str:
        return f"Tables({str(self.folder)!r}, {len(self._meetings):,} meetings)"

    @property
    def meetings(self) -> pd.DataFrame:
        """One row per meeting in order of ``date``, with its ``decision``, ``change_bp`` and target."""
        return self._meetings.copy(deep=False)

    @property
    def votes(self) -> pd.DataFrame:
        """One row per ``meeting_date`` and voting ``member``."""
        return self._votes.copy(deep=False)

    @property
    def briefed(self) -> list[str]:
        """The decided meetings that have a Beige Book of their own, as YYYY-MM-DD."""
        return list(self._books.index.intersection(self._decided.index).sort_values().strftime("%Y-%m-%d"))

    def beige_book(self, meeting: Day) -> dict[str, str]:
        """The latest Beige Book before a meeting: ``summary``, then each district under its city."""
        released = self._book(self._named(meeting)[0])["release_date"]
        rows = self._sections[self._sections["release_date"] == released].dropna(subset="text")
        if rows.empty:
            raise HawkdoveError(f"{self.folder}: beige_book.csv lacks the release of {released:%Y-%m-%d}.")
        return dict(zip(rows["section"], rows["text"], strict=True))

    def briefings(
        self,
        since: Day | None = None,
        until: Day | None = None,
        sample: Literal["all", "paper"] = "all",
        seed: int = 0,
        mask_dates: bool = False,
        upcoming: bool = False,
    ) -> list[Briefing]:
        """What was known on the day of each meeting's Beige Book, oldest first.

        ``"all"`` is every decided meeting with a Beige Book of its own; ``"paper"`` draws 15 Raise, 30 Hold
        and 15 Lower with ``seed``. ``since`` and ``until`` are inclusive, and apply after the draw.
        ``upcoming`` gives instead the next meeting alone, which has no ``truth``.
        """
        if sample not in ("all", "paper"):
            raise unknown("sample", sample, ["all", "paper"])
        if upcoming and sample == "paper":
            raise HawkdoveError(
                "The paper's sample holds past meetings only. Ask for it or for the next one."
            )
        days = pd.DatetimeIndex(self.briefed)
        if upcoming:
            days = self._upcoming()
        elif sample == "paper":
            days = self._paper_sample(days, seed)
        return [self._briefing(day, mask_dates) for day in days_between(days, since, until)]

    def evidence(self, meetings: Iterable[Day] | Day | Log | None = None, text: bool = False) -> pd.DataFrame:
        """A briefing's numbers for `fit`, for these meetings or all since the first Beige Book.

        A meeting with no Beige Book of its own is seen from the day before. ``text`` adds the overview of the
        latest Beige Book. ``attrs["revised"]`` maps each series to the meetings that lack a vintage of it,
        and ``attrs["notes"]`` names those whose figures a blank month affects.
        """
        if meetings is None:
            days = self._decided.index[self._decided.index > self._books["release_date"].min()]
        else:
            days = self._named(meetings.cases if isinstance(meetings, Log) else meetings)
        rows, revised, notes = [], dict[str, list[str]](), []
        for day in days:
            name, seen = f"{day:%Y-%m-%d}", self._seen_on(day)
            readings = self._indicators.on(seen)
            row = {"meeting": name, **_numbers(readings, self._history(seen))}
            rows.append(row | {"text": self._overview(day)} if text else row)
            for series in _revised(readings):
                revised.setdefault(series, []).append(name)
            notes += wording.describe_blanks(name, readings)
        frame = pd.DataFrame(rows)
        frame.attrs = {"revised": revised, "notes": notes}
        return frame

    def dissents(
        self, since: Day | None = None, until: Day | None = None, evidence: bool = False, text: bool = False
    ) -> Log:
        """The real votes as ``easier`` / ``assent`` / ``tighter``. A dissent with no direction is missing."""
        return votes.dissents(*self._roll_calls(since, until, evidence, text))

    def preferences(
        self,
        since: Day | None = None,
        until: Day | None = None,
        evidence: bool = False,
        text: bool = False,
        sizes: bool = False,
    ) -> Log:
        """The real votes as the move that each member preferred: Lower / Hold / Raise, or with ``sizes``."""
        return votes.preferences(*self._roll_calls(since, until, evidence, text), sizes=sizes)

    @cached_property
    def _decided(self) -> pd.DataFrame:
        return self._meetings.dropna(subset="decision").set_index("date", drop=False).rename_axis(None)

    @cached_property
    def _votes(self) -> pd.DataFrame:
        return votes.read_votes(require_table(self.folder, "votes"), self._decided)

    @cached_property
    def _sections(self) -> pd.DataFrame:
        kinds = {"release_date": "date", "section": "text", "text": "text"}
        return read_typed_table(
            require_table(self.folder, "beige_book"), kinds, {}, ("release_date", "section")
        )

    @cached_property
    def _books(self) -> pd.DataFrame:
        path = require_table(self.folder, "beige_book_releases")
        kinds = {"release_date": "date", "meeting_date": "date", "overview": "text"}
        books = read_typed_table(path, kinds, {}, ("meeting_date",))
        late = ~(books["release_date"] < books["meeting_date"])
        refuse(late, books["release_date"], str(path), "must be a day before its meeting_date.")
        stray = ~books["meeting_date"].isin(self._meetings["date"])
        stray &= books["meeting_date"].between(self._decided.index.min(), self._decided.index.max())
        refuse(stray, books["meeting_date"], str(path), "is not a date in the table of meetings.")
        return books.sort_values("release_date").set_index("meeting_date")

    def _roll_calls(
        self, since: Day | None, until: Day | None, evidence: bool, text: bool
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        days = days_between(pd.DatetimeIndex(self._votes["meeting_date"].unique()), since, until)
        rows = self._votes[self._votes["meeting_date"].isin(days)]
        rows = rows.assign(change_bp=rows["meeting_date"].map(self._decided["change_bp"]))
        return rows, self.evidence(days, text) if evidence or text else None

    def _named(self, meetings: Iterable[Day] | Day) -> pd.DatetimeIndex:
        days = to_days([meetings] if isinstance(meetings, str | date) else meetings, "meetings")
        known = self._decided.index.union(self._books.index)
        if len(absent := days.difference(known)):
            nearest = known[np.abs(known - absent[0]).argmin()]
            raise HawkdoveError(
                f"{self.folder} has no meeting on {absent[0]:%Y-%m-%d}. Meetings go by the day of their "
                f"decision, and the nearest is {nearest:%Y-%m-%d}."
            )
        return days

    def _seen_on(self, meeting: pd.Timestamp) -> pd.Timestamp:
        return self._books["release_date"].get(meeting, meeting - pd.Timedelta(days=1))

    def _book(self, meeting: pd.Timestamp) -> pd.Series:
        seen = self._seen_on(meeting)
        recent = self._books[self._books["release_date"].between(seen - _OLDEST_BOOK, seen)]
        if recent.empty:
            raise HawkdoveError(f"{self.folder} has no Beige Book for the meeting of {meeting:%Y-%m-%d}.")
        return recent.iloc[-1]

    def _overview(self, meeting: pd.Timestamp) -> str:
        book = self._book(meeting)
        if pd.isna(book["overview"]):
            raise HawkdoveError(
                f"{self.folder}: the Beige Book of {book['release_date']:%Y-%m-%d} has an empty overview."
            )
        return book["overview"]

    def _history(self, day: pd.Timestamp) -> pd.DataFrame:
        """The last two decisions announced before ``day``."""
        return self._decided[self._decided.index < day].tail(2)

    def _briefing(self, meeting: pd.Timestamp, masked: bool) -> Briefing:
        day = self._seen_on(meeting)
        readings, history, text = self._indicators.on(day), self._history(day), self._overview(meeting)
        fields = {
            "month": wording.MASKED_MONTH if masked else day.month_name(),
            "text": wording.mask_dates(text) if masked else text,
            "indicators": wording.describe_indicators(readings, day, masked),
            "rates": wording.describe_decisions(history, day) or "No earlier decision is on record.",
        }
        truth = self._decided["decision"].get(meeting)
        return Briefing(f"{meeting:%Y-%m-%d}", fields, _numbers(readings, history), truth, _revised(readings))

    def _upcoming(self) -> pd.DatetimeIndex:
        last = self._decided.index.max()
        days = self._books.index[self._books.index > last].sort_values()
        if days.empty:
            raise HawkdoveError(
                f"{self.folder} has no Beige Book for a meeting after {last:%Y-%m-%d}. "
                "It comes out two weeks before the meeting: run `hawkdove data` again then."
            )
        return days[:1]

    def _paper_sample(self, days: pd.DatetimeIndex, seed: int) -> pd.DatetimeIndex:
        """Draw among the meetings whose decision differs from that of at least one neighbour."""
        regular = self._decided.index.isin(days) | self._decided["scheduled"]
        moves = self._decided.loc[regular, "decision"]
        pool = moves[(moves != moves.shift(1).fillna(moves)) | (moves != moves.shift(-1).fillna(moves))]
        pool = pool[pool.index.isin(days) & pool.index.year.isin(range(_PAPER_YEARS[0], _PAPER_YEARS[1] + 1))]
        random, drawn = np.random.default_rng(seed), list[pd.Timestamp]()
        for label, size in _PAPER_SAMPLE.items():
            among = pool.index[pool == label]
            if len(among) < size:
                raise HawkdoveError(
                    f"The paper's sample needs {size} {label} meetings next to a change of course, and "
                    f"{self.folder} has {len(among)}. It takes the tables for 2000 to 2025."
                )
            drawn.extend(among[random.permutation(len(among))[:size]])
        return pd.DatetimeIndex(sorted(drawn))


def _revised(readings: dict[str, Indicator]) -> tuple[str, ...]:
    return tuple(SERIES[name] for name, reading in readings.items() if reading.revised)


def _numbers(readings: dict[str, Indicator], history: pd.DataFrame) -> dict[str, float]:
    """Each indicator's level and its change over the months shown, the target, and the last two moves."""
    numbers: dict[str, float] = {}
    for name, reading in readings.items():
        values = reading.values.dropna().to_numpy()
        numbers |= {name: values[-1], f"{name}_change": round(values[-1] - values[0], 1) + 0.0}
    moves = [np.nan, np.nan, *history["change_bp"]]
    numbers["rate"] = [np.nan, *history["rate_after_upper"]][-1]
    numbers |= {"last_change_bp": moves[-1], "previous_change_bp": moves[-2]}
    return {name: float(value) for name, value in numbers.items()}
