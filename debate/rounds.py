"""The latent-beliefs protocol: independent opening votes, then simultaneous rounds until all agree."""

import numpy as np

from beliefs import rules
from debate.journal import Call
from debate.questions import Ask, Question, together
from debate.study import Arm, Meeting, Seat, Study
from debate.templates import Templates

VARIABLES = ("labels", "persona", "description", "round", "peers", "previous")
"""What the templates can use besides a case's fields."""


async def hold(study: Study, templates: Templates, meeting: Meeting, ask: Ask) -> None:
    """Run one debate."""
    seats = meeting.arm.seats
    last: list[Call] = []
    for number in range(meeting.arm.rounds):
        questions = [_question(study, templates, meeting, seat, number, last) for seat in seats]
        last = await together(map(ask, questions))
        labels = [call.label for call in last]
        counts = np.array([labels.count(label) for label in study.labels])
        if study.stop == "unanimity" and rules.unanimous(counts, labels.count(None)):
            return


def _question(
    study: Study, templates: Templates, meeting: Meeting, seat: Seat, number: int, last: list[Call]
) -> Question:
    step = "revision" if number else "opening"
    form = {"label": study.labels, "justification": None}
    if seat.script is not None:
        label = scripted_label(seat, meeting.case.case, number)
        answer = {"label": label, "justification": seat.justification}
        return Question(step, seat.name, None, "", form, number, vote=True, scripted=dict(answer))
    values = {
        **meeting.case.fields,
        **dict.fromkeys(meeting.arm.without, ""),
        "labels": study.labels,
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
        reusable=number == 0,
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


def scripted_label(seat: Seat, case: str, number: int) -> str:
    """A confederate's vote in one round of one case."""
    script = seat.script[case] if isinstance(seat.script, dict) else seat.script
    assert script is not None
    return script if isinstance(script, str) else script[min(number, len(script) - 1)]
