"""A run's journal: its records, and reading them as calls, totals and a `Log`.

A journal is JSON Lines. The first line is a `Header`; the others are `Call` and `End` records in the order
in which they happened. `debate.recorder` writes them.
"""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from beliefs.errors import HawkdoveError, unknown
from debate.study import Study

if TYPE_CHECKING:
    import pandas as pd

    from beliefs.log import Log

FORMAT = "hawkdove-journal"
VERSION = 1
_VOTE_COLUMNS = ("meeting", "agent", "round", "turn", "label", "case", "arm", "model")

type Answer = dict[str, str | float]


class Stamp(BaseModel):
    """What the first line holds in every version of the format."""

    format: Literal["hawkdove-journal"]
    version: int


class Header(Stamp):
    """The first line."""

    id: str
    started: str
    study: Study


class Call(BaseModel):
    """One reply from a model, a script or an earlier journal."""

    type: Literal["call"]
    meeting: str
    """The meeting, or for an audit's call a name that starts with ``audit``."""
    case: str
    arm: str | None = None
    """None for an audit's call."""
    repeat: int = 1
    step: str
    """The prompt template: ``opening``, ``revision``, ``recall``, or one of MiniFed's."""
    agent: str
    round: int = 0
    turn: int = 0
    source: Literal["model", "script", "reused"] = "model"
    model: str | None = None
    served: str | None = None
    """The model as the server named it."""
    request: str | None = None
    """A digest of the prompt, the schema and the sampling settings."""
    prompt: str | None = None
    """The prompt, where the header and the earlier records are not enough to rebuild it."""
    reply: str | None = None
    answer: Answer | None = None
    """The reply, if it could be read."""
    problem: str | None = None
    """Why it could not."""
    status: Literal["final", "retried", "void"] = "final"
    """A question has one final call. A void call is paid for, but does not count as an attempt."""
    vote: bool = False
    """Whether the final call is a row of the log."""
    label: str | None = None
    notes: dict[str, Any] = {}
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0
    """Dollars; None where the model has no price."""
    time: str | None = None

    @property
    def key(self) -> tuple[str, str, int]:
        """Which question of its meeting this answers."""
        return self.step, self.agent, self.round


class End(BaseModel):
    """A meeting ran to its end."""

    type: Literal["end"]
    meeting: str


_RECORD: TypeAdapter[Call | End] = TypeAdapter(Annotated[Call | End, Field(discriminator="type")])


@dataclass
class Totals:
    """What a run has used, over all its sittings."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """Dollars; None where a model has no price."""
    votes: int = 0
    missing: int = 0
    reused: int = 0
    served: dict[str, list[str]] = field(default_factory=dict)
    """For each model asked for, the names under which servers answered."""

    @property
    def tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    def add(self, call: Call) -> None:
        """Count one record."""
        self.calls += call.source == "model"
        self.reused += call.source == "reused"
        self.input_tokens += call.input_tokens
        self.output_tokens += call.output_tokens
        self.cost = None if self.cost is None or call.cost is None else self.cost + call.cost
        if call.model and call.served and call.served not in self.served.setdefault(call.model, []):
            self.served[call.model].append(call.served)
        if call.vote and call.status == "final":
            self.votes += 1
            self.missing += call.label is None


def read_header(path: str | Path) -> Header:
    """A journal's first line."""
    try:
        with Path(path).open("rb") as file:
            line = file.readline()
        version = Stamp.model_validate_json(line).version
    except OSError as error:
        raise HawkdoveError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError:
        raise HawkdoveError(f"{path} is not a journal written by `hawkdove run`.") from None
    if version != VERSION:
        raise HawkdoveError(f"{path} has format version {version}, not {VERSION}. Upgrade hawkdove.")
    try:
        return Header.model_validate_json(line)
    except ValidationError:
        raise HawkdoveError(f"{path}, line 1 is damaged. Restore it from a copy.") from None


def parse_record(line: bytes) -> Call | End | None:
    """The record on a line, if it holds one."""
    try:
        return _RECORD.validate_json(line)
    except ValidationError:
        return None


