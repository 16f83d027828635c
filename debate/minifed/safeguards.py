"""The comprehension check and the memory probe."""

from debate.briefing import Briefing
from debate.minifed.papers import BEIGE_BOOK, papers
from debate.minifed.passages import Passage
from debate.minifed.room import Room, draw
from debate.questions import Ask, Question, clip
from debate.study import Model, Seat, Study
from debate.templates import Templates

_NOTE_TOKENS = 160


async def check(room: Room, seat: Seat, ask: Ask) -> dict[str, str] | None:
    """Ask about a random district, and after a wrong answer again with that district's report alone.

    Returns the answer that passed, which the member keeps as a note, or None after the last reread.
    """
    if not room.options.check:
        return None
    district = room.draw("check", seat.name).choice(list(room.papers.districts))
    report = Passage(
        BEIGE_BOOK + district, clip(room.papers.districts[district], room.options.passage_tokens)
    )
    for reread in range(room.options.rereads + 1):
        question = room.question(
            "check",
            seat,
            {"summary": None},
            district,
            {"district": district, "reread": reread} | ({"passages": [report]} if reread else {}),
            round=reread,
            reusable=True,
            notes={"district": district},
            judge=lambda answer: room.papers.compare(district, str(answer["summary"])),
        )
        call = await ask(question)
        if call.answer and call.notes["passed"]:
            return {"district": district, "text": clip(str(call.answer["summary"]), _NOTE_TOKENS)}
    return None


def probe(study: Study, templates: Templates, case: Briefing, model: Model, forget: bool) -> Question:
    """Ask what a random district reported, with no papers shown."""
    source = papers(case)
    district = draw(study, case.case, "probe").choice(list(source.districts))
    return Question(
        "probe",
        model.name,
        model,
        templates.render("probe", {"date": case.fields["date"], "district": district, "forget": forget}),
        {"summary": None},
        max_characters=study.max_characters,
        notes={"district": district, "forget": forget},
        judge=lambda answer: source.compare(district, str(answer["summary"])),
    )
