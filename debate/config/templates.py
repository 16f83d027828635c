"""Prompt templates: Jinja files that a user's own folder can replace one by one."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from jinja2 import DictLoader, StrictUndefined, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from beliefs.errors import HawkdoveError, listing
from beliefs.io.files import decode, read_bytes


def shipped() -> list[Path]:
    """Our templates: the files in every ``prompts`` folder of the package."""
    return sorted(Path(__file__).parents[1].glob("**/prompts/*.txt"))


def read_text(path: Path) -> str:
    """A user's text file, with the same line ends on every system."""
    return decode(read_bytes(path), str(path)).replace("\r\n", "\n").replace("\r", "\n")


def _in_words(items: Iterable[str], word: str) -> str:
    *first, last = list(items) or ["nothing"]
    return f"{', '.join(first)} {word} {last}" if first else last


class Templates:
    """A set of templates by file name. Values are inserted as they are, never read as templates."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.sources = dict(sources)
        self.shows = cache(self._shows)
        self._jinja = ImmutableSandboxedEnvironment(
            loader=DictLoader(self.sources),
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._jinja.filters["either"] = lambda items: _in_words(items, "or")
        self._jinja.filters["together"] = lambda items: _in_words(items, "and")

    @classmethod
    def load(cls, folder: Path | None) -> "Templates":
        """Our templates, with those in ``folder`` in place of their namesakes."""
        sources = {path.name: read_text(path) for path in shipped()}
        if folder is None:
            return cls(sources)
        theirs = {path.name: read_text(path) for path in sorted(folder.glob("*.txt"))}
        templates = cls(sources | theirs)
        unused = theirs.keys() - templates.used_by(name.removesuffix(".txt") for name in sources).keys()
        if unused or not theirs:
            found = f"No prompt uses {listing(sorted(unused))} in {folder}." if unused else ""
            raise HawkdoveError(
                f"{found or f'{folder} is not a folder with .txt files.'} Templates have names such as "
                "opening.txt and revision.txt; `hawkdove run --copy-files FOLDER` writes ours."
            )
        return templates

    def used_by(self, steps: Iterable[str]) -> dict[str, str]:
        """The sources of these steps' templates, and of all that they include."""
        used: dict[str, str] = {}
        waiting = [f"{step}.txt" for step in steps]
        while waiting:
            name = waiting.pop()
            if name in used:
                continue
            if name not in self.sources:
                raise HawkdoveError(f"A template includes {name!r}, which is not in the templates folder.")
            used[name] = self.sources[name]
            try:
                waiting += filter(None, meta.find_referenced_templates(self._jinja.parse(used[name])))
            except TemplateSyntaxError as error:
                raise HawkdoveError(f"Template {name}, line {error.lineno}: {error.message}") from None
        return dict(sorted(used.items()))

    def variables(self, steps: Iterable[str]) -> set[str]:
        """The names that these steps' templates read."""
        names: set[str] = set()
        for name, source in self.used_by(steps).items():
            try:
                names |= meta.find_undeclared_variables(self._jinja.parse(source))
            except TemplateSyntaxError as error:
                raise HawkdoveError(f"Template {name}, line {error.lineno}: {error.message}") from None
        return names

    def _shows(self, step: str, name: str) -> bool:
        """Whether a step's template reads this name."""
        return name in self.variables([step])

    def render(self, step: str, values: Mapping[str, object]) -> str:
        """The prompt of one step."""
        try:
            return self._jinja.get_template(f"{step}.txt").render(values).strip()
        except (TemplateError, TypeError, ArithmeticError, RecursionError) as error:
            raise HawkdoveError(f"Template {step}.txt: {error}. It can use {listing(values, 30)}.") from None