def read_records(path: str | Path) -> Iterator[Call | End]:
    """The records after the header, one at a time. A last line that was cut short is left out."""
    with Path(path).open("rb") as file:
        file.readline()
        for number, line in enumerate(file, start=2):
            if record := parse_record(line):
                yield record
            elif line.endswith(b"\n") and line.strip():
                raise HawkdoveError(f"{path}, line {number} is damaged. Restore it from a copy.")


def read_calls(path: str | Path) -> "pd.DataFrame":
    """One row per call, with the fields of `Call` and ``finished``: whether its meeting has ended."""
    import pandas as pd

    read_header(path)
    rows, ended = [], set()
    for record in read_records(path):
        if isinstance(record, End):
            ended.add(record.meeting)
        else:
            rows.append(vars(record))
    calls = pd.DataFrame(rows, columns=list(Call.model_fields)).drop(columns="type")
    return calls.assign(finished=calls["meeting"].isin(ended))


def recalled(path: str | Path, forget: bool = False) -> "pd.DataFrame":
    """The recall audit: per ``case`` and ``model``, the ``label`` given for the date alone, if readable.

    With ``forget``, the answers given under the instruction to forget.
    """
    import pandas as pd

    read_header(path)
    rows = [
        (call.case, call.model, call.label)
        for call in read_records(path)
        if isinstance(call, Call) and call.step == "recall" and call.status == "final"
        if call.notes.get("forget", False) == forget
    ]
    frame = pd.DataFrame(rows, columns=["case", "model", "label"], dtype="str")
    return frame.sort_values(["case", "model"], ignore_index=True)


def _finished_votes(path: str | Path) -> dict[str, list[dict[str, Any]]]:
    """The votes of each meeting that has ended."""
    votes: dict[str, list[dict[str, Any]]] = {}
    ended = set()
    for record in read_records(path):
        if isinstance(record, End):
            ended.add(record.meeting)
        elif record.vote and record.status == "final":
            said = (record.answer or {}).get("justification")
            row = {name: getattr(record, name) for name in _VOTE_COLUMNS}
            votes.setdefault(record.meeting, []).append(row | {"justification": said})
    return {meeting: rows for meeting, rows in votes.items() if meeting in ended}


def journal_log(path: str | Path, arm: str | Collection[str] | None = None) -> "Log":
    """The finished meetings of a journal or of some arms. Unfinished ones are left out, with a warning."""
    import pandas as pd

    from beliefs.io.read import read_log

    study = read_header(path).study
    known = {each.name: each for each in study.arms}
    names = [arm] if isinstance(arm, str) else list(arm or known)
    for name in names:
        if name not in known:
            raise unknown("arm", name, known)
    planned = [meeting for meeting in study.meetings() if meeting.arm.name in names]
    votes = _finished_votes(path)
    held = [meeting for meeting in planned if meeting.name in votes]
    advice = "Repeat the run's command to finish it."
    if not held:
        raise HawkdoveError(f"{path} has no finished meeting yet. {advice}")
    if len(held) < len(planned):
        left = len(planned) - len(held)
        warnings.warn(
            f"{left} of {len(planned)} meetings in {path} are unfinished and left out. {advice}", stacklevel=2
        )

    rows = []
    for meeting in held:
        place = {seat.name: i for i, seat in enumerate(meeting.arm.seats)}
        for row in sorted(votes.pop(meeting.name), key=lambda row: (row["round"], place[row["agent"]])):
            persona = meeting.arm.seats[place[row["agent"]]].logged_persona
            rows.append(row | {"persona": persona, "truth": meeting.case.truth, "repeat": meeting.repeat})
    frame = pd.DataFrame(rows).drop(columns=[] if study.protocol == "minifed" else "turn")
    evidence = pd.DataFrame(
        list({m.case.case: m.case.evidence | {"case": m.case.case} for m in held}.values())
    )
    return read_log(
        frame,
        study.labels,
        study.ordered,
        evidence if evidence.shape[1] > 1 else None,
        protocol=study.rules([known[name] for name in names]),
    )
