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
DRAWS = 200
"""Half of a scenario's usual draws, so that all of them take less time than the fit."""
ORIGIN = "The economies are invented, and the votes and justifications are model-labelled."
SHOWN = ["Lower", "changed", "unanimous"]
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


def _picture(fit: "Fit", hawks: "pd.DataFrame", reruns: dict[int, "pd.DataFrame"], path: Path) -> None:
    from hawkdove import plot
    from hawkdove.plot.canvas import notes_of, offscreen, sheet

    about = f"Model-labelled debates on {len(fit.log.meetings)} invented economies. Bars are 90% intervals."
    with offscreen(), sheet(7, 3, notes_of(hawks, True, about)) as figure:
        left, right = figure.subplots(1, 2)
        plot.leans(fit, left, notes=False)
        plot.sweep(hawks, right, quantities=SHOWN, reruns=reruns, notes=False)
        left.set_title("Who is a hawk?", fontweight="bold", pad=26)
        right.set_title("What if hawks joined?", fontweight="bold", pad=26)
        right.set_xlabel(f"{HAWK} members added")
    with outputs.replacing(path, PICTURE) as draft:
        figure.savefig(draft, dpi=200)


def main(args: argparse.Namespace) -> None:
    """Fit the bundled log, print who is a hawk and what more would do, and save a picture and a report."""
    import pandas as pd

    from beliefs.results import noted, notes_in
    from hawkdove.logs import MORE_HAWKS
    from hawkdove.reporting.page import REPORT

    args.out.mkdir(parents=True, exist_ok=True)
    picture, page = args.out / "hawkdove-demo.png", args.out / "hawkdove-demo.html"
    outputs.check(picture, PICTURE)
    outputs.check(page, REPORT)
    fit = hawkdove.fit(hawkdove.example_log("five"), progress=not args.quiet)
    agents, hawks = fit.agents(), hawkdove.sweep(fit, HAWK, len(MORE_HAWKS), draws=DRAWS)
    hawks.attrs["notes"] = for_readers(notes_in(hawks))
    reruns = {
        added: hawkdove.backtest(fit, hawkdove.example_log(name), draws=DRAWS)
        for added, name in enumerate(MORE_HAWKS, 1)
    }
    real = pd.concat(reruns, names=["added"]).query("quantity in @SHOWN")
    real = noted(real[["observed", "predicted", "low", "high", "head_count"]], [fit.diagnostics.warning])
    if args.json:
        tables = {"agents": agents, "one_hawk": hawks.loc[1], "several_hawks": hawks, "reruns": real}
    else:
        tables = {
            "agents,_from_dove_to_hawk": agents[["persona", "lean", "lean_low", "lean_high", "p_hawkish"]],
            f"one_more_{HAWK}_member,_as_shares_of_meetings": hawks.loc[1],
            "one_to_three_more,_beside_the_real_reruns": real,
        }
        tables["agents,_from_dove_to_hawk"].attrs["notes"] = worded([fit.diagnostics.warning])
        print(f"{fit!r}\n")
        output.show(tables, False)
    _picture(fit, hawks, reruns, picture)
    results = {f"Adding one {HAWK} member": hawks.loc[1], "Adding several": hawks}
    results |= {f"The real rerun with {added} added": table for added, table in reruns.items()}
    title = f"Five agents debate {len(fit.log.meetings)} invented economies"
    hawkdove.report(fit, page, results=results, notes=[ORIGIN], title=title)
    if args.json:
        output.show(tables, True, diagnostics=health(fit), picture=str(picture), report=str(page))
    else:
        print(f"Saved {picture} and {page}.")
