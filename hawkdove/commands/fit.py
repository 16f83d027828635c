"""``hawkdove fit``"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from beliefs import outputs
from hawkdove.commands import output
from hawkdove.commands.fitting import add_fit_options, fit_from, health, refuse_inputs

if TYPE_CHECKING:
    from inference.result import Fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("log", help="a log of votes, a run's journal, or a saved fit to print again")
    parser.add_argument("--out", type=Path, metavar="FILE.nc", help="save the fit")
    output.add_level(parser)
    output.add_json(parser)
    add_fit_options(parser)


def _show(fit: "Fit", args: argparse.Namespace) -> None:
    tables = {"agents": fit.agents(args.level)}
    if fit.design.options.drift and fit.log.ordered:
        tables["drift"] = fit.drift(args.level)
    output.show(tables, args.json, diagnostics=health(fit))
    if not args.json:
        print(fit.diagnostics)


def main(args: argparse.Namespace) -> None:
    """Print the agents from dove to hawk, and the diagnostics."""
    from inference.storage.saved_fit import SAVED_FIT

    if args.out:
        refuse_inputs(args.out, args.log, args.evidence)
        outputs.check(args.out.expanduser(), SAVED_FIT)
    fit = fit_from(args.log, args)
    try:
        if args.out:
            fit.save(args.out)
    finally:  # a full disk does not cost the results too
        _show(fit, args)
