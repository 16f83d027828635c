"""The five stages of a meeting.

In the log, round 0 is the private view, 1 the presentations, 2 to 4 the debate and 5 the vote.
"""

from collections.abc import Sequence
from typing import Any

from debate.config.study import Meeting, Seat, Study
from debate.config.templates import Templates
from debate.protocols.minifed import safeguards
from debate.protocols.minifed.context import MeetingContext
from debate.protocols.minifed.papers import papers
from debate.protocols.minifed.profiles import present
from debate.protocols.minifed.settings import ROUNDS, MiniFedParameters
from debate.runtime.journal import Answer, Call
from debate.runtime.questions import Ask, Form, clip, count_tokens, together

LETTERS = {"A": "Raise", "B": "Hold", "C": "Lower"}
"""The economist's alternatives."""
VOTE = ROUNDS - 1

_MOVES = {"Raise": (0.25, 0.5, 0.75, 1.0), "Hold": (0.0,), "Lower": (-0.25, -0.5, -0.75, -1.0)}
_OUTLOOK = (
    "summary outlook overall economic activity growth inflation prices labor market unemployment wages "
    "federal funds rate risks"
)
_MANDATE = "mandate maximum employment price stability financial stability banks credit regulation"
_REASON_TOKENS, _PRIVATE_TOKENS = 120, 200

type Shown = dict[str, Any]


async def hold(study: Study, templates: Templates, meeting: Meeting, ask: Ask) -> None:
    """Run one meeting. Nothing carries over from any other."""
    parameters = MiniFedParameters.model_validate(study.parameters)
    context = MeetingContext(study, parameters, templates, meeting, papers(meeting.case))
    voters, [economist], [lawyer] = (
        present(meeting.arm.seats, meeting.case.case, kind) for kind in ("voter", "economist", "legal")
    )
    alternatives = await _alternatives(context, economist, ask)
    views = await together(_private_view(context, voter, ask) for voter in voters)
    private = {call.agent: _turn(call, _PRIVATE_TOKENS) for call in views if call.answer}

    said: list[Call] = []
    for number in range(1, VOTE):
        order = sorted(voters, key=lambda voter: context.draw("order", number, voter.name).random())
        for turn, voter in enumerate(order):
            shown = {"private": private.get(voter.name), "transcript": _transcript(context, said)}
            shown |= {"alternatives": alternatives if number > 1 else None}
            said.append(await _speak(context, voter, shown, number, turn, ask))

    public = {"alternatives": alternatives, "transcript": _transcript(context, said)}
    public["reviews"] = await _legal_review(context, lawyer, public, ask)
    await together(
        _vote(context, voter, public | {"private": private.get(voter.name)}, ask) for voter in voters
    )


def _view(context: MeetingContext) -> Form:
    return {"label": context.study.labels, "justification": None}


def _interests(seat: Seat) -> str:
    return f"{_OUTLOOK} {seat.profile['role']} {seat.profile['stance']}"


def _turn(call: Call, tokens: int) -> Shown:
    text = str((call.answer or {})["justification"])
    return {"speaker": call.agent, "label": call.label, "text": clip(text, tokens)}


def _transcript(context: MeetingContext, said: Sequence[Call]) -> list[Shown]:
    """Every readable turn with its label. If the words pass the budget, the longest are cut short."""
    heard = [call for call in said if call.answer]
    lengths = sorted(count_tokens(str((call.answer or {})["justification"])) for call in heard)
    left = most = context.parameters.transcript_tokens
    for done, length in enumerate(lengths):
        most = left // (len(lengths) - done)
        if length > most:
            break
        left -= length
    return [_turn(call, most) for call in heard]


async def _alternatives(context: MeetingContext, economist: Seat, ask: Ask) -> list[Shown]:
    form: dict[str, list[float] | None] = {}
    for label, moves in _MOVES.items():
        form[f"{label.lower()}_rate"] = [round(context.rate + move, 4) for move in moves]
        form[f"{label.lower()}_reason"] = None
    shown = {"reading": await safeguards.check(context, economist, ask)}
    call = await ask(context.question("alternatives", economist, form, _OUTLOOK, shown, required=True))
    assert call.answer is not None
    return read_alternatives(call.answer)


def read_alternatives(answer: Answer) -> list[Shown]:
    """The economist's answer as a ``letter``, ``label``, ``rate`` and ``reason`` for each alternative."""
    return [
        {
            "letter": letter,
            "label": label,
            "rate": answer[f"{label.lower()}_rate"],
            "reason": clip(str(answer[f"{label.lower()}_reason"]), _REASON_TOKENS),
        }
        for letter, label in LETTERS.items()
    ]


async def _private_view(context: MeetingContext, voter: Seat, ask: Ask) -> Call:
    shown = {"reading": await safeguards.check(context, voter, ask)}
    return await ask(context.question("private", voter, _view(context), _interests(voter), shown, vote=True))


async def _speak(
    context: MeetingContext, voter: Seat, shown: Shown, number: int, turn: int, ask: Ask
) -> Call:
    step, query = "presentation", _interests(voter)
    if number > 1:
        step, query = "debate", " ".join([query, *(last["text"] for last in shown["transcript"][-1:])])
    return await ask(
        context.question(step, voter, _view(context), query, shown, round=number, turn=turn, vote=True)
    )


async def _legal_review(context: MeetingContext, lawyer: Seat, shown: Shown, ask: Ask) -> Any:
    call = await ask(context.question("legal", lawyer, dict.fromkeys(LETTERS), _MANDATE, shown, round=VOTE))
    return {letter: clip(str(text), _REASON_TOKENS) for letter, text in (call.answer or {}).items()}


async def _vote(context: MeetingContext, voter: Seat, shown: Shown, ask: Ask) -> Call:
    question = context.question(
        "vote",
        voter,
        {"alternative": list(LETTERS)},
        _interests(voter),
        shown,
        round=VOTE,
        vote=True,
        judge=lambda answer: {"label": LETTERS[str(answer["alternative"])]},
    )
    return await ask(question)
