"""The debate's part of a study: its settings, personas, ablations and cases."""

# ruff: noqa: RUF012 (Pydantic copies mutable defaults)

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field

from beliefs.errors import HawkdoveError, unknown
from beliefs.io.labels import label_names
from beliefs.log import DEFAULT_LABELS
from debate import fomc
from debate.briefing import Briefing
from debate.config import cases
from debate.config.arms import Seating, cross
from debate.config.models import LLM, Defaults
from debate.config.settings import MemberSettings, Name, Names, Settings, TableSource, option
from debate.config.study import Arm, Seat
from debate.config.templates import Templates
from debate.protocols.interface import Setup

PERSONAS = {
    "Strong Hawkish": "You put the fight against inflation first, and back forceful rate increases.",
    "Moderately Hawkish": "You lean towards tightening to contain inflation, while watching for a downturn.",
    "Neutral": "You decide cautiously, weighing prices against the strength of the economy.",
    "Moderately Dovish": "You lean towards supporting growth, while keeping an eye on prices.",
    "Strong Dovish": "You put the recovery first, and readily back rate cuts.",
}
_SHORT_NAMES = dict(
    zip(PERSONAS, ["strong_hawk", "moderate_hawk", "neutral", "moderate_dove", "strong_dove"], strict=True)
)
SEVEN = [MemberSettings(persona=name) for name in PERSONAS for _ in range(3 if name == "Neutral" else 1)]
ECONOMIES = Path(__file__).with_name("economies.csv")
"""The cases of the bundled log ``five``."""
EXPERIMENTS = ["full", "no-text", "no-indicators", "no-rates", "no-personas"]
_CONTROLS = {"hidden-personas": "personas", "hidden-justifications": "justifications", "placebo": "peers"}
_VARIABLES = ("labels", "persona", "description", "round", "peers", "previous")
"""What the templates can use besides a case's fields."""


class RoundsSettings(Settings):
    """The defaults are the paper's."""

    paths = (*Settings.paths, "cases")

    cases: TableSource = option(None, "TABLE", "your own cases, or 'example' for 60 invented economies")
    mask_dates: bool = option(False, None, "hide dates, months and years")
    labels: Names = Field(default=list(DEFAULT_LABELS), min_length=2)
    ordered: bool = True
    personas: dict[Name, str] = {}
    rounds: int = option(10, "N", "the limit, opening included; default: 10", ge=1, le=1000)
    stop: Literal["unanimity", "never"] = "unanimity"
    experiments: bool = option(False, None, "all of the paper's experiments, each as an arm")


def set_up(settings: RoundsSettings, defaults: Defaults, templates: Templates) -> Setup:
    """The templates, cases and arms."""
    steps = ["opening", "revision"][: settings.rounds]
    label_names(settings.labels)
    fields = sorted(templates.variables(steps) - set(_VARIABLES))
    if "truth" in fields:
        raise HawkdoveError("A template shows 'truth', the answer that agents are scored on. Take it out.")
    briefings = _cases(settings, fields)
    names = EXPERIMENTS * settings.experiments + settings.grid.ablations
    ablations = {name: partial(_ablated, name, fields) for name in names}
    seating = Seating(SEVEN, partial(_seat, settings), _SHORT_NAMES)
    arms = cross(settings, defaults, seating, settings.rounds, ablations)
    for seat in (seat for arm in arms for seat in arm.seats if seat.script is not None):
        _check_script(seat, briefings, settings.labels)
    return Setup(steps, briefings, arms, settings.labels, settings.ordered, settings.stop)


def _cases(settings: RoundsSettings, fields: list[str]) -> list[Briefing]:
    if (settings.data is None) == (settings.cases is None):
        raise HawkdoveError(
            "Say what to debate with one of --data (a folder of FOMC tables) and --cases (your own table, "
            "or the word example for 60 invented economies)."
        )
    if settings.data is None:
        for name in ("since", "until", "sample", "upcoming", "mask_dates", "recall"):
            if getattr(settings, name) != RoundsSettings.model_fields[name].default:
                raise HawkdoveError(
                    f"{name} applies to FOMC meetings (--data), not to your own cases. Leave it out."
                )
        named = isinstance(settings.cases, str | Path) and Path(settings.cases).name == "example"
        source = ECONOMIES if named and not Path(settings.cases).is_file() else settings.cases
        return cases.table_cases(source, fields, settings.labels)
    briefings = cases.fomc_cases(fomc.load(settings.data), settings, settings.mask_dates)
    if tuple(settings.labels) != DEFAULT_LABELS:
        raise HawkdoveError(
            "FOMC meetings are decided as Lower, Hold or Raise, in that order. "
            "For other labels, give your own table with --cases."
        )
    for name in fields:
        if name not in briefings[0].fields:
            raise unknown("template field", name, [*briefings[0].fields, *_VARIABLES])
    return briefings


def _seat(settings: RoundsSettings, member: MemberSettings, model: LLM) -> Seat:
    personas = PERSONAS | settings.personas
    if member.persona is not None and member.persona not in personas:
        error = unknown("persona", member.persona, personas)
        raise HawkdoveError(f"{error} Describe a new one under [personas].")
    return Seat(
        name=member.name or "",
        persona=member.persona,
        description=personas.get(member.persona or "", ""),
        model=model if member.script is None else None,
        script=member.script,
        justification=member.justification,
    )


def _ablated(ablation: str, fields: Sequence[str], arm: Arm) -> Arm:
    """An arm under one ablation, or several joined by ``+``."""
    known = ["full", "no-personas", *_CONTROLS, *(f"no-{field}" for field in fields)]
    for part in map(str.strip, ablation.split("+")):
        if part not in known:
            raise unknown("ablation", part, known)
        if part == "no-personas":
            plain = {"persona": None, "description": ""}
            seats = [
                seat.model_copy(update=plain | ({} if seat.script else {"name": f"agent_{number}"}))
                for number, seat in enumerate(arm.seats, start=1)
            ]
            arm = arm.model_copy(update={"seats": seats, "rounds": 1})
        elif part in _CONTROLS:
            arm = arm.model_copy(update={"hidden": [*arm.hidden, _CONTROLS[part]]})
        elif part != "full":
            arm = arm.model_copy(update={"without": [*arm.without, part.removeprefix("no-")]})
    return arm


def _check_script(seat: Seat, briefings: list[Briefing], labels: list[str]) -> None:
    for briefing in briefings:
        script = seat.script.get(briefing.case) if isinstance(seat.script, dict) else seat.script
        if not script:
            raise HawkdoveError(f"The script of {seat.name!r} has no vote for the case {briefing.case!r}.")
        for label in [script] if isinstance(script, str) else script:
            if label not in (allowed := briefing.options or labels):
                error = unknown("label", label, allowed)
                raise HawkdoveError(f"The script of {seat.name!r}, in the case {briefing.case!r}: {error}")
