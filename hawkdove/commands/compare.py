"""``hawkdove compare``"""

import argparse

import hawkdove
from hawkdove.commands import output
from hawkdove.commands.fitting import add_fit_options, fit_from, fit_options, is_fit
from hawkdove.commands.reading import log_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("log", help="a log of votes, a run's journal, or a saved fit whose options to use")
    parser.add_argument(
        "--only",
        action="append",
        metavar="MODEL",
        help="full, lemma2, no-peers, transitions, friedkin-johnsen or boosting; repeatable (default: all)",
    )
    parser.add_argument("--folds", type=int, default=5, metavar="K", help="default: 5")
    parser.add_argument("--jobs", type=int, default=-1, metavar="N", help="workers (default: one per core)")
    output.add_json(parser)
    add_fit_options(parser)
    parser.epilog = (
        "Folds sample less than a fit: --chains 2 --draws 400 --retries 2 by default. "
        "--speaker-weights adds a row with them."
    )


def main(args: argparse.Namespace) -> None:
    """Print each model's score on held-out cases."""
    options = fit_options(args)
    sampling = {
        name: options.pop(name) for name in ("chains", "draws", "warmup", "retries") if name in options
    }
    source: hawkdove.Fit | hawkdove.Log
    if is_fit(args.log):
        source = fit_from(
            args.log, argparse.Namespace(**vars(args) | dict.fromkeys([*sampling, "speaker_weights"]))
        )
    else:
        source = log_from(args.log, args)
    weighted = options.pop("speaker_weights", False)
    table = hawkdove.compare(
        source,
        args.only,
        args.seed,
        variants={"speaker weights": {"model": "full", "speaker_weights": True}} if weighted else None,
        folds=args.folds,
        jobs=args.jobs,
        progress=not args.quiet,
        **sampling,
        **options,
    )
    output.show({"comparison": table}, args.json)
