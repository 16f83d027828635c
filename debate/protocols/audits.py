"""Audits for training-data contamination: questions about a case that are asked with none of its inputs."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import product

from debate.briefing import Briefing
from debate.config.models import LLM
from debate.config.study import Study
from debate.config.templates import Templates
from debate.runtime.questions import Ask, Job, Question

type Audit = Callable[[Briefing, LLM, bool], Question]
"""The question for a case and a model, without or with the instruction to forget."""


def jobs(study: Study, kinds: Mapping[str, Audit], forgetting: bool = False) -> Iterator[Job]:
    """One job per case, kind of audit and model; with ``forgetting``, a second one with that instruction."""
    models = {model.name: model for model in reversed(study.models())}
    for case, kind, model, forget in product(study.cases, kinds, models, sorted({False, forgetting})):
        name = f"audit {kind} {case.case} {model}" + " forget" * forget
        yield Job(
            name, case.case, None, 1, partial(_ask_one, partial(kinds[kind], case, models[model], forget))
        )


async def _ask_one(question: Callable[[], Question], ask: Ask) -> None:
    await ask(question())


def recall(study: Study, templates: Templates, case: Briefing, model: LLM, forget: bool) -> Question:
    """Ask for an FOMC decision from its date alone."""
    day = date.fromisoformat(case.case)
    values = {"day": f"{day:%B} {day.day}, {day.year}", "date": f"{day:%B %Y}"}
    prompt = templates.render("recall", values | {"labels": study.labels, "forget": forget})
    return Question("recall", model.name, model, prompt, {"label": study.labels}, notes={"forget": forget})
