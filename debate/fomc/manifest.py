"""What `build` wrote into a folder, so that it never overwrites anybody's own work."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

import pandas as pd
import pydantic

from beliefs.errors import HawkdoveError, listing
from debate.fomc.folder import find_table

_FILE = "hawkdove-data.json"


class Manifest(pydantic.BaseModel):
    """What `build` notes about a folder."""

    format: Literal[1] = 1
    digests: dict[str, list[str]] = {}
    """The SHA-256 of each table that it wrote."""
    gaps: list[str] = []


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a built folder; an empty one for any other."""
    path = folder / _FILE
    try:
        return Manifest.model_validate_json(path.read_bytes()) if path.exists() else Manifest()
    except pydantic.ValidationError:
        raise HawkdoveError(
            f"{path} is damaged or from a newer hawkdove. Upgrade, or build into a new folder."
        ) from None


def foreign_files(folder: Path, names: Iterable[str]) -> list[str]:
    """The files of these tables that a user wrote or edited."""
    written = read_manifest(folder).digests
    paths = [path for name in names if (path := find_table(folder, name))]
    return [path.name for path in paths if _sha256(path.read_bytes()) not in written.get(path.name, ())]


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which a user wrote or edited any of these tables."""
    if foreign := foreign_files(folder, names):
        raise HawkdoveError(
            f"{folder} holds {listing(foreign)}, which you wrote or edited and a build would replace. "
            "Move them away, or build into another folder."
        )


def write_tables(
    folder: Path, tables: Mapping[str, pd.DataFrame], dropped: Iterable[str], gaps: list[str]
) -> None:
    """Record the old and the new digests first, so that a build killed here can be run again."""
    contents = {f"{name}.csv": table.to_csv(index=False).encode() for name, table in tables.items()}
    digests = read_manifest(folder).digests
    for name, content in contents.items():
        old = [_sha256((folder / name).read_bytes())] if (folder / name).exists() else []
        digests[name] = [*old, _sha256(content)]
    _write_atomically(folder / _FILE, Manifest(digests=digests, gaps=gaps).model_dump_json(indent=2).encode())
    for name in dropped:
        (folder / f"{name}.csv").unlink(missing_ok=True)
    for name, content in contents.items():
        _write_atomically(folder / name, content)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
