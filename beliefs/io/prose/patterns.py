"""Regular expressions that ignore letter case, and are compiled once each."""

import re
from functools import lru_cache


@lru_cache(4096)
def compiled(pattern: str) -> re.Pattern[str]:
    """The pattern, with ``^`` and ``$`` at each line."""
    return re.compile(pattern, re.I | re.M)


def has(pattern: str, text: str) -> bool:
    """Whether the pattern occurs."""
    return compiled(pattern).search(text) is not None


def without(pattern: str, text: str) -> str:
    """The text with a space for each match."""
    return compiled(pattern).sub(" ", text)


def first(boundary: str, text: str) -> str:
    """The text before the first boundary."""
    return compiled(boundary).split(text, maxsplit=1)[0]


def last(boundary: str, text: str) -> str:
    """The text after the last boundary."""
    return compiled(boundary).split(text)[-1]
