"""``hawkdove report``"""

import argparse
from pathlib import Path

import hawkdove
from hawkdove.commands import output
from hawkdove.commands.fitting import add_fit_options, fit_from, refuse_inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    add = parser.add_argument
    add("source", help="a saved fit, or a log or a run's journal to fit first")
    add("--out", type=Path, default=Path("report.html"), metavar="FILE.html", help="default: report.html")
    add("--title", help="the page's heading")
    add("--debates", type=int, default=100, metavar="N", help="the most transcripts to show (default: 100)")
    add(
        "--influence",
        action="store_true",
        help="also simulate the removal of each member, which takes longer",
    )
    add("--stop", choices=["unanimity", "never"], help="the stop rule, where the log does not show it")
    add("--data", metavar="FOLDER", help="FOMC tables, for scoring a run's journal")
    output.add_level(parser)
    add_fit_options(parser)


def main(args: argparse.Namespace) -> None:
    """Write the page and print its path."""
    from hawkdove.reporting import page

    refuse_inputs(args.out, args.source, args.evidence)
    page.check_request(args.out.expanduser(), args.debates)
    with page.remarks() as notes:
        scores = page.journal_scores(args.source, args.data, args.level, args.seed)
        if scores and args.where:
            notes.append("The scores cover the whole run, not only the rows that were fitted.")
        fit = fit_from(args.source, args)
    results = dict(scores)
    if args.influence:
        results["Influence"] = hawkdove.influence(fit, level=args.level, seed=args.seed, stop=args.stop)
    options = {name: getattr(args, name) for name in ("title", "debates", "stop", "level", "seed")}
    print(hawkdove.report(fit, args.out, results=results, notes=notes, **options))
