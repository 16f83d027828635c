"""Simulation-based calibration on the bundled committee, printed as Markdown.

Run as ``python benchmarks/calibration.py [--runs N] [--jobs N]``.
"""

import argparse

from reruns import show

import hawkdove as hd

MEETINGS = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    example = hd.example_log()
    log = hd.read_log(example.votes[example.votes["meeting"].isin(example.meetings[:MEETINGS])])
    table = hd.calibrate(log, args.runs, draws=250, warmup=100, retries=1, jobs=args.jobs, progress=False)
    show(f"Calibration: seven members at {MEETINGS} meetings", table)


if __name__ == "__main__":
    main()
