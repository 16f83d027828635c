"""Text and dates in the HTML of the Federal Reserve Board's pages."""

import re
from pathlib import Path

import pandas as pd
from bs4 import BeautifulSoup, Tag

_BLOCKS = ("p", "br", "hr", "div", "li", "td", "h1", "h2", "h3", "h4", "h5", "h6")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = rf"\b({'|'.join(_MONTHS)})[a-z]*\.?"
_DAYS = re.compile(rf"{_MONTH} (\d\d?)\b(?:(?: ?[-\u2010-\u2014] ?| and | to )(?:{_MONTH} )?(\d\d?)\b)?")


def read_html(path: Path) -> BeautifulSoup:
    """A saved page."""
    return BeautifulSoup(path.read_bytes(), "lxml")


def words_in(tag: Tag) -> str:
    """An element's text on one line."""
    return " ".join(tag.get_text(" ").split())


def paragraphs_in(tag: Tag) -> list[str]:
    """One line per paragraph or heading."""
    for other in tag.select("script, style, noscript"):
        other.decompose()
    for block in tag.find_all(_BLOCKS):
        block.insert(0, "\0")
        block.append("\0")
    return [line for part in tag.get_text().split("\0") if (line := " ".join(part.split()))]


def last_day(words: str, year: int) -> pd.Timestamp | None:
    """The end of the first date in a text, such as "January 27-28", "Apr/May 30-1" or "July 31-August 1"."""
    found = _DAYS.search(words)
    return found and pd.Timestamp(year, _MONTHS.index(found[3] or found[1]) + 1, int(found[4] or found[2]))
