"""The time of a report from a saved fit against the time of that fit, each as a whole process.

Usage: python benchmarks/report.py [LOG [OPTIONS OF hawkdove fit]]     The default is the bundled log.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hawkdove


def timed(*words: object) -> tuple[float, float]:
    """The wall and CPU seconds of one command."""
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "hawkdove", *map(str, words), "--quiet"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> None:
    """Run both twice. The second pass finds its compiled code in the cache."""
    example = Path(hawkdove.__file__).parent / "example"
    log = sys.argv[1:] or [example / "seven.csv", "--evidence", example / "evidence.csv"]
    with tempfile.TemporaryDirectory() as folder:
        saved, page = Path(folder, "fit.nc"), Path(folder, "report.html")
        for name in ("first", "second"):
            fit, report = timed("fit", *log, "--out", saved), timed("report", saved, "--out", page)
            for clock, fitting, reporting in zip(("wall", "CPU"), fit, report, strict=True):
                print(f"{name} {clock}: fit {fitting:.1f}, report {reporting:.1f}, {reporting / fitting:.2f}")
        print(f"page: {page.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
