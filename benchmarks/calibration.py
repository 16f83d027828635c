"""Simulation-based calibration on the bundled committee, printed as Markdown.

Run as ``python benchmarks/calibration.py [--runs N] [--quick] [--jobs N]``.
"""

import argparse

from suite import show

import hawkdove as hd

MEETINGS = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--quick", action="store_true", help="one short chain a run, and no retry")
    args = parser.parse_args()
    example = hd.example_log()
    log = hd.read_log(example.votes[example.votes["meeting"].isin(example.meetings[:MEETINGS])])
    effort = {"chains": 1, "draws": 200, "warmup": 80, "retries": 0} if args.quick else {}
    table = hd.calibrate(log, args.runs, jobs=args.jobs, progress=False, **effort)
    show(f"Calibration: seven members at {MEETINGS} meetings", table)


if __name__ == "__main__":
    main()
