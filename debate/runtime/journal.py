"""A run's journal: its records, and reading them back.

A journal is JSON Lines. The first line is a `Header`; the others are records in the order in which they
happened. `debate.runtime.writer` writes them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from beliefs.errors import HawkdoveError
from debate.config.study import Study

FORMAT = "hawkdove-journal"
VERSION = 2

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

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, header: Any) -> Any:
        """Version 1 kept each protocol's parameters under its name, and had one default model throughout."""
        if header["version"] != 1 or not isinstance(study := header.get("study"), dict):
            return header
        added = {
            "parameters": study.get(str(study.get("protocol"))) or {},
            "defaults": {"model": "gpt-4o-mini"},
        }
        return header | {"study": {key: study[key] for key in study if key in Study.model_fields} | added}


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
    """The prompt template, such as ``opening``, ``revision`` or ``recall``."""
    agent: str
    round: int = 0
    turn: int = 0
    source: Literal["model", "script", "reused"] = "model"
    model: str | None = None
    served: str | None = None
    """The model as the server named it."""
    request: str | None = None
    """A digest of the prompt, the schema and the sampling settings."""
    max_tokens: int | None = None
    """The setting that went into the digest, which a resumed run may have raised."""
    changes: list[str] = []
    """How the request was adapted to its server: another response format, or more room to think."""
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
    cache_write_tokens: int = 0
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


class Correction(BaseModel):
    """A case's truth and evidence as a resumed run found them. The last one holds."""

    type: Literal["correction"]
    case: str
    truth: str | None
    evidence: dict[str, float]


type Record = Call | End | Correction
_RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Call | End | Correction, Field(discriminator="type")])


@dataclass
class Totals:
    """What a run has used, however often it was resumed."""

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
    if not 1 <= version <= VERSION:
        raise HawkdoveError(f"{path} has format version {version}, not {VERSION}. Upgrade hawkdove.")
    try:
        return Header.model_validate_json(line)
    except ValidationError:
        raise HawkdoveError(f"{path}, line 1 is damaged. Restore it from a copy.") from None


def read_study(path: str | Path) -> Study:
    """A journal's study, with every correction of its cases."""
    study = read_header(path).study
    with Path(path).open("rb") as file:
        records = [parse_record(line) for line in file if b'"correction"' in line]
    latest = {record.case: record for record in records if isinstance(record, Correction)}
    cases = [
        replace(case, truth=new.truth, evidence=new.evidence) if (new := latest.get(case.case)) else case
        for case in study.cases
    ]
    return study.model_copy(update={"cases": cases})


def parse_record(line: bytes) -> Record | None:
    """The record on a line, if it holds one."""
    try:
        return _RECORD.validate_json(line)
    except ValidationError:
        return None


def read_records(path: str | Path) -> Iterator[Record]:
    """The records after the header, one at a time. A last line that was cut short is left out."""
    with Path(path).open("rb") as file:
        file.readline()
        for number, line in enumerate(file, start=2):
            if record := parse_record(line):
                yield record
            elif line.endswith(b"\n") and line.strip():
                raise HawkdoveError(f"{path}, line {number} is damaged. Restore it from a copy.")


def read_calls(path: str | Path) -> pd.DataFrame:
    """One row per call, with the fields of `Call` and ``finished``: whether its meeting has ended."""
    read_header(path)
    rows, ended = [], set()
    for record in read_records(path):
        if isinstance(record, End):
            ended.add(record.meeting)
        elif isinstance(record, Call):
            rows.append(vars(record))
    calls = pd.DataFrame(rows, columns=list(Call.model_fields)).drop(columns="type")
    return calls.assign(finished=calls["meeting"].isin(ended))


def recalled(path: str | Path, forget: bool = False) -> pd.DataFrame:
    """The recall audit: per ``case`` and ``model``, the ``label`` given for the date alone, if readable.

    With ``forget``, the answers given under the instruction to forget.
    """
    read_header(path)
    rows = [
        (call.case, call.model, call.label)
        for call in read_records(path)
        if isinstance(call, Call) and call.step == "recall" and call.status == "final"
        if call.notes.get("forget", False) == forget
    ]
    frame = pd.DataFrame(rows, columns=["case", "model", "label"], dtype="str")
    return frame.sort_values(["case", "model"], ignore_index=True)
