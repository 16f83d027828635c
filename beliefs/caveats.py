"""Caveats: what a result cannot tell, as values that become words only in a table's notes.

A caveat that some code has to recognise, merge or reword is a small frozen dataclass under `Caveat`.
Any other can be given as a string, and becomes a `Remark`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self


class Caveat(ABC):
    """Something that the reader of a result must know."""

    @abstractmethod
    def __str__(self) -> str:
        """The caveat in words."""

    @property
    def is_warning(self) -> bool:
        """Whether the numbers cannot be trusted. No plot or table leaves a warning out."""
        return False

    @property
    def columns(self) -> tuple[str, ...]:
        """The only columns that it concerns, or none if it concerns the whole table."""
        return ()

    def for_readers(self) -> "Caveat":
        """As it is put to somebody who has a plot or a page, and no Python."""
        return self

    @classmethod
    def merged(cls, caveats: Sequence[Self]) -> Sequence["Caveat"]:
        """What a table that sums up several results says in place of their caveats of this kind."""
        return caveats

    @classmethod
    def across(cls, parts: Sequence[tuple[tuple[str, ...], Self]]) -> Sequence["Caveat"]:
        """What readers are told when caveats of this kind each hold for some named parts of a result."""
        return [InParts(names, caveat.for_readers()) for names, caveat in parts]


@dataclass(frozen=True)
class Remark(Caveat):
    """A sentence, such as a user's own note."""

    text: str
    columns: tuple[str, ...] = ()
    is_warning: bool = False

    def __str__(self) -> str:
        return self.text


class Aside(Remark):
    """A remark on some rows of its own table, which other views of the same result leave out."""


@dataclass(frozen=True)
class InParts(Caveat):
    """A caveat that holds for some parts of a result only, such as some steps of a sweep."""

    parts: tuple[str, ...]
    caveat: Caveat

    def __str__(self) -> str:
        return f"{', '.join(self.parts)}: {self.caveat}"

    @property
    def is_warning(self) -> bool:
        """As the caveat itself."""
        return self.caveat.is_warning

    @property
    def columns(self) -> tuple[str, ...]:
        """As the caveat itself."""
        return self.caveat.columns


class Note(str):
    """A caveat in words: a string to users and to JSON, which keeps its `caveat` for plots and tables."""

    caveat: Caveat

    def __new__(cls, said: Caveat | str) -> Self:
        """Word a caveat, or take a plain string as a remark."""
        note = super().__new__(cls, said)
        note.caveat = said if isinstance(said, Caveat) else getattr(said, "caveat", Remark(str(said)))
        return note

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and pandas copies a table's attrs at every operation


type Said = Caveat | str | None
"""A caveat, a note, a sentence, or nothing to say."""


def worded(said: Iterable[Said]) -> list[Note]:
    """Each as a note, once."""
    return list(dict.fromkeys(Note(each) for each in said if each))


def merged(said: Iterable[Said]) -> list[Note]:
    """Several results' caveats, for one table that sums them up."""
    kinds: dict[type[Caveat], list[Caveat]] = {}
    for note in worded(said):
        kinds.setdefault(type(note.caveat), []).append(note.caveat)
    return worded(caveat for kind, caveats in kinds.items() for caveat in kind.merged(caveats))


def for_readers(said: Iterable[Said]) -> list[Note]:
    """Without pointers to the Python API, and with the caveats of a result's parts last, gathered by kind."""
    whole: list[Caveat] = []
    kinds: dict[type[Caveat], list[tuple[tuple[str, ...], Caveat]]] = {}
    for caveat in (note.caveat for note in worded(said)):
        if isinstance(caveat, InParts):
            kinds.setdefault(type(caveat.caveat), []).append((caveat.parts, caveat.caveat))
        else:
            whole.append(caveat.for_readers())
    return worded([*whole, *(caveat for kind, parts in kinds.items() for caveat in kind.across(parts))])


def concerning(columns: Iterable[str], notes: Iterable[Note]) -> list[Note]:
    """The notes that still matter when only these columns are shown."""
    shown = set(columns)
    return [
        note
        for note in notes
        if note.caveat.is_warning or not note.caveat.columns or not shown.isdisjoint(note.caveat.columns)
    ]
