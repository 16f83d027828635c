"""The options that say how to read a log, shared by every command that takes one."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from beliefs.log import Log


def pair(text: str) -> tuple[str, str]:
    """An option's NAME=VALUE."""
    left, equals, right = text.partition("=")
    if not equals or not left.strip():
        raise argparse.ArgumentTypeError(f"write it as NAME=VALUE, not {text!r}")
    return left.strip(), right.strip()


def _list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def _lines(text: str) -> list[int]:
    ranges = [re.fullmatch(r"(\d{1,7})(?:-(\d{1,7}))?", item) for item in _list(text)]
    if not all(ranges):
        raise argparse.ArgumentTypeError(f"write it as 3 or 5-11,40, not {text!r}")
    return [line for ends in ranges if ends for line in range(int(ends[1]), int(ends[2] or ends[1]) + 1)]


def _rate(text: str) -> float | str:
    return float(text) if re.fullmatch(r"-?\d*\.?\d+", text) else text


def add_log_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `log_from` reads."""
    add = parser.add_argument_group("reading a log").add_argument

    def add_pairs(option: str, metavar: str, text: str) -> None:
        add(option, type=pair, action="append", default=[], metavar=metavar, help=f"{text}; may be repeated")

    add(
        "--labels",
        type=_list,
        metavar="A,B,C",
        help="from dovish to hawkish (default: the usual words, or numbers)",
    )
    add("--unordered", action="store_true", help="the labels have no order")
    add("--evidence", metavar="FILE", help="a table with a row per meeting or case")
    add_pairs("--column", "OURS=YOURS", "your name for a column, as in agent=member")
    add_pairs("--where", "COLUMN=VALUE", "keep only these rows")
    add_pairs("--recode", "CELL=LABEL", "read a cell as a label, or with no label as a missing vote")
    add("--anonymous", action="store_true", help="seats are new people at each meeting")
    add("--turns", action="store_true", help="agents speak one by one, in row order")
    add("--wide", choices=["agents", "rounds"], help="the table has a column of votes for each of these")
    add("--vote-columns", type=_list, metavar="A,B|FIRST:LAST", help="the columns of votes in a wide table")
    add(
        "--rate-before",
        type=_rate,
        metavar="COLUMN|RATE",
        help="votes are rates: the column with the rate before each meeting, or the rate before the first",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--skip", type=_lines, default=[], metavar="LINES", help="lines to leave out, as in 5-11,40")


def log_from(path: str | Path, args: argparse.Namespace) -> "Log":
    """Read the log at ``path`` as the options say."""
    from hawkdove import read_log

    where: dict[str, list[str]] = {}
    for column, value in args.where:
        where.setdefault(column, []).append(value)
    return read_log(
        path,
        args.labels,
        not args.unordered,
        args.evidence,
        {ours: theirs or None for ours, theirs in args.column},
        anonymous=args.anonymous,
        turns=args.turns,
        where=where,
        recode=dict(args.recode) or None,
        wide=args.wide,
        vote_columns=args.vote_columns,
        rate_before=args.rate_before,
        sheet=args.sheet,
        skip=set(args.skip),
    )
