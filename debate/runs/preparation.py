"""From a user's settings to a checked `Study`."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.columns import find_column
from beliefs.io.dates import iso_if_dates
from beliefs.io.scales import dovish_first
from beliefs.io.tables import read_table
from debate.config.models import DEFAULTS
from debate.config.settings import Config, Settings, read_values, validated
from debate.config.study import Study
from debate.config.templates import Templates
from debate.protocols.registry import PROTOCOLS, protocol_named
from debate.runtime import prices
from debate.runtime.journal import Header, read_header

_MOST_VOTES = 10_000_000
"""More would take weeks at any provider's rate limit, and give a log too large to fit."""


def read_settings(config: Config, overrides: Mapping[str, Any]) -> Settings:
    """The settings of the chosen protocol. Another protocol's may be given only at their defaults."""
    paths = {name for protocol in PROTOCOLS.values() for name in protocol.settings.paths}
    values, where = read_values(config, overrides, paths)
    kind = protocol_named(values.get("protocol", Settings.model_fields["protocol"].default)).settings
    for name, other in PROTOCOLS.items():
        for key in sorted(values.keys() & other.settings.model_fields.keys() - kind.model_fields.keys()):
            value, default = values.pop(key), other.settings.model_fields[key].default
            if value is not None if default is None else value != default:
                raise HawkdoveError(f"{key} applies only with --protocol {name}. Leave it out.")
    return validated(kind, values, where)


def make_study(settings: Settings, out: Path | None) -> Study:
    """Make every choice, and refuse now whatever would stop the run later.

    Defaults come from the journal that is resumed, or else from the one that is reused.
    """
    resumed, reused = _header(out), read_header(settings.reuse) if settings.reuse else None
    defaults = earlier.study.defaults if (earlier := resumed or reused) else DEFAULTS
    templates = Templates.load(settings.templates)
    setup = protocol_named(settings.protocol).set_up(settings, defaults, templates)
    cases = setup.cases
    if resumed and resumed.version == 1:  # its agents were offered every label, and must go on so
        cases = [replace(case, options=None) for case in cases]
    study = Study(
        **settings.model_dump(include={"protocol", "decision", "chair", "repeats", "seed"}),
        **settings.model_dump(include={"attempts", "max_characters"}),
        parameters=setup.parameters,
        defaults=defaults,
        labels=list(setup.labels),
        ordered=setup.ordered,
        stop=setup.stop,
        fomc=settings.data is not None,
        reuse=reused.id if reused else None,
        arms=setup.arms,
        templates=templates.used_by([*setup.steps, "recall"]),
        cases=cases,
    )
    if settings.meetings is not None:
        study = study.model_copy(update={"only": _chosen(settings.meetings, study, reused)})
    if study.ordered and not resumed:
        _check_order(study.labels)
    _check_size(study)
    _check_rules(study)
    _check_budget(study, settings)
    return study


def _header(path: Path | None) -> Header | None:
    """The header of a journal to resume. Any other file is the writer's to refuse."""
    with suppress(HawkdoveError):
        return read_header(path) if path and path.is_file() else None
    return None


def _chosen(names: list[str], study: Study, reused: Header | None) -> list[str]:
    """The meetings that these names, or a pilot's file, stand for: the run's own, the reused run's, or cases."""
    if len(names) == 1 and names[0].lower().endswith(".csv"):
        table = read_table(Path(names[0]).expanduser(), ["meeting"])
        names = table[find_column(table, "meeting", names[0])].dropna().tolist()
    if not names:
        raise HawkdoveError("meetings lists none. Leave it out to hold them all.")
    known: dict[str, list[str]] = defaultdict(list)
    repeats = defaultdict(list)
    for meeting in study.meetings():
        known[meeting.case.case].append(meeting.name)
        repeats[meeting.case.case, meeting.repeat].append(meeting.name)
    if reused:
        known |= {each.name: repeats[each.case.case, each.repeat] for each in reused.study.meetings()}
    known |= {meeting.name: [meeting.name] for meeting in study.meetings()}
    chosen: dict[str, None] = {}
    for name, day in zip(names, iso_if_dates(pd.Series(names, dtype="str")), strict=True):
        if not (meetings := known.get(name) or known.get(day)):
            raise unknown("meeting", name, (meeting.name for meeting in study.meetings()))
        chosen |= dict.fromkeys(meetings)
    return list(chosen)


def _check_order(labels: list[str]) -> None:
    try:
        dovish_first(labels)
    except HawkdoveError:
        raise HawkdoveError(
            f"Labels run from dovish to hawkish, and {listing(labels)} seem not to. "
            "List them from the lowest or most dovish, or set ordered = false."
        ) from None


def _check_size(study: Study) -> None:
    each = sum(len(arm.seats) * (arm.rounds if study.stop == "never" else 1) for arm in study.arms)
    if (votes := each * len(study.cases) * study.repeats) > _MOST_VOTES:
        raise HawkdoveError(
            f"This run has {study.size:,} meetings and at least {votes:,} votes, past the limit of "
            f"{_MOST_VOTES:,}. Lower the repeats, rounds, cases or arms."
        )


def _check_rules(study: Study) -> None:
    protocol_named(study.protocol).rules(study, study.arms)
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
    unpriced = [model.name for model in study.models() if prices.cost(model, prices.Usage()) is None]
    if settings.budget is not None and unpriced:
        raise HawkdoveError(
            f"A budget in dollars needs the price of {listing(unpriced)}. "
            "Give it with --price INPUT OUTPUT (dollars per million tokens), or use --token-budget."
        )
    unlimited = [model.name for model in study.models() if model.longest_reply is None]
    if unlimited and (settings.budget, settings.token_budget) != (None, None):
        raise HawkdoveError(
            f"A budget needs a limit on each reply, and extra lifts it for {listing(unlimited)}. "
            "Set it to a positive whole number."
        )
