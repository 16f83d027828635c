"""The command line. Each verb lives in `hawkdove.commands` and is imported only when it is asked for."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

import hawkdove

VERBS = {
    "demo": "fit the bundled debates and add a hawk",
    "fit": "infer who is a hawk from a log of votes",
    "what-if": "predict what another committee would have done",
    "compare": "score the models and their baselines on held-out cases",
    "report": "write one HTML page from a log or a fit",
    "run": "run debates between LLM agents",
    "score": "score a run's decisions against the real ones",
    "profile": "draft a MiniFed member's profile from speeches",
    "data": "download FOMC meetings, Beige Books and indicators",
}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="hawkdove", description="Hawks, doves and counterfactuals.")
    parser.add_argument("--version", action="version", version=f"hawkdove {hawkdove.__version__}")
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")
    for verb, summary in VERBS.items():
        sub = verbs.add_parser(verb, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if verb == chosen:
            module = importlib.import_module(f"hawkdove.commands.{verb.replace('-', '_')}")
            module.add_arguments(sub)
            sub.set_defaults(main=module.main)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 1 for bad input, 130 after Ctrl-C."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(words[0] if words else None).parse_args(words)
        return args.main(args) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (hawkdove.HawkdoveError, OSError, ImportError) as error:
        print(f"hawkdove: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("hawkdove: interrupted", file=sys.stderr)
        return 130
