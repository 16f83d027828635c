"""``hawkdove fit``"""

import argparse
from pathlib import Path

from hawkdove import HawkdoveError
from hawkdove.commands import output
from hawkdove.commands.fitting import add_fit_options, check_output, fit_from, health, is_fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("log", help="a log of votes, a run's journal, or a saved fit to print again")
    parser.add_argument("--out", type=Path, metavar="FILE.nc", help="save the fit")
    output.add_level(parser)
    output.add_json(parser)
    add_fit_options(parser)


def main(args: argparse.Namespace) -> None:
    """Print the agents from dove to hawk, and the diagnostics."""
    if args.out:
        check_output(args.out, args.log, args.evidence)
        if args.out.exists() and args.out.stat().st_size and not is_fit(args.out):
            raise HawkdoveError(f"{args.out} exists and is not a saved fit. Choose another name for --out.")
    fit = fit_from(args.log, args)
    if args.out:
        fit.save(args.out)
    tables = {"agents": fit.agents(args.level)}
    if fit.design.options.drift and fit.log.ordered:
        tables["drift"] = fit.drift(args.level)
    output.show(tables, args.json, diagnostics=health(fit))
    if not args.json:
        print(fit.diagnostics)
