"""A study with every choice made: who sits in which arm, on which cases, with which prompts.

`debate.runs.preparation` makes one from a user's settings, and a journal's first line stores it.
"""

# ruff: noqa: RUF012 (Pydantic copies mutable defaults)

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from beliefs.rules import Decision
from debate.briefing import Briefing
from debate.config.models import LLM, Defaults
from debate.config.settings import Frozen, Script


class Seat(Frozen):
    """One member of a committee: a model, or a script."""

    name: str
    persona: str | None = None
    description: str = ""
    """What the persona stands for."""
    profile: dict[str, str] = {}
    """Whatever else the protocol knows of the member."""
    model: LLM | None = None
    script: Script | None = None
    justification: str = ""
    """What a script says."""

    @property
    def logged_persona(self) -> str:
        """The persona in the log. A script's votes say nothing of the persona that its peers are shown."""
        if self.script is not None:
            return "Confederate"
        return self.persona or "No persona"


class Arm(Frozen):
    """One experimental condition."""

    name: str
    seats: list[Seat]
    rounds: int
    without: list[str] = []
    """The fields of a case that its prompts leave out."""
    hidden: list[Literal["personas", "justifications", "peers"]] = []
    """What a member is not shown of the others."""


@dataclass(frozen=True)
class Meeting:
    """One debate to hold: a case, in an arm, for the nth time."""

    name: str
    case: Briefing
    arm: Arm
    repeat: int


class Study(Frozen):
    """Everything that decides what is asked."""

    protocol: str
    parameters: dict[str, JsonValue]
    """The protocol's own settings, as far as its meetings need them."""
    defaults: Defaults
    labels: list[str]
    ordered: bool
    stop: Literal["unanimity", "never"]
    decision: Decision
    chair: list[str]
    repeats: int
    seed: int
    attempts: int
    max_characters: int | None
    fomc: bool
    """Whether the cases are FOMC meetings, named by their dates."""
    reuse: str | None
    """The identity of the journal whose opening votes are reused."""
    arms: list[Arm]
    templates: dict[str, str]
    cases: list[Briefing]
    only: list[str] | None = None
    """The meetings to hold, if not all. A resumed run may hold others."""

    def meetings(self) -> Iterator[Meeting]:
        """Every meeting, in an order that leaves the arms level when a run stops early."""
        for repeat in range(1, self.repeats + 1):
            for case in self.cases:
                for arm in self.arms:
                    yield self.meeting(case, arm, repeat)

    def wanted(self) -> Iterator[Meeting]:
        """The meetings to hold."""
        only = set(self.only or ())
        return (meeting for meeting in self.meetings() if self.only is None or meeting.name in only)

    def meeting(self, case: Briefing, arm: Arm, repeat: int) -> Meeting:
        """A meeting, named after its case, then its arm and repeat where there are several."""
        name = case.case + (f" {arm.name}" if len(self.arms) > 1 else "")
        return Meeting(name + (f" #{repeat}" if self.repeats > 1 else ""), case, arm, repeat)

    @property
    def size(self) -> int:
        """How many meetings there are to hold."""
        return len(self.only) if self.only else self.repeats * len(self.cases) * len(self.arms)

    def allowed(self, case: Briefing) -> list[str]:
        """The labels that a case allows."""
        return list(case.options or self.labels)

    def models(self) -> list[LLM]:
        """Each model in use, once."""
        used = (seat.model for arm in self.arms for seat in arm.seats if seat.model)
        return list({repr(model): model for model in used}.values())
