"""The one interface between a protocol and everything that runs, replays, reads or scores it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from beliefs.log import DEFAULT_LABELS, Log
from beliefs.rules import Protocol
from debate import fomc
from debate.briefing import Briefing
from debate.config.models import Defaults
from debate.config.settings import Settings
from debate.config.study import Arm, Meeting, Seat, Study
from debate.config.templates import Templates
from debate.protocols import audits
from debate.runtime.questions import Ask, Job, Question


@dataclass(frozen=True)
class Setup:
    """A protocol's part of a `Study`."""

    steps: list[str]
    """The templates that it uses."""
    cases: list[Briefing]
    arms: list[Arm]
    labels: Sequence[str] = DEFAULT_LABELS
    ordered: bool = True
    stop: Literal["unanimity", "never"] = "never"
    parameters: dict[str, Any] = field(default_factory=dict)
    """Any other settings that its meetings need, as JSON values."""


@dataclass(frozen=True)
class Results:
    """A journal, read back."""

    study: Study
    log: Log
    """The finished meetings."""
    unfinished: int
    """How many meetings the log lacks."""
    calls: Callable[[], pd.DataFrame]
    """Reads every call, as `Run.calls` does."""


class DebateProtocol[S: Settings](ABC):
    """A way of holding a meeting. Only `settings`, `set_up` and `hold` have no default."""

    settings: type[S]
    opening_steps: tuple[str, ...] = ()
    """The steps that come before anyone is heard, whose answers a rerun may take from an earlier journal."""
    private_opening = False
    """Whether round 0 is heard by nobody."""
    in_turns = False
    """Whether the log needs each vote's ``turn``."""
    reply_tokens = 80
    """The length that a dry run assumes for each text in a reply."""
    folders: tuple[tuple[str, Path], ...] = ()
    """The files besides templates that ``--copy-files`` writes out, by the name of their setting."""

    @abstractmethod
    def set_up(self, settings: S, defaults: Defaults, templates: Templates) -> Setup:
        """Read the cases and seat the arms. Refuse now whatever would stop a meeting later."""

    @abstractmethod
    async def hold(self, study: Study, templates: Templates, meeting: Meeting, ask: Ask) -> None:
        """Hold one meeting. Its questions may depend only on these arguments and on the answers so far.

        ``ask`` answers from a server, from the journal on resuming, or with placeholders in a dry run.
        """

    def hears(self, templates: Templates, arm: Arm, seat: Seat, step: str) -> Collection[str] | None:
        """The members whose public votes a step's prompt shows to this seat, or None for all of them."""
        return None

    def audits(self, study: Study, templates: Templates, recall: bool) -> Iterator[Job]:
        """The questions that are asked outside meetings."""
        return audits.jobs(study, {"recall": partial(audits.recall, study, templates)} if recall else {})

    def abridged(self, arm: Arm) -> Arm:
        """The arm that a dry run plays in this one's place, without rounds that repeat earlier ones."""
        return arm

    def times_asked(self, study: Study, arm: Arm, question: Question) -> tuple[int, int]:
        """How many questions of a real meeting one of the abridged arm stands for, at least and at most."""
        return 1, 1

    def score(
        self, results: Results, data: str | Path | fomc.Tables | None
    ) -> dict[str, pd.DataFrame] | None:
        """The protocol's own tables for `score`, or None for the usual ones."""
        return None

    def rules(self, study: Study, arms: Sequence[Arm]) -> Protocol:
        """The rules that these arms follow. No one stop rule holds for arms with different round limits."""
        limits = {arm.rounds for arm in arms}
        stop = study.stop if len(limits) == 1 else "unknown"
        return Protocol(max(limits), stop, study.decision, tuple(study.chair), self.private_opening)
