"""A run's settings as users write them: in a TOML file, as keywords, or both."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails

from beliefs.errors import HawkdoveError, unknown
from beliefs.rules import Decision
from debate.config.templates import read_text

type Config = str | Path | Mapping[str, Any] | None
type Script = str | list[str] | dict[str, str | list[str]]
"""A confederate's votes: one label, one for each round (the last repeats), or either of these per case."""

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[
    list[Name], BeforeValidator(lambda value: [str(value)] if isinstance(value, str | Path) else value)
]
Place = Annotated[Path, AfterValidator(Path.expanduser)]
_TYPE_NAME = re.compile(r"\[|^constrained-|^(?:str|date)$")
"""The parts of a validation error's location that are no keys."""


class Frozen(BaseModel):
    """An immutable record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Price(Frozen):
    """Dollars per million tokens. Reading and writing the prompt cache cost as input does, unless given."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class ModelSettings(Frozen):
    """Which model to call and how. What is left out comes from the level above."""

    model: Name | None = None
    base_url: Name | None = None
    api_key_env: Name | None = None
    temperature: NonNegativeFloat | Literal["default"] | None = None
    max_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    extra: dict[str, JsonValue] | None = None
    price: Price | None = None


class MemberSettings(ModelSettings):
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


Members = Annotated[list[MemberSettings], BeforeValidator(_members)]


class CommitteeSettings(Frozen):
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


class GridSettings(Frozen):
    """The dimensions that are crossed into arms."""

    models: Annotated[dict[Name, ModelSettings], BeforeValidator(_models)] = {}
    committees: dict[Name, CommitteeSettings] = {}
    ablations: Names = []


class Limits(Frozen):
    """How fast and how far a run goes. These may change when it resumes."""

    concurrency: int = Field(default=8, ge=1, le=1000)
    budget: NonNegativeFloat | None = None
    token_budget: int | None = Field(default=None, ge=0)
    timeout: float = Field(default=600, gt=0, le=1_000_000)
    retries: int = Field(default=6, ge=0, le=1000)


def _source(value: Any) -> Any:
    if isinstance(value, int | float | Mapping):
        raise ValueError("this takes a path")
    return value


TableSource = Annotated[Any, AfterValidator(_source)]


def option(default: Any, metavar: str | None, description: str, **limits: Any) -> Any:
    """A protocol's setting that is also an option of ``hawkdove run``. With no ``metavar`` it is a switch."""
    return Field(default=default, title=metavar, description=description, **limits)


class Settings(ModelSettings, CommitteeSettings, Limits):
    """The settings that all protocols share. Each protocol adds its own in a subclass."""

    paths: ClassVar[tuple[str, ...]] = ("data", "templates", "reuse")
    """The settings whose paths start from the folder of the file that holds them."""

    protocol: Name = "debate"
    data: TableSource = None
    since: date | str | None = None
    until: date | str | None = None
    sample: Literal["all", "paper"] = "all"
    upcoming: bool = False
    decision: Decision = "plurality"
    chair: Names = []
    repeats: int = Field(default=1, ge=1, le=100_000)
    seed: int = Field(default=0, ge=0)
    attempts: int = Field(default=3, ge=1, le=20)
    max_characters: PositiveInt | None = None
    templates: Place | None = None
    grid: GridSettings = GridSettings()
    recall: bool = False
    reuse: Place | None = None
    meetings: Names | None = None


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
    tables: list[type[Frozen]] = [MemberSettings, CommitteeSettings, GridSettings, Price]
    return f"{place}: {unknown('key', key, sorted({name for each in tables for name in each.model_fields}))}"


def read_values(
    config: Config, overrides: Mapping[str, Any], paths: Iterable[str] = ()
) -> tuple[dict[str, Any], str]:
    """A file's settings under those given directly, and how an error should name the file."""
    values, where = {}, ""
    if isinstance(config, Mapping):
        values = dict(config)
    elif config is not None:
        path = Path(config).expanduser()
        values, where = read_toml(path), f"{path}: "
        for key in paths:
            if isinstance(values.get(key), str):
                values[key] = path.parent / Path(values[key]).expanduser()
    values |= {key: value for key, value in overrides.items() if value is not None}
    for key in ("since", "until"):
        if isinstance(values.get(key), int):
            values[key] = str(values[key])
    return values, where
