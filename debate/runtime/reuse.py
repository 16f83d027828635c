"""An earlier journal's opening answers, for a rerun with a changed committee."""

from collections.abc import Collection
from pathlib import Path

from debate.runtime.journal import Call, read_records
from debate.runtime.questions import Job, Question


class Openings:
    """Answers by case, repeat, agent and request. One stands in only for exactly the same request."""

    def __init__(self, path: Path | None, steps: Collection[str]) -> None:
        self._steps = steps
        self._calls: dict[tuple[object, ...], dict[str | None, Call]] = {}
        for call in read_records(path) if path else ():
            if isinstance(call, Call) and call.step in steps and call.status == "final":
                key = call.case, call.repeat, *call.key, call.request
                self._calls.setdefault(key, {})[call.arm] = call

    def find(self, job: Job, question: Question) -> Call | None:
        """The logged answer from the arm of the same name, or else from the first by name that has one."""
        if question.step not in self._steps or not self._calls:
            return None
        arms = self._calls.get((job.case, job.repeat, *question.key, question.digest))
        if not arms:
            return None
        old = arms.get(job.arm) or arms[min(arms, key=str)]
        kept = old.model_dump(include={"reply", "problem", "served", "changes"})
        return job.record(question, old.answer, source="reused", **kept)
