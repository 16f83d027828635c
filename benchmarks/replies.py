"""How often the reader of replies finds the vote in real debates.

Run as ``python benchmarks/replies.py``, with other people's debates in ``../shared/data``. The replies are a
random sample from DyLAN's astronomy debates, leaving out the first ten questions, on which the reader was
developed. ``replies.csv`` holds the vote that a model found in each, reading without the reader's answer.
"""

import csv
import json
import random
import time
from collections import Counter
from pathlib import Path

from scipy.stats import binomtest

from beliefs.io.replies import read_vote

FOLDER = Path(__file__).resolve().parents[2] / "shared/data/debates/dylan_mmlu/native"
DEVELOPED_ON = 10
SIZE = 150


def sample() -> dict[str, str]:
    """Replies by ``file/debate/agent/round``, each counted from 0."""
    replies = {
        f"{path.stem}/{debate}/{agent}/{round_}": text
        for path in sorted(FOLDER.glob("*.json"))
        for debate, line in enumerate(path.read_text("utf-8").splitlines())
        for agent, chat in enumerate(json.loads(line))
        for round_, text in enumerate(chat)
        if text and debate >= DEVELOPED_ON
    }
    return {name: replies[name] for name in sorted(random.Random(0).sample(sorted(replies), SIZE))}


def outcome(read: str | None, label: str | None) -> str:
    """A vote read from a reply that has none is wrong."""
    if read == label:
        return "right vote" if label else "rightly no vote"
    return "wrong" if read else "missing"


def main() -> None:
    """Print each outcome's count and share, with its exact 95% interval."""
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
        labels = {row["reply"]: row["model_label"] or None for row in csv.DictReader(file)}
    replies = sample()
    read_vote("The vote may be hard to find.", "ABCD")  # compiles the patterns
    start = time.process_time()
    outcomes = {name: outcome(read_vote(text, "ABCD"), labels[name]) for name, text in replies.items()}
    print(f"{(time.process_time() - start) / SIZE * 1000:.1f} ms of CPU a reply")
    counts = Counter(outcomes.values())
    for kind in ("right vote", "rightly no vote", "missing", "wrong"):
        low, high = binomtest(counts[kind], SIZE).proportion_ci()
        print(f"{kind:16} {counts[kind]:4} {counts[kind] / SIZE:6.1%} ({low:.1%} to {high:.1%})")
    for name, kind in outcomes.items():
        if kind in ("missing", "wrong"):
            print(kind, name)


if __name__ == "__main__":
    main()
