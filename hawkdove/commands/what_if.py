"""``hawkdove what-if``"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import hawkdove
from hawkdove.commands import output
from hawkdove.commands.fitting import add_fit_options, fit_from, health
from hawkdove.commands.reading import pair
from hawkdove.file_kinds import is_journal

if TYPE_CHECKING:
    from beliefs.log import Log


def _number(text: str) -> tuple[str, float]:
    name, value = pair(text)
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{value!r} is not a number") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("fit", help="a saved fit, or a log to fit first")
    group = parser.add_argument_group("the change (options with a NAME or a value may be repeated)")

    def repeated(option: str, metavar: str, text: str, kind: object = str) -> None:
        group.add_argument(option, type=kind, action="append", default=[], metavar=metavar, help=text)  # type: ignore[arg-type]

    repeated("--add", "PERSONA", "add another member of a persona")
    repeated("--add-like", "AGENT", "add a copy of an agent")
    repeated("--add-lean", "LEAN", "add an agent with this lean", float)
    repeated("--add-fixed", "LABEL", "add an agent that always casts this vote")
    repeated("--remove", "AGENT", "remove an agent")
    repeated("--replace", "AGENT=PERSONA", "give an agent's seat to another member of a persona", pair)
    repeated("--script", "AGENT=LABEL", "make an agent always cast this vote", pair)
    repeated("--set", "INDICATOR=VALUE", "set an indicator", _number)
    repeated("--shift", "INDICATOR=AMOUNT", "add to an indicator", _number)
    group.add_argument("--rounds", type=int, metavar="N", help="the round limit, the opening round included")
    group.add_argument("--decision", choices=["plurality", "median", "chair"], help="the decision rule")
    group.add_argument("--chair", action="append", metavar="AGENT", help="who has the casting vote")
    group.add_argument("--no-peers", action="store_true", help="nobody hears the others")
    add = parser.add_argument_group("the simulation").add_argument
    add("--meetings", nargs="+", action="extend", metavar="MEETING", help="default: all")
    add("--arm", help="only this arm's meetings")
    add("--opening", choices=["logged", "fresh"], default="logged", help="keep or redraw the opening votes")
    add("--stop", choices=["unanimity", "never"], help="the stop rule, where the log does not show it")
    add("--peers-from", metavar="FIT.nc", help="borrow peer terms for one-round votes from this fit")
    add("--by-meeting", action="store_true", help="also print each meeting's decision")
    add = parser.add_argument_group("a pilot of real reruns").add_argument
    add("--pilot", type=int, metavar="N", help="draw N meetings to rerun for real")
    add("--pilot-file", type=Path, metavar="FILE.csv", help="written with --pilot, and read with --update")
    add("--update", metavar="RERUN", help="correct the prediction by the pilot's journal or log")
    add("--scripted", action="append", default=[], metavar="AGENT", help="a scripted member of the rerun")
    output.add_level(parser)
    output.add_json(parser)
    add_fit_options(parser)


def _rerun(path: str, log: "Log") -> "Log":
    """A journal, or a table in the usual columns, on the fitted labels."""
    if is_journal(path):
        return hawkdove.read_log(path)
    return hawkdove.read_log(path, log.labels, log.ordered, anonymous=log.anonymous)


def main(args: argparse.Namespace) -> None:
    """Print the effect of the change, and the prediction for one rerun."""
    if args.pilot_file and args.pilot is None and not args.update:
        raise hawkdove.HawkdoveError(
            "--pilot-file needs --pilot N to write it, or --update RERUN to read it."
        )
    added = list(args.add)
    for kind in ("like", "lean", "fixed"):
        for value in getattr(args, f"add_{kind}"):
            added.append(hawkdove.Agent(f"added {len(added) + 1} ({kind} {value})", **{kind: value}))
    donor = args.peers_from and hawkdove.load(args.peers_from)
    fit = fit_from(args.fit, args)
    scenario = fit.what_if(
        added,
        args.remove,
        args.meetings,
        args.opening,
        args.seed,
        replace=dict(args.replace),
        script=dict(args.script),
        evidence=dict(args.set),
        shift=dict(args.shift),
        rounds=args.rounds,
        decision=args.decision,
        chair=args.chair,
        peers=not args.no_peers,
        arm=args.arm,
        stop=args.stop,
        peers_from=donor,
    )
    pilot = args.pilot_file if args.pilot is None else scenario.pilot(args.pilot, args.seed)
    if args.update:
        scenario = scenario.update(_rerun(args.update, fit.log), args.scripted, pilot=pilot)
    tables = {"summary": scenario.summary(args.level), "extrapolation": scenario.extrapolation()}
    if args.pilot is not None and not args.update:
        tables["pilot"] = pilot.chances.to_frame()
        if args.pilot_file:
            pilot.save(args.pilot_file)
    if args.by_meeting:
        tables["meetings"] = scenario.meetings(args.level)
    output.show(tables, args.json, diagnostics=health(fit))
