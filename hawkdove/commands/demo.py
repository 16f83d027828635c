"""``hawkdove demo``"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import hawkdove
from beliefs import outputs
from beliefs.caveats import for_readers, worded
from hawkdove.commands import output
from hawkdove.commands.fitting import health

if TYPE_CHECKING:
    import pandas as pd

    from inference.result import Fit

HAWK = "Strong Hawkish"
MOST = 4
DRAWS = 200
"""Half of a scenario's usual draws, so that five of them take less time than the fit."""
ORIGIN = "The votes and justifications are model-labelled, by a model that very probably remembered these meetings."
SHOWN = ["Raise", "changed", "unanimous"]
PICTURE = outputs.Kind("a picture", lambda path: outputs.head(path).startswith(b"\x89PNG"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        default=Path(),
        metavar="FOLDER",
        help="for the picture and report (default: here)",
    )
    add("--quiet", action="store_true", help="show no progress bar")
    output.add_json(parser)


def _picture(fit: "Fit", hawks: "pd.DataFrame", path: Path) -> None:
    from hawkdove import plot
    from hawkdove.plot.canvas import notes_of, offscreen, sheet

    about = f"Model-labelled debates on {len(fit.log.meetings)} FOMC meetings. Bars are 90% intervals."
    with offscreen(), sheet(7, 2.7, notes_of(hawks, True, about)) as figure:
        left, right = figure.subplots(1, 2)
        plot.leans(fit, left, notes=False)
        plot.sweep(hawks, right, quantities=SHOWN, notes=False)
        left.set_title("Who is a hawk?", fontweight="bold", pad=16)
        right.set_title("What if hawks joined?", fontweight="bold", pad=16)
        right.set_xlabel(f"{HAWK} members added")
    with outputs.replacing(path, PICTURE) as draft:
        figure.savefig(draft, dpi=200)


def main(args: argparse.Namespace) -> None:
    """Fit the bundled log, print who is a hawk and what more would do, and save a picture and a report."""
    from beliefs.results import notes_in
    from hawkdove.reporting.page import REPORT

    args.out.mkdir(parents=True, exist_ok=True)
    picture, page = args.out / "hawkdove-demo.png", args.out / "hawkdove-demo.html"
    outputs.check(picture, PICTURE)
    outputs.check(page, REPORT)
    fit = hawkdove.fit(hawkdove.example_log(), progress=not args.quiet)
    agents, hawks = fit.agents(), hawkdove.sweep(fit, HAWK, MOST, draws=DRAWS)
    hawks.attrs["notes"] = for_readers(notes_in(hawks))
    if args.json:
        tables = {"agents": agents, "one_hawk": hawks.loc[1], "several_hawks": hawks}
    else:
        several = hawks.query("added > 0 and quantity in @SHOWN")
        several = several[["baseline", "scenario", "change", "low", "high"]]
        tables = {
            "agents,_from_dove_to_hawk": agents[["persona", "lean", "lean_low", "lean_high", "p_hawkish"]],
            f"one_more_{HAWK}_member,_as_shares_of_meetings": hawks.loc[1],
            "several_more": several,
        }
        tables["agents,_from_dove_to_hawk"].attrs["notes"] = worded([fit.diagnostics.warning])
        print(f"{fit!r}\n")
        output.show(tables, False)
    _picture(fit, hawks, picture)
    results = {f"Adding one {HAWK} member": hawks.loc[1], "Adding several": hawks}
    hawkdove.report(fit, page, results=results, notes=[ORIGIN], title="Seven agents debate 60 FOMC meetings")
    if args.json:
        output.show(tables, True, diagnostics=health(fit), picture=str(picture), report=str(page))
    else:
        print(f"Saved {picture} and {page}.")
