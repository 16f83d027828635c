"""A study as the jobs that the runner works through: its meetings, then its audits."""

from collections.abc import Awaitable, Callable, Iterator
from datetime import date
from functools import partial

from debate import rounds
from debate.briefing import Briefing
from debate.questions import Ask, Job, Question
from debate.study import Meeting, Model, Study
from debate.templates import Templates


def meeting_jobs(study: Study) -> Iterator[Job]:
    """One job per meeting."""
    templates = Templates(study.templates)
    hold: Callable[[Study, Templates, Meeting, Ask], Awaitable[None]] = rounds.hold
    if study.minifed:
        from debate.minifed import stages

        hold = stages.hold
    for meeting in study.meetings():
        held = partial(hold, study, templates, meeting)
        yield Job(meeting.name, meeting.case.case, meeting.arm.name, meeting.repeat, held)


def audit_jobs(study: Study, recall: bool) -> Iterator[Job]:
    """One job per case and model for the recall audit, and for MiniFed's memory probe.

    With MiniFed's instruction to forget, each is asked both without and with it.
    """
    templates = Templates(study.templates)
    forgetting = [False, True] if study.minifed and study.minifed.forget else [False]
    kinds = {"recall": _recall} if recall or len(forgetting) > 1 else {}
    if study.minifed and study.minifed.probe:
        from debate.minifed.safeguards import probe

        kinds["probe"] = probe
    models = {model.name: model for model in reversed(study.models())}
    for case in study.cases:
        for kind, question in kinds.items():
            for model in models.values():
                for forget in forgetting:
                    name = f"audit {kind} {case.case} {model.name}" + " forget" * forget
                    asking = partial(_ask_one, partial(question, study, templates, case, model, forget))
                    yield Job(name, case.case, None, 1, asking)


async def _ask_one(question: Callable[[], Question], ask: Ask) -> None:
    await ask(question())


def _recall(study: Study, templates: Templates, case: Briefing, model: Model, forget: bool) -> Question:
    day = date.fromisoformat(case.case)
    values = {"day": f"{day:%B} {day.day}, {day.year}", "date": f"{day:%B %Y}"}
    prompt = templates.render("recall", values | {"labels": study.labels, "forget": forget})
    return Question("recall", model.name, model, prompt, {"label": study.labels}, notes={"forget": forget})
