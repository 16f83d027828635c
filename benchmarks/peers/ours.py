"""hawkdove with its defaults, from the user's files."""

import json
import sys
import time

from prepared import save

import hawkdove as hd

if __name__ == "__main__":
    reading, out = sys.argv[1:]
    log, run = hd.read_log(**json.loads(reading)), hd.fit
    start = time.perf_counter()
    draws = run(log, progress=False).draws
    seconds = time.perf_counter() - start
    save(
        out,
        draws.terms | {"evidence": draws.evidence},
        seconds,
        draws.stats["diverging"],
        draws.stats["n_steps"],
    )
