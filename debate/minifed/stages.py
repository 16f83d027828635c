"""The five stages of a meeting.

In the log, round 0 is the private view, 1 the presentations, 2 to 4 the debate and 5 the vote.
"""

from collections.abc import Sequence
from typing import Any

from debate.journal import Answer, Call
from debate.minifed import safeguards
from debate.minifed.papers import papers
from debate.minifed.profiles import sitting
from debate.minifed.room import Room
from debate.questions import Ask, Form, clip, count_tokens, together
from debate.study import MINIFED_ROUNDS, Meeting, Seat, Study
from debate.templates import Templates

LETTERS = {"A": "Raise", "B": "Hold", "C": "Lower"}
"""The economist's alternatives."""
VOTE = MINIFED_ROUNDS - 1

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
    assert study.minifed is not None
    room = Room(study, study.minifed, templates, meeting, papers(meeting.case))
    voters, [economist], [lawyer] = (
        sitting(meeting.arm.seats, meeting.case.case, kind) for kind in ("voter", "economist", "legal")
    )
    alternatives = await _alternatives(room, economist, ask)
    views = await together(_private_view(room, voter, ask) for voter in voters)
    private = {call.agent: _turn(call, _PRIVATE_TOKENS) for call in views if call.answer}

    said: list[Call] = []
    for number in range(1, VOTE):
        order = sorted(voters, key=lambda voter: room.draw("order", number, voter.name).random())
        for turn, voter in enumerate(order):
            shown = {"private": private.get(voter.name), "transcript": _transcript(room, said)}
            shown |= {"alternatives": alternatives if number > 1 else None}
            said.append(await _speak(room, voter, shown, number, turn, ask))

    public = {"alternatives": alternatives, "transcript": _transcript(room, said)}
    public["reviews"] = await _legal_review(room, lawyer, public, ask)
    await together(_vote(room, voter, public | {"private": private.get(voter.name)}, ask) for voter in voters)


def _view(room: Room) -> Form:
    return {"label": room.study.labels, "justification": None}


def _interests(seat: Seat) -> str:
    return f"{_OUTLOOK} {seat.profile['role']} {seat.profile['stance']}"


def _turn(call: Call, tokens: int) -> Shown:
    text = str((call.answer or {})["justification"])
    return {"speaker": call.agent, "label": call.label, "text": clip(text, tokens)}


def _transcript(room: Room, said: Sequence[Call]) -> list[Shown]:
    """Every readable turn with its label. If the words pass the budget, the longest are cut short."""
    heard = [call for call in said if call.answer]
    lengths = sorted(count_tokens(str((call.answer or {})["justification"])) for call in heard)
    left = most = room.options.transcript_tokens
    for done, length in enumerate(lengths):
        most = left // (len(lengths) - done)
        if length > most:
            break
        left -= length
    return [_turn(call, most) for call in heard]


async def _alternatives(room: Room, economist: Seat, ask: Ask) -> list[Shown]:
    form: dict[str, list[float] | None] = {}
    for label, moves in _MOVES.items():
        form[f"{label.lower()}_rate"] = [round(room.rate + move, 4) for move in moves]
        form[f"{label.lower()}_reason"] = None
    shown = {"reading": await safeguards.check(room, economist, ask)}
    call = await ask(
        room.question("alternatives", economist, form, _OUTLOOK, shown, required=True, reusable=True)
    )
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


async def _private_view(room: Room, voter: Seat, ask: Ask) -> Call:
    shown = {"reading": await safeguards.check(room, voter, ask)}
    return await ask(
        room.question("private", voter, _view(room), _interests(voter), shown, vote=True, reusable=True)
    )


async def _speak(room: Room, voter: Seat, shown: Shown, number: int, turn: int, ask: Ask) -> Call:
    step, query = "presentation", _interests(voter)
    if number > 1:
        step, query = "debate", " ".join([query, *(last["text"] for last in shown["transcript"][-1:])])
    return await ask(
        room.question(step, voter, _view(room), query, shown, round=number, turn=turn, vote=True)
    )


async def _legal_review(room: Room, lawyer: Seat, shown: Shown, ask: Ask) -> Any:
    call = await ask(room.question("legal", lawyer, dict.fromkeys(LETTERS), _MANDATE, shown, round=VOTE))
    return {letter: clip(str(text), _REASON_TOKENS) for letter, text in (call.answer or {}).items()}


async def _vote(room: Room, voter: Seat, shown: Shown, ask: Ask) -> Call:
    question = room.question(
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
