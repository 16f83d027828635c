"""The five-stage meeting of "MiniFed: Integrating LLM-based Agentic-Workflow for Simulating FOMC Meeting"."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from debate import fomc
from debate.config.models import Defaults
from debate.config.study import Arm, Meeting, Seat, Study
from debate.config.templates import Templates
from debate.protocols import audits
from debate.protocols.interface import DebateProtocol, Results, Setup
from debate.protocols.minifed import profiles, safeguards, scoring, setup, stages
from debate.protocols.minifed.settings import MiniFedParameters, MiniFedSettings
from debate.runtime.questions import Ask, Job, Question


class MiniFed(DebateProtocol[MiniFedSettings]):
    """Private views, then presentations and debate in turns, a legal review and a vote."""

    settings = MiniFedSettings
    opening_steps = ("check", "alternatives", "private")
    private_opening = True
    in_turns = True
    reply_tokens = 150
    folders = (("profiles", profiles.FOLDER),)

    def set_up(self, settings: MiniFedSettings, defaults: Defaults, templates: Templates) -> Setup:
        return setup.set_up(settings, defaults)

    async def hold(self, study: Study, templates: Templates, meeting: Meeting, ask: Ask) -> None:
        await stages.hold(study, templates, meeting, ask)

    def hears(self, templates: Templates, arm: Arm, seat: Seat, step: str) -> Collection[str] | None:
        return None if step == "private" or templates.shows(step, "transcript") else ()

    def audits(self, study: Study, templates: Templates, recall: bool) -> Iterator[Job]:
        """Also the memory probe. With the instruction to forget, each is asked both without and with it."""
        parameters = MiniFedParameters.model_validate(study.parameters)
        kinds = {"recall": audits.recall} if recall or parameters.forget else {}
        kinds |= {"probe": safeguards.probe} if parameters.probe else {}
        return audits.jobs(
            study, {k: partial(kind, study, templates) for k, kind in kinds.items()}, parameters.forget
        )

    def times_asked(self, study: Study, arm: Arm, question: Question) -> tuple[int, int]:
        reread = question.step == "check" and question.round > 0
        return 0 if reread else 1, 1

    def score(self, results: Results, data: str | Path | fomc.Tables | None) -> dict[str, pd.DataFrame]:
        return scoring.score(results, data)
