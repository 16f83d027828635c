"""The comprehension check and the memory probe."""

from debate.briefing import Briefing
from debate.config.models import LLM
from debate.config.study import Seat, Study
from debate.config.templates import Templates
from debate.protocols.minifed.context import MeetingContext, draw
from debate.protocols.minifed.papers import BEIGE_BOOK, papers
from debate.protocols.minifed.passages import Passage
from debate.runtime.questions import Ask, Question, clip

_NOTE_TOKENS = 160


async def check(context: MeetingContext, seat: Seat, ask: Ask) -> dict[str, str] | None:
    """Ask about a random district, and after a wrong answer again with that district's report alone.

    Returns the answer that passed, which the member keeps as a note, or None after the last reread.
    """
    if not context.parameters.check:
        return None
    district = context.draw("check", seat.name).choice(list(context.papers.districts))
    report = Passage(
        BEIGE_BOOK + district, clip(context.papers.districts[district], context.parameters.passage_tokens)
    )
    for reread in range(context.parameters.rereads + 1):
        question = context.question(
            "check",
            seat,
            {"summary": None},
            district,
            {"district": district, "reread": reread} | ({"passages": [report]} if reread else {}),
            round=reread,
            notes={"district": district},
            judge=lambda answer: context.papers.compare(district, str(answer["summary"])),
        )
        call = await ask(question)
        if call.answer and call.notes["passed"]:
            return {"district": district, "text": clip(str(call.answer["summary"]), _NOTE_TOKENS)}
    return None


def probe(study: Study, templates: Templates, case: Briefing, model: LLM, forget: bool) -> Question:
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
