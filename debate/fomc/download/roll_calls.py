"""Who voted how, from statements and minutes, checked against the St. Louis Fed's record of dissents."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from beliefs.io.tables import read_table
from beliefs.log import DEFAULT_LABELS
from debate.fomc.download import statements
from debate.fomc.download.calendars import CalendarEntry
from debate.fomc.download.sites import Progress, Site, SiteError, UnusablePage
from debate.fomc.download.statements import RecordedVote
from debate.fomc.folder import typed_column

type DissentRecord = dict[pd.Timestamp, tuple[float, dict[str, str]]]
"""Per meeting, the number of votes and each dissenter's direction."""

WORKBOOK = "/-/media/project/frbstl/stlouisfed/files/excel/fomc_dissents_data.xlsx"
_DISSENTERS = {
    "Dissenters Tighter": "tighter",
    "Dissenters Easier": "easier",
    "Dissenters Other/Indeterminate": "other",
}


def download_dissent_record(stlouis: Site, folder: Path, progress: Progress) -> DissentRecord | None:
    """Thornton and Wheelock's workbook. If the site fails, the copy on disk that reaches furthest."""
    try:
        return stlouis.get(WORKBOOK, _read_workbook, fresh=True)
    except (SiteError, UnusablePage) as error:
        progress.gaps.append(str(error))
    paths = [*folder.glob("fomc_dissents_data*.xlsx", case_sensitive=False), stlouis.cache_path(WORKBOOK)]
    copies = {path: _read_workbook(path) for path in paths if path.exists()}
    if not copies:
        return None
    best = max(copies, key=lambda path: max(copies[path]))
    progress.gaps.append(
        f"The record of dissents comes from {best}, which ends at {max(copies[best]):%Y-%m-%d}."
    )
    return copies[best]


def vote_table(
    board: Site, progress: Progress, meetings: pd.DataFrame, held: list[CalendarEntry], record: DissentRecord
) -> pd.DataFrame:
    """One row per meeting and voting member."""
    entries = {entry.day: entry for entry in held}
    rows, unread = [], []
    for meeting in progress.bar(list(meetings.itertuples()), "Statements"):
        day = meeting.date
        votes = _roll_call(board, progress, entries[day])
        total, directions = record.get(day) or record.get(day - pd.Timedelta(days=1)) or (None, {})
        dissenters = {vote.member for vote in votes if vote.reason}
        complete = len(votes) > len(dissenters)
        if not votes:
            unread.append(f"{day:%Y-%m-%d}")
        elif total is not None and ((complete and total != len(votes)) or dissenters != set(directions)):
            progress.gaps.append(
                f"The votes of {day:%Y-%m-%d} are left out: the statement and the St. Louis Fed's record differ."
            )
        else:
            rows += [_vote_row(meeting, vote, directions.get(vote.member)) for vote in votes]
            if not complete:
                progress.gaps.append(
                    f"The votes of {day:%Y-%m-%d} hold only the dissenters. The others are named in the "
                    "minutes, which come out three weeks after a meeting: build again then."
                )
    if unread:
        progress.gaps.append(
            f"No roll call could be read from the statement or minutes of {', '.join(unread)}."
        )
    columns = ["meeting_date", "member", "dissent", "vote", "preferred_change_bp", "dissent_direction"]
    return pd.DataFrame(rows, columns=[*columns, "dissent_text"])


def _roll_call(board: Site, progress: Progress, entry: CalendarEntry) -> list[RecordedVote]:
    """A statement that names only dissenters, as from June 2026, is completed from the minutes."""
    text = entry.statement and progress.optional(board, entry.statement, statements.parse_statement)
    dissents = statements.dissenting_votes(text) if text else None
    if not text or dissents is None:
        return []
    in_favour, against = statements.vote_count(text) or (None, len(dissents))
    assents = statements.assenting_votes(text)
    if len(dissents) != against or (assents and in_favour not in (None, len(assents))):
        return []
    if not assents and entry.minutes:
        minutes = progress.optional(board, entry.minutes, statements.parse_minutes)
        assents = statements.assenting_votes_in_minutes(minutes or "", dissents, in_favour)
        if minutes and not assents:
            board.evict(entry.minutes)
            progress.gaps.append(
                f"The minutes of {entry.day:%Y-%m-%d} hold no roll call that fits the statement."
            )
    return assents + dissents


def _vote_row(meeting: pd.Series, vote: RecordedVote, direction: str | None) -> tuple[object, ...]:
    if vote.reason is None:
        return meeting.date, vote.member, False, meeting.decision, meeting.change_bp, None, None
    sign, size = statements.preferred_move(vote.reason, meeting.rate_before_upper, meeting.change_bp)
    label = None if np.isnan(sign) else DEFAULT_LABELS[int(sign) + 1]
    return meeting.date, vote.member, True, label, size, direction, vote.reason


def _read_workbook(path: Path) -> DissentRecord:
    columns = ["FOMC Meeting", "FOMC Votes", *_DISSENTERS]
    table = read_table(path, columns)
    if any(name not in table for name in columns) or (table := table.dropna(subset=columns[:2])).empty:
        raise UnusablePage(f"{path} is not the St. Louis Fed's record of dissents.")
    days, totals = (
        typed_column(table[columns[0]], "date", path),
        typed_column(table[columns[1]], "number", path),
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
