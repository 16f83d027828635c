"""``hawkdove data``: build a folder of FOMC tables."""

import argparse

from hawkdove.commands.output import add_json, show

_SITES = {
    "board": "the Federal Reserve Board's site",
    "fred": "FRED",
    "fred_api": "FRED's API, which is sent the key in FRED_API_KEY",
    "alfred": "ALFRED",
    "stlouis": "the St. Louis Fed's site",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "If FRED refuses, set FRED_API_KEY to a FRED API key, or download UNRATE and CPIAUCSL by hand "
        "into FOLDER/fred."
    )
    parser.add_argument("folder", help="where the tables go; run again to resume or to update")
    parser.add_argument("--since", metavar="DATE", help="the first day, month or year (default: 2000)")
    parser.add_argument("--until", metavar="DATE", help="the last day, month or year (default: the latest)")
    parser.add_argument("--no-vintages", action="store_true", help="use revised figures, without ALFRED")
    parser.add_argument("--no-votes", action="store_true", help="leave out the members' votes")
    parser.add_argument(
        "--pause", type=float, metavar="SECONDS", help="between requests to a site (default: 1)"
    )
    for site, name in _SITES.items():
        parser.add_argument(f"--{site.replace('_', '-')}-url", metavar="URL", help=f"a mirror of {name}")
    add_json(parser)


def main(args: argparse.Namespace) -> None:
    import pandas as pd

    from hawkdove import fomc

    given = {name: getattr(args, name) for name in ("pause", *(f"{site}_url" for site in _SITES))}
    tables = fomc.build(
        args.folder,
        args.since,
        args.until,
        vintages=not args.no_vintages,
        votes=not args.no_votes,
        **{name: value for name, value in given.items() if value is not None},
    )
    meetings = tables.meetings
    counts = pd.crosstab(meetings["date"].dt.year.rename("year"), meetings["decision"]).rename_axis(
        columns=None
    )
    counts["beige_books"] = meetings.groupby(meetings["date"].dt.year)["beige_book_date"].count()
    counts.attrs["notes"] = tables.gaps
    show({"meetings": counts}, args.json, folder=str(tables.folder))
