"""Each meeting's decision, checked against the daily series of the target rate."""

from dataclasses import replace

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.log import DEFAULT_LABELS
from debate.fomc.download import statements
from debate.fomc.download.calendars import CalendarEntry, past_calendar_link
from debate.fomc.download.sites import Progress, Site, UnusablePage

type Target = tuple[float, float]
"""The lower and upper end, in percent."""

_DAY = pd.Timedelta(days=1)
_EFFECT_LAG = 2 * _DAY
"""FRED shows a decision on its day or the next. A longer lag could take in the next decision too."""
_RATES = [f"rate_{when}_{end}" for when in ("before", "after") for end in ("lower", "upper")]


def held_meetings(
    board: Site, progress: Progress, entries: list[CalendarEntry], targets: pd.DataFrame, last: pd.Timestamp
) -> list[CalendarEntry]:
    """The meetings held by ``last``. A statement that the calendar lacks is sought at the usual address."""
    known = max(
        [pd.Timestamp.min, *(e.day for e in entries if e.statement), *(targets.index[-1:] - _EFFECT_LAG)]
    )
    entries = [
        _with_usual_link(board, entry)
        if not entry.statement and (entry.has_links or entry.day <= known)
        else entry
        for entry in entries
        if entry.day <= last
    ]
    known = max([known, *(entry.day for entry in entries if entry.statement)])
    progress.gaps += [
        f"The calendar has links for {entry.day:%Y-%m-%d} but no statement, so that meeting counts as undecided."
        for entry in entries
        if entry.day > known and entry.has_links
    ]
    return [entry for entry in entries if entry.day <= known]


def _with_usual_link(board: Site, entry: CalendarEntry) -> CalendarEntry:
    link = f"/newsevents/pressreleases/monetary{entry.day:%Y%m%d}a.htm"
    try:
        board.get(link, statements.parse_statement)
    except UnusablePage:
        return entry
    return replace(entry, statement=link)


def decision_table(
    board: Site, held: list[CalendarEntry], targets: pd.DataFrame, first: pd.Timestamp
) -> pd.DataFrame:
    """Scheduled meetings, and unscheduled ones that moved the rate.

    ``targets`` gives the rate before and after each. Where it does not reach, the statements do. Meetings
    before ``first`` are only history, which starts after the last one whose decision is unknown.
    """
    by_day = dict(zip(targets.index, map(tuple, targets.to_numpy()), strict=True))
    rows: list[tuple[object, ...]] = []
    after = None
    for entry in held:
        before, after = by_day.get(entry.day - _DAY, after), by_day.get(entry.day + _EFFECT_LAG)
        source = "FRED" if before and after else "statement"
        if source == "statement":
            before, after = _stated_targets(board, entry, before, after)
        if before and after:
            change = _change_bp(before, after)
            if entry.scheduled or change:
                decision = DEFAULT_LABELS[np.sign(change) + 1]
                rows.append((entry.day, entry.scheduled, *before, *after, change, decision, source))
        elif entry.day < first:
            rows.clear()
        else:
            raise HawkdoveError(
                f"Neither FRED nor the statement gives the target around {entry.day:%Y-%m-%d}. "
                "Try again in a few days, or build up to an earlier date."
            )
    columns = ["date", "scheduled", *_RATES, "change_bp", "decision", "rate_source"]
    return pd.DataFrame(rows, columns=columns).astype({"date": "datetime64[us]"})


def _change_bp(before: Target, after: Target) -> int:
    return round(100 * (after[1] - before[1]))


def _stated_targets(
    board: Site, entry: CalendarEntry, before: Target | None, after: Target | None
) -> tuple[Target | None, Target | None]:
    """Complete the targets from the statement, whose own account of the move must lead from one to the other."""
    text = board.get(entry.statement, statements.parse_statement) if entry.statement else ""
    stated = statements.stated_change_bp(text)
    silent = not entry.scheduled and "federal funds rate" not in text
    after = after or statements.target(text) or (before if stated == 0 or silent else None)
    if before and after and stated is not None and stated != _change_bp(before, after):
        board.evict(past_calendar_link(entry.day.year))
        raise HawkdoveError(
            f"The statement of {entry.day:%Y-%m-%d} moves the target by {stated:g} basis points to "
            f"{after[1]:g}%, but the meeting before left it at {before[1]:g}%. The Board's calendar seems to "
            "lack a meeting. Try again later, or build up to an earlier date."
        )
    return before, after


def check_every_move_has_a_meeting(
    board: Site, meetings: pd.DataFrame, targets: pd.DataFrame, first: pd.Timestamp, last: pd.Timestamp
) -> None:
    """Refuse a table that lacks a move of the target, as every later briefing would misstate the history."""
    moved = targets["upper"].sub(targets["upper"].shift(freq=_DAY)).loc[first:last].dropna()
    moves = meetings["date"][meetings["change_bp"] != 0]
    for day in moved.index[moved != 0]:
        if not moves.between(day - _EFFECT_LAG, day).any() and day - _EFFECT_LAG >= first:
            board.evict(past_calendar_link(day.year))
            raise HawkdoveError(
                f"FRED shows the target moving by {100 * moved[day]:+g} basis points on {day:%Y-%m-%d}, but "
                "no meeting with a statement could be read from the Board's calendar for that day. "
                "Try again later, or build a range without it."
            )
