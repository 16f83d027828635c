"""The runner against a bare asynchronous client, and its memory over many calls.

    python benchmarks/runner.py speed [--concurrency 32] [--repeats 3]
    python benchmarks/runner.py memory [--calls 100000]

Both talk to the tests' scripted server, in a process of its own on loopback. Its agents never agree, so each
of the 60 meetings takes 70 calls.
"""

import argparse
import asyncio
import math
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openai
import pandas as pd

from debate.runs.runner import run

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import scripted_server

MEETINGS, CALLS_EACH = 60, 70
CASES = pd.DataFrame(
    {
        "case": f"meeting {number}",
        "month": "March",
        "text": f"Report {number}. " + "Most districts saw modest growth in spending and output. " * 25,
        "indicators": "Unemployment: 4.1%, 4.1%, 4.0%. Inflation: 2.1%, 2.2%, 2.3%.",
        "rates": "Hold at 1.50%, then Raise to 1.75%.",
    }
    for number in range(MEETINGS)
)


@contextmanager
def serving(latency: float) -> Iterator[str]:
    line = [sys.executable, scripted_server.__file__, str(latency)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.kill()


async def bare(url: str, bodies: list[dict[str, Any]], concurrency: int) -> None:
    """Send ready-made requests with nothing to wait for, parse or store."""
    waiting = iter(bodies)
    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:

        async def work() -> None:
            for body in waiting:
                await client.chat.completions.create(**body)

        await asyncio.gather(*(work() for _ in range(concurrency)))


def speed(folder: Path, concurrency: int, repeats: int) -> None:
    settings = {"cases": CASES, "concurrency": concurrency, "progress": False}
    with scripted_server.ScriptedServer(scripted_server.disagree) as recording:
        run(out=folder / "recorded.jsonl", base_url=recording.url, **settings)
    bodies = [request.body for request in recording.requests]
    ratios = []
    with serving(0.2) as url:
        for repeat in range(repeats):
            seconds = {}
            for side in ("bare", "runner")[:: -1 if repeat % 2 else 1]:
                start = time.perf_counter()
                if side == "bare":
                    asyncio.run(bare(url, bodies, concurrency))
                else:
                    result = run(out=folder / f"{repeat}.jsonl", base_url=url, **settings)
                    assert result.totals.calls == len(bodies)
                seconds[side] = time.perf_counter() - start
            ratios.append(seconds["runner"] / seconds["bare"])
            print(f"bare {seconds['bare']:.1f} s, runner {seconds['runner']:.1f} s, ratio {ratios[-1]:.3f}")
    print(f"{len(bodies):,} requests, {concurrency} at once: median ratio {statistics.median(ratios):.3f}")


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def memory(folder: Path, concurrency: int, calls: int) -> None:
    path, done = folder / "long.jsonl", threading.Event()
    samples = []

    def watch() -> None:
        while not done.wait(1):
            if path.exists():
                samples.append((path.stat().st_size, peak_megabytes()))

    threading.Thread(target=watch, daemon=True).start()
    with serving(0) as url:
        repeats = math.ceil(calls / (MEETINGS * CALLS_EACH))
        settings = {"cases": CASES, "repeats": repeats, "concurrency": concurrency, "progress": False}
        made = run(out=path, base_url=url, **settings).totals.calls
        done.set()
        size = path.stat().st_size
        samples.append((size, peak_megabytes()))
        for share in (0.1, 0.25, 0.5, 0.75, 1):
            peak = next(megabytes for written, megabytes in samples if written >= share * size)
            print(f"after about {round(share * made):>7,} calls: peak {peak:.1f} MB")
        start = time.perf_counter()
        run(out=path, base_url=url, **settings)
        seconds = time.perf_counter() - start
        print(f"resuming the {size / 2**20:.0f} MB journal: {seconds:.1f} s, peak {peak_megabytes():.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--calls", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.what == "speed":
            speed(Path(scratch), args.concurrency, args.repeats)
        else:
            memory(Path(scratch), args.concurrency, args.calls)
