"""Time `read_log` against pandas reading the same file without any check.

Run as ``python benchmarks/reading.py [VOTES [FORMAT ...]]``. Times are CPU seconds.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hawkdove import read_log


def simulated(votes: int) -> pd.DataFrame:
    """Random votes by seven agents in up to three rounds."""
    rng, row = np.random.default_rng(0), np.arange(votes)

    def names(prefix: str, numbers: np.ndarray) -> pd.Series:
        return prefix + pd.Series(numbers).astype("str")

    labels = pd.array(["Lower", "Hold", "Raise"], dtype="str")
    return pd.DataFrame(
        {
            "meeting": names("m", row // 21),
            "round": row // 7 % 3,
            "agent": names("agent", row % 7),
            "persona": names("persona", row % 7 % 5),
            "label": labels.take(rng.integers(3, size=votes)),
            "truth": labels.take(row // 21 % 3),
        }
    )


def seconds(function: Callable[..., Any], *args: Any, **options: Any) -> float:
    start = time.process_time()
    function(*args, **options)
    return time.process_time() - start


def main(votes: int) -> None:
    frame = simulated(votes)
    read_log(frame.head(21))
    print(f"{votes:,} votes\nsource   read_log  pandas  ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "votes"
        formats: dict[str, tuple[Any, Any, dict[str, Any]]] = {
            "csv": (lambda: frame.to_csv(path, index=False), pd.read_csv, {}),
            "parquet": (lambda: frame.to_parquet(path), pd.read_parquet, {}),
            "jsonl": (
                lambda: frame.to_json(path, orient="records", lines=True),
                pd.read_json,
                {"lines": True},
            ),
        }
        for name in sys.argv[2:] or formats:
            write, peer, options = formats[name]
            write()
            ours, theirs = seconds(read_log, path), seconds(peer, path, **options)
            print(f"{name:8} {ours:7.2f}s {theirs:6.2f}s {ours / theirs:6.1f}")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
