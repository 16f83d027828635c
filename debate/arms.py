"""From settings to arms: personas, committees, models and ablations, crossed."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from urllib.parse import urlsplit

from beliefs.errors import HawkdoveError, listing, unknown
from debate.settings import Committee, Member, Served, Settings
from debate.study import Arm, Model, Price, Seat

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
SEVEN = [Member(persona=name) for name in PERSONAS for _ in range(3 if name == "Neutral" else 1)]
EXPERIMENTS = ["full", "no-text", "no-indicators", "no-rates", "no-personas"]
_CONTROLS = {"hidden-personas": "personas", "hidden-justifications": "justifications", "placebo": "peers"}
_PRICES = {"gpt-4o-mini": Price(input=0.15, output=0.60, cached=0.075)}
_REQUEST_KEYS = {"model", "messages", "response_format", "stream", "n"}


def openai_url() -> str:
    """Where the ``openai`` client goes unless told otherwise."""
    return os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"


def resolve_model(*levels: Served) -> Model:
    """The model that the last level describes. A key stays with its server, and a price with its model."""
    chosen = {"model": "gpt-4o-mini", "base_url": openai_url(), "temperature": 1.0, "max_tokens": 1024}
    for level in levels:
        given = {key: value for key in Served.model_fields if (value := getattr(level, key)) is not None}
        for key, tied in (("base_url", "api_key_env"), ("model", "price")):
            if given.get(key, chosen[key]) != chosen[key]:
                chosen.pop(tied, None)
        chosen |= given
    name, temperature = str(chosen.pop("model")), chosen.pop("temperature")
    model = Model.model_validate(
        {
            "price": _PRICES.get(name),
            "name": name,
            "temperature": None if temperature == "default" else temperature,
        }
        | chosen
    )
    _check(model)
    return model


def _check(model: Model) -> None:
    try:
        parts = urlsplit(model.base_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise HawkdoveError(f"The base_url of {model.name} must look like http://127.0.0.1:8080/v1.")
    if taken := _REQUEST_KEYS & model.extra.keys():
        raise HawkdoveError(f"extra cannot set {listing(sorted(taken))}: the run does.")


def _named(members: Sequence[Member], taken: Iterable[str] = ()) -> list[Member]:
    """Give each member a name: its persona's, numbered where several share it."""
    names = {*taken, *(member.name for member in members if member.name)}
    stems = [
        "confederate" if m.script is not None else _SHORT_NAMES.get(m.persona or "", m.persona or "agent")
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


def _changed(members: Sequence[Member], change: Committee) -> list[Member]:
    """A committee after a change. Those who stay keep their names, and no newcomer takes a leaver's."""
    members = _named(members if change.members is None else change.members)
    names = [member.name or "" for member in members]
    for name in change.remove:
        if name not in names:
            raise unknown("member", name, names)
    members = [member for member in members if member.name not in change.remove] + _named(change.add, names)
    if not members:
        raise HawkdoveError("The committee has no members.")
    counts = Counter(member.name for member in members)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise HawkdoveError(f"Two members are named {listing(twice)}. Give each a name of its own.")
    return members


def persona_seat(settings: Settings, member: Member, model: Model) -> Seat:
    """A seat of the debate protocol."""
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


def _ablated(arm: Arm, ablation: str, fields: Sequence[str]) -> Arm:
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


def cross(
    settings: Settings,
    default: Sequence[Member],
    seat: Callable[[Member, Model], Seat],
    rounds: int,
    fields: Sequence[str],
) -> list[Arm]:
    """An arm for each model, committee and ablation, named after the dimensions that the grid lists."""
    grid = settings.grid
    ablations = list(dict.fromkeys(EXPERIMENTS * settings.experiments + grid.ablations))
    base = _changed(default, settings)
    arms = []
    for (model, served), (committee, change), ablation in product(
        (grid.models or {"": Served()}).items(),
        (grid.committees or {"": Committee()}).items(),
        ablations or [""],
    ):
        served = served.model_copy(update={"model": served.model or model or None})
        seats = [seat(member, resolve_model(settings, served, member)) for member in _changed(base, change)]
        name = "/".join(filter(None, [model, committee, ablation])) or "full"
        arms.append(_ablated(Arm(name=name, seats=seats, rounds=rounds), ablation or "full", fields))
    _check_personas(arms)
    return arms


def _check_personas(arms: Sequence[Arm]) -> None:
    personas: dict[str, str | None] = {}
    for seat in (seat for arm in arms for seat in arm.seats):
        if personas.setdefault(seat.name, seat.logged_persona) != seat.logged_persona:
            raise HawkdoveError(
                f"{seat.name!r} has another persona in another arm. Give it another name there."
            )
