"""Writing a journal: one writer, whole lines, and what a resumed run needs to know."""

import os
import uuid
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel

from beliefs.errors import HawkdoveError
from debate import journal
from debate.journal import Call, End, Header, Totals
from debate.study import Study

_START = f'{{"format":"{journal.FORMAT}"'.encode()
_MAY_CHANGE = {"base_url", "price", "truth"}
"""A server may move, a price may be corrected and a decision may become known: no prompt depends on them."""


def now() -> str:
    """The time, for records."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def _difference(old: Any, new: Any, place: str = "") -> str | None:
    """Where two studies first differ, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        free = set() if place.endswith((".fields", ".extra", ".script", ".evidence")) else _MAY_CHANGE
        pairs = [(f"{place}.{key}", old.get(key), new.get(key)) for key in old | new if key not in free]
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            return f"the number of {place[1:]} was {len(old)} and is now {len(new)}"
        names = [item.get("name", item.get("case")) if isinstance(item, dict) else None for item in old]
        pairs = [(f"{place}[{names[i] or i + 1}]", old[i], new[i]) for i in range(len(old))]
    elif old == new:
        return None
    else:
        short = max(len(repr(old)), len(repr(new))) < 60
        return f"{place[1:]} was {old!r} and is now {new!r}" if short else f"{place[1:]} has changed"
    return next(filter(None, (_difference(before, after, at) for at, before, after in pairs)), None)


class Recorder(ExitStack):
    """An open journal. It holds the calls of unfinished meetings only, so memory does not grow with calls."""

    def __init__(self, path: Path, study: Study) -> None:
        super().__init__()
        self.path = path
        self.totals = Totals()
        self.ended: set[str] = set()
        self.earlier: dict[str, list[Call]] = {}
        """The calls that earlier sittings made for each unfinished meeting."""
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
        recorded = journal.read_header(self.path).study
        if change := _difference(recorded.model_dump(mode="json"), study.model_dump(mode="json")):
            raise HawkdoveError(
                f"{self.path} was started with another configuration: {change}. "
                "Resume it as it was, or choose another --out."
            )
        for record in journal.read_records(self.path):
            self._count(record)
            if isinstance(record, End):
                self.earlier.pop(record.meeting, None)
            else:
                self.earlier.setdefault(record.meeting, []).append(record)

    def _mend(self) -> None:
        """End the last line if it is a whole record, and drop it if it was cut short."""
        with self.path.open("rb") as file:
            tail = b"".join(line for line in file if not line.endswith(b"\n"))
        if tail and journal.parse_record(tail):
            self._append(b"\n")
        elif tail:
            self._file.truncate(self.path.stat().st_size - len(tail))

    def _count(self, record: Call | End) -> None:
        if isinstance(record, End):
            self.ended.add(record.meeting)
        else:
            self.totals.add(record)

    def write(self, record: Call | End) -> None:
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
