"""A run's settings as users write them: in a TOML file, as keywords, or both."""

# ruff: noqa: RUF012 (Pydantic copies mutable defaults)

import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails

from beliefs.errors import HawkdoveError, unknown
from beliefs.log import DEFAULT_LABELS
from beliefs.rules import Decision
from debate.study import Frozen, MiniFed, Price, Script
from debate.templates import read_text

type Config = str | Path | Mapping[str, Any] | None

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Place = Annotated[Path, AfterValidator(Path.expanduser)]
_PATHS = ("data", "cases", "templates", "reuse", "profiles", "materials")
_TYPE_NAME = re.compile(r"\[|^constrained-|^(?:str|date)$")
"""The parts of a validation error's location that are no keys."""


class Served(Frozen):
    """Which model to call and how. What is left out comes from the level above."""

    model: Name | None = None
    base_url: Name | None = None
    api_key_env: Name | None = None
    temperature: NonNegativeFloat | Literal["default"] | None = None
    max_tokens: PositiveInt | None = None
    extra: dict[str, JsonValue] | None = None
    price: Price | None = None


class Member(Served):
    """A seat."""

    name: Name | None = None
    persona: Name | None = None
    script: Script | None = None
    justification: str = ""


def _members(value: Any) -> Any:
    """A bare word stands for a persona."""
    items = [value] if isinstance(value, str | Mapping) else value
    if not isinstance(items, list | tuple):
        return value
    return [{"persona": item} if isinstance(item, str) else item for item in items]


Members = Annotated[list[Member], BeforeValidator(_members)]


class Committee(Frozen):
    """Members, or a change to those of the level above."""

    members: Members | None = None
    add: Members = []
    remove: Names = []


def _models(value: Any) -> Any:
    """A list, of names or of tables, is keyed by each model's name."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    tables = [item if isinstance(item, Mapping) else {"model": item} for item in items]
    named = {str(table.get("model") or ""): table for table in tables}
    if len(named) < len(tables) or "" in named:
        raise ValueError("each needs a model of its own, or write [grid.models] with a name for each")
    return named


class Grid(Frozen):
    """The dimensions that are crossed into arms."""

    models: Annotated[dict[Name, Served], BeforeValidator(_models)] = {}
    committees: dict[Name, Committee] = {}
    ablations: Names = []


class Limits(Frozen):
    """How fast and how far one sitting goes. These may change when a run resumes."""

    concurrency: int = Field(default=8, ge=1, le=1000)
    budget: NonNegativeFloat | None = None
    token_budget: int | None = Field(default=None, ge=0)
    timeout: PositiveFloat = 600
    retries: int = Field(default=6, ge=0)


def _source(value: Any) -> Any:
    if isinstance(value, int | float | Mapping):
        raise ValueError("this takes a path")
    return value


class Settings(Served, Committee, Limits, MiniFed):
    """Every setting of a run. The defaults are the papers' own."""

    protocol: Literal["debate", "minifed"] = "debate"
    data: Annotated[Any, AfterValidator(_source)] = None
    since: date | str | None = None
    until: date | str | None = None
    sample: Literal["all", "paper"] = "all"
    upcoming: bool = False
    mask_dates: bool = False
    cases: Annotated[Any, AfterValidator(_source)] = None
    labels: Names = Field(default=list(DEFAULT_LABELS), min_length=2)
    ordered: bool = True
    personas: dict[Name, str] = {}
    rounds: int = Field(default=10, ge=1, le=1000)
    stop: Literal["unanimity", "never"] = "unanimity"
    decision: Decision = "plurality"
    chair: Names = []
    repeats: int = Field(default=1, ge=1, le=100_000)
    seed: int = Field(default=0, ge=0)
    attempts: int = Field(default=3, ge=1, le=20)
    max_characters: PositiveInt | None = None
    templates: Place | None = None
    grid: Grid = Grid()
    experiments: bool = False
    recall: bool = False
    reuse: Place | None = None
    profiles: Place | None = None
    materials: Place | None = None


def read_toml(path: Path) -> dict[str, Any]:
    """A user's TOML file."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise HawkdoveError(f"{path} is not valid TOML: {error}") from None


def validated[T: Frozen](kind: type[T], values: Mapping[str, Any], where: str) -> T:
    """``values`` as a ``kind``, or an error that names the key. It quotes no value: one may be a secret."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise HawkdoveError(where + _explain(kind, error.errors()[0])) from None


def _explain(kind: type[Frozen], error: ErrorDetails) -> str:
    parts = [part + 1 if isinstance(part, int) else part for part in error["loc"]]
    place = ".".join(str(part) for part in parts if not _TYPE_NAME.search(str(part)))
    if error["type"] != "extra_forbidden":
        return f"{place}: {error['msg'].removeprefix('Value error, ')}."
    *table, key = parts
    if key == "api_key":
        return "Keep the API key in an environment variable, and name that with api_key_env."
    if key == "dry_run":
        return "For a dry run, call hawkdove.dry_run with the same settings, or pass --dry-run."
    if not table:
        return str(unknown("setting", key, sorted(kind.model_fields)))
    if key in kind.model_fields:
        return f"{key!r} cannot be set in {place.rpartition('.')[0]}. Move it above the file's first [table]."
    tables: list[type[Frozen]] = [Member, Committee, Grid, Price]
    return f"{place}: {unknown('key', key, sorted({name for each in tables for name in each.model_fields}))}"


def read_settings(config: Config, overrides: Mapping[str, Any]) -> Settings:
    """A file's settings under those given directly. Paths in a file start from its folder."""
    values, where = {}, ""
    if isinstance(config, Mapping):
        values = dict(config)
    elif config is not None:
        path = Path(config).expanduser()
        values, where = read_toml(path), f"{path}: "
        for key in _PATHS:
            if isinstance(values.get(key), str):
                values[key] = path.parent / Path(values[key]).expanduser()
    given = {key: value for key, value in overrides.items() if value is not None}
    for key in ("since", "until"):
        for source in (values, given):
            if isinstance(source.get(key), int):
                source[key] = str(source[key])
    return validated(Settings, values | given, where)
