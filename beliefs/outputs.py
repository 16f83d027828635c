"""Write an output whole or not at all, and never over a file of another kind."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from beliefs.errors import HawkdoveError


class Kind(NamedTuple):
    """A kind of output, which may replace only its like."""

    name: str
    """With its article, as in "a saved fit"."""
    matches: Callable[[Path], bool]
    """Whether an existing file is an earlier output of this kind."""


def head(path: Path, size: int = 2**16) -> bytes:
    """A file's first bytes."""
    with path.open("rb") as file:
        return file.read(size)


@contextmanager
def _draft(path: Path, kind: Kind) -> Iterator[Path]:
    """A temporary name on the same disk as ``path``, once it is known that the output may go there."""
    try:
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise HawkdoveError(f"Cannot write {path}: name a file in a folder that exists.")
        if path.exists() and path.stat().st_size and not kind.matches(path):
            raise HawkdoveError(
                f"{path} exists and is not {kind.name}. Choose another name, or delete it first."
            )
        if path.exists() and not os.access(path, os.W_OK):
            raise HawkdoveError(f"Cannot write {path}: it is read-only. Choose another name.")
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".saving-") as folder:
            yield Path(folder) / f"draft{path.suffix}"
    except OSError as error:
        raise HawkdoveError(
            f"Cannot write {path}: {error.strerror or error}. Nothing there was changed. "
            "Make room, or choose another place."
        ) from error


def check(path: Path, kind: Kind) -> None:
    """Refuse, before any long work, what `replacing` would refuse."""
    with _draft(path, kind):
        pass


@contextmanager
def replacing(path: Path, kind: Kind) -> Iterator[Path]:
    """A file to write, which takes the place of ``path`` once it is complete and on the disk.

    An earlier file passes on its permissions, and a symbolic link is followed.
    """
    with _draft(path, kind) as draft:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())
