"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import batched, chain, islice
from typing import Any

import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import as_text

JSON_GAP = re.compile(r"(?:[\s,\ufeff]|```\w*|//.*)*+")


def json_values(text: str, where: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a text, with the line on which it starts."""
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (following := JSON_GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise HawkdoveError(
                f"{where}, line {line}: not valid JSON ({error}). Mend or remove it."
            ) from None
        yield line, value


def from_json(text: str, where: str) -> pd.DataFrame:
    """An object per row, on lines or in a list, or one object that holds the columns."""
    values = json_values(text, where)
    opening = list(islice(values, 2))
    records: Iterator[tuple[int, Any]] = chain(opening, values)
    unit = "line"
    if len(opening) == 1:
        whole = opening[0][1]
        parts = [whole] if isinstance(whole, list) else list(whole.values())
        lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
        if len(lists) == 1:
            records, unit = enumerate(lists[0], 1), "record"
        elif isinstance(whole, dict) and all(isinstance(part, list | dict) for part in parts):
            if len({(type(part), len(part)) for part in parts}) != 1:
                raise HawkdoveError(f"{where} is not a table. Write one JSON object per row.")
            return pd.DataFrame(whole, dtype=object).reset_index(drop=True).rename_axis("record")
    frames = []
    for batch in batched(records, 50_000):  # text takes far less memory than the objects
        for number, record in batch:
            if not isinstance(record, dict):
                raise HawkdoveError(f"{where}, {unit} {number}: not a JSON object. Write one object per row.")
        index = pd.Index([number for number, _ in batch], name=unit)
        frames.append(pd.DataFrame([record for _, record in batch], index, dtype=object).apply(as_text))
    return pd.concat(frames)
