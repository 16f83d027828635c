"""What every MiniFed prompt starts from: the member, the meeting and passages from its papers."""

import random
from dataclasses import dataclass
from typing import Any

from debate.config.study import Meeting, Seat, Study
from debate.config.templates import Templates
from debate.protocols.minifed.papers import Papers
from debate.protocols.minifed.settings import MiniFedParameters
from debate.runtime.questions import Form, Question


def draw(study: Study, *purpose: object) -> random.Random:
    """Random numbers from the study's seed and their purpose alone, so that a resumed run agrees."""
    return random.Random(" ".join(map(str, [study.seed, *purpose])))


@dataclass(frozen=True)
class MeetingContext:
    """One meeting. It holds nothing that anyone has said."""

    study: Study
    parameters: MiniFedParameters
    templates: Templates
    meeting: Meeting
    papers: Papers

    @property
    def rate(self) -> float:
        """The bottom of the target range before the meeting."""
        return float(self.meeting.case.fields["rate"])

    def draw(self, *purpose: object) -> random.Random:
        """Random numbers that all arms share for this case and repeat."""
        return draw(self.study, self.meeting.case.case, self.meeting.repeat, *purpose)

    def question(
        self, step: str, seat: Seat, form: Form, query: str, shown: dict[str, Any], **options: Any
    ) -> Question:
        """A step's question, with the passages that ``query`` finds and what else is ``shown``."""
        fields = self.meeting.case.fields
        values = {
            "profile": seat.profile,
            "date": fields["date"],
            "target": fields["target"],
            "rate": self.rate,
            "labels": self.study.labels,
            "forget": self.parameters.forget,
            "passages": self.papers.search(query, self.parameters.passage_tokens),
            **dict.fromkeys(["reading", "alternatives", "private", "transcript", "reviews"]),
        }
        prompt = self.templates.render(step, values | shown)
        limit = self.study.max_characters
        return Question(
            step, seat.name, seat.model, prompt, form, max_characters=limit, keep_prompt=True, **options
        )
