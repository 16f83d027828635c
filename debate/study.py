"""A study with every choice made: who sits in which arm, on which cases, with which prompts.

`debate.config` makes one from a user's settings, and a journal's first line stores it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, field_serializer

from beliefs.rules import Decision, Protocol
from debate.briefing import Briefing

type Script = str | list[str] | dict[str, str | list[str]]
"""A confederate's votes: one label, one for each round (the last repeats), or either of these per case."""

MINIFED_ROUNDS = 6
"""A private view, a presentation, three turns of debate and the vote."""


class Frozen(BaseModel):
    """An immutable record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Price(Frozen):
    """Dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """The cost of one call. Cached tokens are part of the input."""
        saved = 0.0 if self.cached is None else cached_tokens * (self.input - self.cached)
        return (input_tokens * self.input + output_tokens * self.output - saved) / 1e6


class Model(Frozen):
    """A model, where it is served and how it is sampled."""

    name: str
    base_url: str
    api_key_env: str | None = Field(default=None, exclude=True)
    temperature: float | None
    max_tokens: int
    extra: dict[str, Any] = {}
    price: Price | None = None

    @field_serializer("base_url")
    def _without_secrets(self, _: str) -> str:
        return self.server

    @property
    def server(self) -> str:
        """The server's scheme, host and port, without any password or key that its address holds."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class Seat(Frozen):
    """One member of a committee: a model, or a script."""

    name: str
    persona: str | None = None
    description: str = ""
    """What the persona stands for."""
    profile: dict[str, str] = {}
    """A MiniFed member's profile."""
    model: Model | None = None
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


class MiniFed(Frozen):
    """MiniFed's own settings."""

    passage_tokens: int = Field(default=2000, ge=100)
    transcript_tokens: int = Field(default=2400, ge=100)
    check: bool = True
    rereads: int = Field(default=2, ge=0, le=10)
    probe: bool = True
    forget: bool = False


@dataclass(frozen=True)
class Meeting:
    """One debate to hold: a case, in an arm, for the nth time."""

    name: str
    case: Briefing
    arm: Arm
    repeat: int


class Study(Frozen):
    """Everything that decides what is asked."""

    protocol: Literal["debate", "minifed"]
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
    minifed: MiniFed | None
    arms: list[Arm]
    templates: dict[str, str]
    cases: list[Briefing]

    def meetings(self) -> Iterator[Meeting]:
        """Every meeting, in an order that leaves the arms level when a run stops early."""
        for repeat in range(1, self.repeats + 1):
            for case in self.cases:
                for arm in self.arms:
                    yield self.meeting(case, arm, repeat)

    def meeting(self, case: Briefing, arm: Arm, repeat: int) -> Meeting:
        """A meeting, named after its case, then its arm and repeat where there are several."""
        name = case.case + (f" {arm.name}" if len(self.arms) > 1 else "")
        return Meeting(name + (f" #{repeat}" if self.repeats > 1 else ""), case, arm, repeat)

    @property
    def size(self) -> int:
        """How many meetings there are."""
        return self.repeats * len(self.cases) * len(self.arms)

    def models(self) -> list[Model]:
        """Each model in use, once."""
        used = (seat.model for arm in self.arms for seat in arm.seats if seat.model)
        return list({repr(model): model for model in used}.values())

    def rules(self, arms: list[Arm]) -> Protocol:
        """The rules that these arms follow. No one stop rule holds for arms with different round limits."""
        limits = {arm.rounds for arm in arms}
        stop = self.stop if len(limits) == 1 else "unknown"
        return Protocol(max(limits), stop, self.decision, tuple(self.chair), self.protocol == "minifed")
