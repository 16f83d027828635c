"""Tables on standard output, for people or for scripts."""

import argparse
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def add_json(parser: argparse.ArgumentParser) -> None:
    """Add ``--json``."""
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")


def _level(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"write a fraction such as 0.9, not {text}")
    return float(text)


def add_level(parser: argparse.ArgumentParser) -> None:
    """Add ``--level``."""
    parser.add_argument("--level", type=_level, default=0.9, help="what intervals cover (default: 0.9)")


def show(tables: Mapping[str, "pd.DataFrame"], as_json: bool, **extras: object) -> None:
    """Print each table under its name with its ``attrs["notes"]``, or one JSON object with ``extras`` too."""
    notes = {name: list(frame.attrs.get("notes", ())) for name, frame in tables.items()}
    if as_json:
        records = {
            name: json.loads(
                frame.reset_index(drop=not any(frame.index.names)).to_json(
                    orient="records", date_format="iso"
                )
            )
            for name, frame in tables.items()
        }
        every_note = dict.fromkeys(note for some in notes.values() for note in some)
        print(json.dumps({**records, "notes": list(every_note), **extras}, indent=2))
        return
    said: set[str] = set()
    for name, frame in tables.items():
        print(name[0].upper() + name[1:].replace("_", " "))
        print(frame.to_string(float_format="{:.3f}".format, na_rep="-"))
        for note in notes[name]:
            if note not in said:
                print(f"Note: {note}")
        said.update(notes[name])
        print()
