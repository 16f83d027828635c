"""``hawkdove score``: a committee's decisions against the real ones."""

import argparse

from hawkdove.commands.output import add_json, show
from hawkdove.commands.reading import add_log_options, log_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", help="a run's journal, or a log with a 'truth' column")
    add(
        "--data", metavar="FOLDER", help="FOMC tables, for the baselines and for decisions made since the run"
    )
    add(
        "--reference",
        metavar="ARM",
        help="what the differences compare with (default: full, or the first arm)",
    )
    add(
        "--ties",
        choices=["rule", "undecided"],
        default="rule",
        help="settle or split a tie by the log's decision rule (default), or count it as a miss",
    )
    add("--level", type=float, default=0.9, help="the intervals' coverage (default: 0.9)")
    add("--draws", type=int, default=4000, help="how often to resample the cases (default: 4000)")
    add("--seed", type=int, default=0)
    add_json(parser)
    add_log_options(parser)


def main(args: argparse.Namespace) -> None:
    from hawkdove import score
    from hawkdove.file_kinds import is_journal

    whole_run = is_journal(args.source) and not _reshapes_the_log(args)
    scores = score(
        args.source if whole_run else log_from(args.source, args),
        args.data,
        **{name: getattr(args, name) for name in ("reference", "ties", "level", "draws", "seed")},
    )
    show(scores if args.json else scores.readable(), args.json)


def _reshapes_the_log(args: argparse.Namespace) -> bool:
    plain = argparse.ArgumentParser()
    add_log_options(plain)
    return any(getattr(args, name) != default for name, default in vars(plain.parse_args([])).items())
