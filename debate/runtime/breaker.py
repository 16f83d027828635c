"""A circuit breaker for a model whose replies hold no answer, or whose server keeps failing.

One unreadable reply is a missing vote. A long run of them is a fault of the set-up, and logging them as missing
votes would pay for a study with nothing in it.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from beliefs.errors import HawkdoveError
from debate.config.models import LLM
from debate.runtime.completions import CUT_OFF, CUT_OFF_THINKING, FILTERED, REFUSED
from debate.runtime.journal import Call
from debate.runtime.questions import clip
from debate.runtime.writer import JournalWriter

# Lower thresholds waste fewer calls on a broken set-up. Higher ones spare a weak model, or a few refused cases.
_DOUBT_AFTER = 10
_STOP_AFTER = 20
_STOP_CASES = 3
_LARGER_LIMIT = "Raise --max-tokens, and resume."
_OTHER_WORDS = "Reword the cases or templates, or choose another --model, with a new --out."
_ADVICE = {
    CUT_OFF: _LARGER_LIMIT,
    CUT_OFF_THINKING: _LARGER_LIMIT,
    FILTERED: _OTHER_WORDS,
    REFUSED: _OTHER_WORDS,
}
_USUAL_ADVICE = (
    "Have the server enforce JSON schemas, and resume. Or, with a new --out, choose another --model, "
    "or have the templates name the labels and ask for JSON."
)


def describe(call: Call) -> str:
    """An unreadable reply, why it is so, and what to change."""
    shown = repr(clip(call.reply, 60)[:400]) if call.reply and call.reply.strip() else "empty"
    return f"The last reply ({call.problem}) was {shown}. {_ADVICE.get(call.problem or '', _USUAL_ADVICE)}"


@dataclass
class _Streak:
    """A model's failures since its last readable reply."""

    length: int = 0
    cases: set[str] = field(default_factory=set)
    faults: set[str] = field(default_factory=set)
    """The cases on which its server failed through every retry."""
    awaited: set[object] | None = None
    """The calls that were in flight when the streak grew too long. Refusals come back sooner than answers."""


class Breaker:
    """Counts each model's consecutive failures, and says when to doubt it and when to stop."""

    def __init__(self, journal: JournalWriter, cases: int) -> None:
        self.lenient = False
        """Set once only put-off meetings remain: a model that has ever answered then fails on these alone."""
        self._journal, self._cases = journal, min(cases, _STOP_CASES)
        self._streaks: dict[str, _Streak] = defaultdict(_Streak)
        self._in_flight: dict[str, set[object]] = defaultdict(set)

    @contextmanager
    def calling(self, model: LLM) -> Iterator[None]:
        """Mark a call as in flight."""
        self._in_flight[model.key].add(ticket := object())
        try:
            yield
        finally:
            self._in_flight[model.key].remove(ticket)

    def doubts(self, model: LLM) -> bool:
        """Whether the fault may be the set-up's, so that no vote of this model should be given up yet."""
        if not self._journal.models[model.name].answered:
            return True
        return not self.lenient and self._streaks[model.key].length >= _DOUBT_AFTER

    def succeeded(self, model: LLM) -> None:
        """Note a readable reply."""
        self._streaks.pop(model.key, None)

    def is_down(self, model: LLM, case: str) -> bool:
        """Note that a server failed through every retry. Whether it has done so on too many cases to go on."""
        faults = self._streaks[model.key].faults
        faults.add(case)
        return len(faults) >= self._cases

    def failed(self, model: LLM, case: str, why: str) -> None:
        """Note an unreadable reply or a rejected prompt. Raises `HawkdoveError` if the run should stop."""
        streak, in_flight = self._streaks[model.key], self._in_flight[model.key]
        streak.length += 1
        streak.cases.add(case)
        if streak.length < _STOP_AFTER or len(streak.cases) < self._cases or not self.doubts(model):
            return
        streak.awaited = in_flight.copy() if streak.awaited is None else streak.awaited & in_flight
        if not streak.awaited:
            raise HawkdoveError(
                f"{model.name} gave no readable answer in {streak.length} calls in a row. {why}"
            )
