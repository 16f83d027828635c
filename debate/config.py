"""From settings to a checked `Study`."""

from collections.abc import Iterable
from functools import partial

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.labels import label_names
from beliefs.log import DEFAULT_LABELS
from debate import arms, cases, fomc, rounds
from debate.briefing import Briefing
from debate.journal import read_header
from debate.settings import Settings
from debate.study import Arm, MiniFed, Seat, Study
from debate.templates import Templates

_FOMC_ONLY = ("since", "until", "sample", "upcoming", "mask_dates", "recall")
_MINIFED_ONLY = (*MiniFed.model_fields, "profiles", "materials")
_DEBATE_ONLY = ("cases", "labels", "ordered", "personas", "rounds", "stop", "experiments", "mask_dates")


def make_study(settings: Settings) -> Study:
    """Make every choice, and refuse now whatever would stop the run later."""
    if (settings.data is None) == (settings.cases is None):
        raise HawkdoveError(
            "Say what to debate with one of --data (a folder of FOMC tables) and --cases (your own table)."
        )
    if settings.data is None:
        _refuse(settings, _FOMC_ONLY, "applies to FOMC meetings (--data), not to your own cases")
    templates = Templates.load(settings.templates)
    minifed = None
    if settings.protocol == "minifed":
        from debate.minifed.preparation import prepare

        _refuse(settings, _DEBATE_ONLY, "does not apply to MiniFed")
        minifed = MiniFed(**settings.model_dump(include=set(MiniFed.model_fields)))
        steps, briefings, conditions = prepare(settings)
    else:
        _refuse(settings, _MINIFED_ONLY, "applies only with --protocol minifed")
        steps, briefings, conditions = _prepare_debate(settings, templates)
    study = Study(
        **settings.model_dump(include={"protocol", "labels", "ordered", "decision", "chair"}),
        **settings.model_dump(include={"repeats", "seed", "attempts", "max_characters"}),
        stop="never" if minifed else settings.stop,
        fomc=settings.data is not None,
        reuse=read_header(settings.reuse).id if settings.reuse else None,
        minifed=minifed,
        arms=conditions,
        templates=templates.used_by([*steps, "recall"]),
        cases=briefings,
    )
    _check_rules(study)
    _check_budget(study, settings)
    return study


def _refuse(settings: Settings, names: Iterable[str], reason: str) -> None:
    for name in names:
        value, default = getattr(settings, name), Settings.model_fields[name].default
        if value is not None if default is None else value != default:
            raise HawkdoveError(f"{name} {reason}. Leave it out.")


def _prepare_debate(settings: Settings, templates: Templates) -> tuple[list[str], list[Briefing], list[Arm]]:
    steps = ["opening", "revision"][: settings.rounds]
    label_names(settings.labels)
    fields = templates.variables(steps) - set(rounds.VARIABLES)
    if "truth" in fields:
        raise HawkdoveError("A template shows 'truth', the answer that agents are scored on. Take it out.")
    if settings.data is None:
        briefings = cases.table_cases(settings.cases, fields, settings.labels)
    else:
        briefings = cases.fomc_cases(fomc.load(settings.data), settings)
        if tuple(settings.labels) != DEFAULT_LABELS:
            raise HawkdoveError(
                "FOMC meetings are decided as Lower, Hold or Raise, in that order. "
                "For other labels, give your own table with --cases."
            )
        for name in sorted(fields - briefings[0].fields.keys()):
            raise unknown("template field", name, [*briefings[0].fields, *rounds.VARIABLES])
    seat = partial(arms.persona_seat, settings)
    conditions = arms.cross(settings, arms.SEVEN, seat, settings.rounds, sorted(fields))
    for each in (seat for arm in conditions for seat in arm.seats if seat.script is not None):
        _check_script(each, briefings, settings.labels)
    return steps, briefings, conditions


def _check_script(seat: Seat, briefings: list[Briefing], labels: list[str]) -> None:
    for case in (briefing.case for briefing in briefings):
        script = seat.script.get(case) if isinstance(seat.script, dict) else seat.script
        if not script:
            raise HawkdoveError(f"The script of {seat.name!r} has no vote for the case {case!r}.")
        for label in [script] if isinstance(script, str) else script:
            if label not in labels:
                raise HawkdoveError(f"The script of {seat.name!r}: {unknown('label', label, labels)}")


def _check_rules(study: Study) -> None:
    study.rules(study.arms)
    if study.decision == "median" and not study.ordered:
        raise HawkdoveError("Unordered labels have no median. Set decision to 'plurality' or 'chair'.")
    if study.chair and study.decision != "chair":
        raise HawkdoveError("A chair has a casting vote only with decision = 'chair'. Set both or neither.")
    names = dict.fromkeys(seat.name for arm in study.arms for seat in arm.seats)
    for name in study.chair:
        if name not in names:
            raise unknown("chair", name, names)
    places = [(case, arm) for case in study.cases for arm in study.arms]
    if len({study.meeting(case, arm, 1).name for case, arm in places}) < len(places):
        raise HawkdoveError("The names of cases and arms give two meetings the same name. Rename an arm.")


def _check_budget(study: Study, settings: Settings) -> None:
    unpriced = [model.name for model in study.models() if model.price is None]
    if settings.budget is not None and unpriced:
        raise HawkdoveError(
            f"A budget in dollars needs the price of {listing(unpriced)}. "
            "Give it with --price INPUT OUTPUT (dollars per million tokens), or use --token-budget."
        )
