"""Finding and reading a meeting's Beige Book and Tealbook A."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

from beliefs.errors import HawkdoveError, listing
from beliefs.io.files import decode, read_bytes

DISTRICTS = (
    *("Boston", "New York", "Philadelphia", "Cleveland", "Richmond", "Atlanta"),
    *("Chicago", "St. Louis", "Minneapolis", "Kansas City", "Dallas", "San Francisco"),
)
_HEADING = re.compile(
    r"^\s*(?:Federal\s+Reserve\s+Bank\s+of\s+|\w+\s+District\s*[-–—:]+\s*)("
    + "|".join(re.escape(name).replace(r"\ ", r"\s+") for name in DISTRICTS)
    + r")[ \t*]*$",
    re.IGNORECASE | re.MULTILINE,
)
_COVER = 3000
"""The letters within which a Tealbook names itself."""


def _squeezed(text: str) -> str:
    """Letters and digits alone, since text taken from a PDF splits words."""
    return re.sub(r"[^a-z0-9]", "", text.casefold())


def read_document(path: Path) -> str:
    """The text of a PDF or a text file, which may be gzipped. Tealbook B is refused, whatever its name."""
    data = read_bytes(path)
    if data.startswith(b"%PDF"):
        import pypdf  # slow, and every run loads this module

        try:
            text = "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages)
        except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError) as error:
            raise HawkdoveError(f"Cannot read the PDF {path}: {error}. Download it again.") from None
    else:
        text = decode(data, str(path))
    text = "\n".join(text.encode(errors="replace").decode().splitlines())
    letters = _squeezed(text)
    if not letters:
        raise HawkdoveError(f"{path} holds no text. A scanned PDF needs text recognition first.")
    drafts = min(letters.count(f"alternative{letter}") for letter in "abc")
    if "bookbmonetarypolicy" in letters[:_COVER] or drafts >= 5:
        raise HawkdoveError(
            f"{path} holds Tealbook B, whose draft alternatives give the decision away. Supply Tealbook A."
        )
    return text


def find(folders: Iterable[Path], kind: str, *days: str) -> Path | None:
    """The one file whose name has ``kind`` and one of the days, in any spelling of spaces and dashes."""
    for folder in folders:
        found = [
            path
            for path in sorted(folder.iterdir() if folder.is_dir() else ())
            if kind in (name := _squeezed(path.name)) and not path.name.startswith(".") and path.is_file()
            if any(_squeezed(day) in name for day in days)
        ]
        if len(found) > 1:
            raise HawkdoveError(f"{folder} has {listing(path.name for path in found)}. Keep one of them.")
        if found:
            return found[0]
    return None


def tealbook(folders: list[Path], case: str) -> str:
    """A meeting's Tealbook A."""
    if path := find(folders, "tealbooka", case):
        return read_document(path)
    other = find(folders, "tealbookb", case)
    refusal = f" {other.name} is Tealbook B, which gives the decision away and is refused." if other else ""
    raise HawkdoveError(
        f"No Tealbook A for the meeting of {case} in {listing(folders)}.{refusal} Save it as "
        f"tealbook_a_{case}.pdf or .txt in a folder given with --materials, or narrow --since and --until."
    )


def sections(text: str) -> dict[str, str]:
    """A whole Beige Book as its ``summary`` and its districts' reports, split at their headings."""
    cities = {_squeezed(name): name for name in DISTRICTS}
    summary, *rest = _HEADING.split(text)
    parts = {"summary": summary}
    for heading, report in zip(rest[::2], rest[1::2], strict=True):
        city = cities[_squeezed(heading)]
        parts[city] = parts.get(city, "") + report
    return parts
