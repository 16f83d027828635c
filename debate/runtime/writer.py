"""Writing a journal: one writer, whole lines, and what a resumed run needs to know."""

import os
import uuid
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import filelock
from pydantic import BaseModel

from beliefs.errors import HawkdoveError
from debate.config.study import Study
from debate.runtime import journal
from debate.runtime.journal import Call, Correction, End, Header, Record, Totals
from debate.runtime.resuming import corrections

_START = f'{{"format":"{journal.FORMAT}"'.encode()


def now() -> str:
    """The time, for records."""
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class ModelHistory:
    """What a journal shows of one model."""

    answered: bool = False
    """Whether any of its replies could be read."""
    most_output: int = 0
    most_tokens: int = 0
    most_cost: float = 0.0
    changes: set[str] = field(default_factory=set)
    """Every `Call.changes`."""

    def add(self, call: Call) -> None:
        """Count one call."""
        self.answered |= call.answer is not None
        self.most_output = max(self.most_output, call.output_tokens)
        self.most_tokens = max(self.most_tokens, call.input_tokens + call.output_tokens)
        self.most_cost = max(self.most_cost, call.cost or 0.0)
        self.changes.update(call.changes)


class JournalWriter(ExitStack):
    """An open journal. It holds the calls of unfinished meetings only, so memory does not grow with calls."""

    def __init__(self, path: Path, study: Study) -> None:
        super().__init__()
        self.path = path
        self.totals = Totals()
        self.ended: set[str] = set()
        self.unfinished: dict[str, dict[tuple[str, str, int], list[Call]]] = {}
        """The calls of each meeting that has not ended, by question."""
        self.models: dict[str, ModelHistory] = defaultdict(ModelHistory)
        self.corrections: list[Correction] = []
        """What this run changed in the journal's cases."""
        self._failure: str | None = None
        try:
            self._open(study)
        except BaseException:
            self.close()
            raise

    def _open(self, study: Study) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.enter_context(filelock.FileLock(f"{self.path.resolve()}.lock", timeout=0))
        except filelock.Timeout:
            raise HawkdoveError(f"Another run is writing {self.path}. Wait for it, or stop it.") from None
        begun = self._has_header()
        if begun:
            self._resume(study)
        self._file = self.enter_context(self.path.open("ab", buffering=0))
        self.callback(self._sync)
        if begun:
            self._mend()
            for correction in self.corrections:
                self.write(correction)
        else:
            self._file.truncate(0)
            stamp = {"format": journal.FORMAT, "version": journal.VERSION}
            header = Header.model_validate(stamp | {"id": uuid.uuid4().hex, "started": now(), "study": study})
            self._append(header.model_dump_json().encode() + b"\n")

    def _has_header(self) -> bool:
        """False if there is no file, or only the beginning of a first line that a kill cut short."""
        if not self.path.exists():
            return False
        with self.path.open("rb") as file:
            start = file.read(len(_START))
            if not _START.startswith(start):
                raise HawkdoveError(f"{self.path} exists and is not a journal. Choose another --out.")
            return file.readline().endswith(b"\n")

    def _resume(self, study: Study) -> None:
        self.corrections = corrections(self.path, journal.read_study(self.path), study)
        for record in journal.read_records(self.path):
            self._count(record)

    def _mend(self) -> None:
        """End the last line if it is a whole record, and drop it if it was cut short."""
        with self.path.open("rb") as file:
            tail = b"".join(line for line in file if not line.endswith(b"\n"))
        if tail and journal.parse_record(tail):
            self._append(b"\n")
        elif tail:
            self._file.truncate(self.path.stat().st_size - len(tail))

    def _count(self, record: Record) -> None:
        if isinstance(record, End):
            self.ended.add(record.meeting)
            self.unfinished.pop(record.meeting, None)
        elif isinstance(record, Call):
            self.totals.add(record)
            self.unfinished.setdefault(record.meeting, {}).setdefault(record.key, []).append(record)
            if record.source == "model" and record.model:
                self.models[record.model].add(record)

    def write(self, record: Record) -> None:
        """Hand one record to the operating system, where it outlives this process."""
        self._append(_line(record))
        self._count(record)

    def _append(self, line: bytes) -> None:
        # After a failure nothing more is written: it would join the part of a line that is already there.
        try:
            while line and self._failure is None:
                line = line[self._file.write(line) :]
        except OSError as error:
            self._failure = f"Cannot write {self.path}: {error.strerror}. Make room on the disk."
        if self._failure:
            raise HawkdoveError(self._failure)

    def discard(self) -> None:
        """Remove a journal with nothing paid for in it, so that a corrected command can start afresh."""
        self._file.close()
        self.path.unlink()

    def _sync(self) -> None:
        with suppress(OSError, ValueError):
            os.fsync(self._file.fileno())


def _line(record: BaseModel) -> bytes:
    return record.model_dump_json(exclude_defaults=True).encode() + b"\n"
