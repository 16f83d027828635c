"""From settings to arms: models, committees and a protocol's ablations, crossed."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from beliefs.errors import HawkdoveError, listing, unknown
from debate.config.models import LLM, Defaults, resolve_model
from debate.config.settings import CommitteeSettings, MemberSettings, ModelSettings, Settings
from debate.config.study import Arm, Seat

# Each prompt quotes every member, and a journal's first line lists every seat of every arm.
_MOST_MEMBERS = 1_000
_MOST_SEATS = 100_000


@dataclass(frozen=True)
class Seating:
    """How a protocol fills its seats."""

    members: Sequence[MemberSettings]
    """The default committee."""
    seat: Callable[[MemberSettings, LLM], Seat]
    short_names: Mapping[str, str] = field(default_factory=dict)
    """What a member with no name is called, by persona. By default, after the persona itself."""


def _named(
    members: Sequence[MemberSettings], short: Mapping[str, str], taken: Iterable[str] = ()
) -> list[MemberSettings]:
    """Give each member a name: its persona's, numbered where several share it."""
    names = {*taken, *(member.name for member in members if member.name)}
    stems = [
        "confederate" if m.script is not None else short.get(m.persona or "", m.persona or "agent")
        for m in members
    ]
    shared = Counter(stem for stem, member in zip(stems, members, strict=True) if not member.name)
    named = []
    for stem, member in zip(stems, members, strict=True):
        name = member.name or stem
        if not member.name:
            number = 2 if stem in names else 1
            if shared[stem] > 1 or names & {stem, f"{stem}_1"}:
                while (name := f"{stem}_{number}") in names:
                    number += 1
            names.add(name)
        named.append(member.model_copy(update={"name": name}))
    return named


def _changed(
    members: Sequence[MemberSettings], change: CommitteeSettings, short: Mapping[str, str]
) -> list[MemberSettings]:
    """A committee after a change. Those who stay keep their names, and no newcomer takes a leaver's."""
    members = members if change.members is None else change.members
    if len(members) + len(change.add) - len(change.remove) > _MOST_MEMBERS:
        raise HawkdoveError(f"A committee has more than {_MOST_MEMBERS:,} members, the limit.")
    members = _named(members, short)
    names = [member.name or "" for member in members]
    for name in change.remove:
        if name not in names:
            raise unknown("member", name, names)
    members = [member for member in members if member.name not in change.remove] + _named(
        change.add, short, names
    )
    if not members:
        raise HawkdoveError("The committee has no members.")
    counts = Counter(member.name for member in members)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise HawkdoveError(f"Two members are named {listing(twice)}. Give each a name of its own.")
    if barred := [name for name in counts if "|" in str(name)]:
        raise HawkdoveError(
            f"A member's name cannot hold '|', which separates names in the log: {listing(barred)}."
        )
    return members


def cross(
    settings: Settings,
    defaults: Defaults,
    seating: Seating,
    rounds: int,
    ablations: Mapping[str, Callable[[Arm], Arm]] | None = None,
) -> list[Arm]:
    """An arm for each model, committee and ablation, named after the dimensions that the grid lists."""
    models, ablations = settings.grid.models or {"": ModelSettings()}, ablations or {"": lambda arm: arm}
    base = _changed(seating.members, settings, seating.short_names)
    committees = {
        name: _changed(base, change, seating.short_names)
        for name, change in (settings.grid.committees or {"": CommitteeSettings()}).items()
    }
    if (size := len(models) * len(ablations) * sum(map(len, committees.values()))) > _MOST_SEATS:
        raise HawkdoveError(
            f"The grid has {size:,} seats in all, past the limit of {_MOST_SEATS:,}. Split it."
        )
    arms = []
    for (model, served), (committee, members) in product(models.items(), committees.items()):
        served = served.model_copy(update={"model": served.model or model or None})
        seats = [
            seating.seat(member, resolve_model(defaults, settings, served, member)) for member in members
        ]
        for ablation, ablate in ablations.items():
            name = "/".join(filter(None, [model, committee, ablation])) or "full"
            arms.append(ablate(Arm(name=name, seats=seats, rounds=rounds)))
    _check_personas(arms)
    return arms


def _check_personas(arms: Sequence[Arm]) -> None:
    personas: dict[str, str | None] = {}
    for seat in (seat for arm in arms for seat in arm.seats):
        if personas.setdefault(seat.name, seat.logged_persona) != seat.logged_persona:
            raise HawkdoveError(
                f"{seat.name!r} has another persona in another arm. Give it another name there."
            )
