"""Where a run stands, and what a reader of its results should know."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from beliefs.errors import listing
from beliefs.log import Log
from debate.config.study import Study
from debate.runs.log import journal_log
from debate.runtime.journal import Totals, read_calls
from debate.runtime.writer import JournalWriter


@dataclass(frozen=True)
class Run:
    """Where a run stands. It also serves as the path of its journal."""

    path: Path
    meetings: int
    finished: int
    totals: Totals
    stopped: str | None = None
    """Why the budget stopped it, if it did."""
    notes: tuple[str, ...] = ()

    def __fspath__(self) -> str:
        return str(self.path)

    def log(self, arm: str | Collection[str] | None = None) -> Log:
        """The finished meetings, or those of some arms."""
        return journal_log(self.path, arm)

    def calls(self) -> pd.DataFrame:
        """Every recorded reply, with its tokens and cost."""
        return read_calls(self.path)

    def __str__(self) -> str:
        totals = self.totals
        state = (
            f"{self.path}: {self.finished:,} of {self.meetings:,} meetings finished; "
            f"{totals.votes:,} votes, {totals.missing:,} of them missing; {usage_in_words(totals)}."
        )
        return "\n".join([state, *filter(None, [self.stopped]), *(f"Note: {note}" for note in self.notes)])


def usage_in_words(totals: Totals) -> str:
    """Calls, tokens and dollars."""
    cost = "no price set" if totals.cost is None else f"${totals.cost:,.4f}"
    return f"{totals.calls:,} calls, {totals.tokens:,} tokens, {cost}"


def study_notes(study: Study) -> Iterator[str]:
    """What is known before any call."""
    if revised := [case for case in study.cases if case.revised]:
        series = ", ".join(sorted({name for case in revised for name in case.revised}))
        yield f"{len(revised):,} of {len(study.cases):,} cases show revised values of {series}."


def journal_notes(journal: JournalWriter) -> Iterator[str]:
    """What the calls have shown."""
    totals = journal.totals
    for model, names in totals.served.items():
        if len(names) > 1:
            yield f"The replies of {model} came from more than one model: {listing(names)}."
    for model, history in journal.models.items():
        if history.changes:
            yield f"Requests to {model} were adapted to its server: {listing(sorted(history.changes))}."
    if journal.corrections:
        yield f"The truth or evidence of {listing(each.case for each in journal.corrections)} was updated."
    if totals.reused:
        yield f"{totals.reused:,} opening answers come from the earlier journal."
    if totals.missing:
        yield "A vote is missing when no attempt could be read. Its record's 'problem' says why."
