"""Simultaneous rounds, as in "Modeling Hawkish-Dovish Latent Beliefs in Multi-Agent Debate-Based LLMs"."""

from collections.abc import Collection

import numpy as np

from beliefs import rules
from debate.config.models import Defaults
from debate.config.study import Arm, Meeting, Seat, Study
from debate.config.templates import Templates
from debate.protocols.interface import DebateProtocol, Setup
from debate.protocols.rounds.setup import RoundsSettings, set_up
from debate.runtime.journal import Call
from debate.runtime.questions import Ask, Question, together


class Rounds(DebateProtocol[RoundsSettings]):
    """All vote at once in each round, having seen the votes of the round before."""

    settings = RoundsSettings
    opening_steps = ("opening",)

    def set_up(self, settings: RoundsSettings, defaults: Defaults, templates: Templates) -> Setup:
        return set_up(settings, defaults, templates)

    async def hold(self, study: Study, templates: Templates, meeting: Meeting, ask: Ask) -> None:
        last: list[Call] = []
        for number in range(meeting.arm.rounds):
            questions = [
                _question(study, templates, meeting, seat, number, last) for seat in meeting.arm.seats
            ]
            last = await together(map(ask, questions))
            labels = [call.label for call in last]
            counts = np.array([labels.count(label) for label in study.labels])
            if study.stop == "unanimity" and rules.unanimous(counts, labels.count(None)):
                return

    def hears(self, templates: Templates, arm: Arm, seat: Seat, step: str) -> Collection[str] | None:
        deaf = step == "revision" and ("peers" in arm.hidden or not templates.shows(step, "peers"))
        return () if deaf else None

    def abridged(self, arm: Arm) -> Arm:
        return arm.model_copy(update={"rounds": min(arm.rounds, 2)})

    def times_asked(self, study: Study, arm: Arm, question: Question) -> tuple[int, int]:
        most = arm.rounds - 1 if question.round else 1
        return 0 if question.round and study.stop == "unanimity" else most, most


def _question(
    study: Study, templates: Templates, meeting: Meeting, seat: Seat, number: int, last: list[Call]
) -> Question:
    step = "revision" if number else "opening"
    labels = study.allowed(meeting.case)
    form = {"label": labels, "justification": None}
    if seat.script is not None:
        label = _scripted_label(seat, meeting.case.case, number)
        answer = {"label": label, "justification": seat.justification}
        return Question(step, seat.name, None, "", form, number, vote=True, scripted=dict(answer))
    values = {
        **meeting.case.fields,
        **dict.fromkeys(meeting.arm.without, ""),
        "labels": labels,
        "persona": seat.persona or "",
        "description": seat.description,
        "round": number,
        "peers": _peers(meeting.arm, seat, last),
        "previous": next((call.label for call in last if call.agent == seat.name), None) or "",
    }
    prompt = templates.render(step, values)
    return Question(
        step,
        seat.name,
        seat.model,
        prompt,
        form,
        number,
        vote=True,
        max_characters=study.max_characters,
    )


def _peers(arm: Arm, seat: Seat, last: list[Call]) -> list[dict[str, object]]:
    """The last round's readable votes, the member's own among them; none unless another member's is there."""
    if "peers" in arm.hidden or not any(call.label and call.agent != seat.name for call in last):
        return []
    return [
        {
            "number": number,
            "label": call.label,
            "justification": ""
            if "justifications" in arm.hidden
            else " ".join(str(call.answer["justification"]).split()),
            "persona": "" if "personas" in arm.hidden else peer.persona or "",
        }
        for number, (peer, call) in enumerate(zip(arm.seats, last, strict=True), start=1)
        if call.answer
    ]


def _scripted_label(seat: Seat, case: str, number: int) -> str:
    """A confederate's vote in one round of one case."""
    script = seat.script[case] if isinstance(seat.script, dict) else seat.script
    assert script is not None
    return script if isinstance(script, str) else script[min(number, len(script) - 1)]
