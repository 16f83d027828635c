"""``hawkdove profile``: draft a MiniFed member's profile from speeches."""

import argparse

from hawkdove.commands.run import add_server


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("full_name", metavar="NAME", help="the member's full name")
    add("speeches", nargs="+", metavar="SPEECH", help="text or PDF, from before the meetings to be simulated")
    add("--role", required=True, help="for example 'President of the Kansas City Fed'")
    add("--background", help="education and earlier posts; drafted too if left out")
    add("--name", metavar="SURNAME", help="as the real votes list it; default: the last word of NAME")
    add("--out", required=True, metavar="FILE", help="the new TOML file")
    add_server(parser)


def main(args: argparse.Namespace) -> None:
    from debate.protocols.minifed.drafting import draft_profile

    print(draft_profile(**{name: value for name, value in vars(args).items() if name != "main"}))
