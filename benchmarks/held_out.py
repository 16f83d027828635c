"""Score the models and their rivals on held-out cases of public debates, and print the results as Markdown.

Run as ``python benchmarks/held_out.py [LOG ...] [--data FOLDER] [--only MODEL ...] [--folds K] [--quick] [--jobs N]``.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from suite import MODELS, adversary_votes, quiz_log, show

import hawkdove as hd

WEIGHTED = "speaker weights"


def _mmlu(model: str, committee: str, data: Path) -> hd.Log:
    return quiz_log(adversary_votes(data, "mmlu"), model=model, committee=committee)


def _quiz(file: str, data: Path, **options: bool) -> hd.Log:
    return hd.read_log(data / "debates" / file, ordered=False, columns={"case": "question"}, **options)


def _partisan(data: Path) -> hd.Log:
    return hd.read_log(data / "debates" / "partisan_debates" / "partisan.csv", range(1, 8), turns=True)


def _dylan_quarter(data: Path) -> hd.Log:
    log = LOGS["dylan_mmlu"](data)
    return hd.read_log(log.votes[log.votes["case"].isin(log.cases[::4])], log.labels, ordered=False)


LOGS: dict[str, Callable[[Path], hd.Log]] = {
    "fomc_personas": lambda _: hd.example_log(),
    "human_crowds": partial(_quiz, "human_crowds/crowds.csv", anonymous=True),
    "partisan_debates": _partisan,
    "dylan_mmlu": partial(_quiz, "dylan_mmlu/agents7.csv"),
    "dylan_quarter": _dylan_quarter,
    **{f"mmlu_{model}": partial(_mmlu, model, "3plain") for model in MODELS},
    "mmlu_gpt35_adversary": partial(_mmlu, "gpt35", "2plain+1adv"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", choices=LOGS)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", nargs="+", metavar="MODEL", help=f"models, rivals or {WEIGHTED!r}")
    parser.add_argument("--quick", action="store_true", help="short chains, and no retry")
    args = parser.parse_args()
    models = args.only and [name for name in args.only if name != WEIGHTED]
    options = {"folds": args.folds, "jobs": args.jobs, "progress": False}
    options |= {"draws": 200, "warmup": 100, "retries": 0} if args.quick else {}
    for name in args.logs or LOGS:
        log = LOGS[name](args.data)
        weighted = not log.anonymous and WEIGHTED in (args.only or [WEIGHTED])
        table = hd.compare(
            log, models, variants={WEIGHTED: {"speaker_weights": True}} if weighted else {}, **options
        )
        scores = table.select_dtypes("number").columns
        table[scores] *= 100
        show(f"{name}: nats per 100 votes", table)


if __name__ == "__main__":
    main()
