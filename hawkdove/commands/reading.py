"""The options that say how to read a log, shared by every command that takes one."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from beliefs.log import Log


def add_log_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `log_from` reads."""
    group = parser.add_argument_group("reading a log")
    group.add_argument("--labels")
    group.add_argument("--unordered", action="store_true")
    group.add_argument("--evidence")
    group.add_argument("--column", action="append", default=[])
    group.add_argument("--where", action="append", default=[])
    group.add_argument("--anonymous", action="store_true")
    group.add_argument("--turns", action="store_true")


def log_from(path: str | Path, args: argparse.Namespace) -> "Log":
    """Read the log at ``path`` as the options say."""
    from hawkdove.logs import read_log

    return read_log(
        path,
        args.labels and args.labels.split(","),
        not args.unordered,
        args.evidence,
        dict(pair.split("=", 1) for pair in args.column),
        anonymous=args.anonymous,
        turns=args.turns,
        where=dict(pair.split("=", 1) for pair in args.where),
    )
