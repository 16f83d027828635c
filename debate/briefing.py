"""What agents are told about one case."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Briefing:
    """The inputs of one case, as they stood when the agents are asked."""

    case: str
    """The case's name. For the FOMC, the day of the decision as YYYY-MM-DD."""
    fields: dict[str, str]
    """Texts for the prompt templates. For the FOMC: ``month`` (its name, no year), ``text`` (the Beige Book's
    overview), ``indicators`` (three months of unemployment and inflation) and ``rates`` (two decisions)."""
    evidence: dict[str, float] = field(default_factory=dict)
    """The same inputs as numbers, for `fit`."""
    truth: str | None = None
    """The label really decided, once known. No prompt shows it."""
    revised: tuple[str, ...] = ()
    """The series shown in revised values for want of a vintage."""
    options: tuple[str, ...] | None = None
    """The labels that this case allows, if not all of the study's."""
