"""A small fit that is awkward in every way that plots, tables and the report must bear."""

from functools import cache

import numpy as np
import pandas as pd

import hawkdove as hd

NAMES = ["$x^$ & 100%", "<script>alert(1)</script>", "=1+1", "_a_b_ [c](d) | \\e{"]
LABELS = ["<b>cut", "$hold_$", "_=up%"]
WORDS = '</td></table><img src=x onerror="document.title=1"> {{ 7*7 }} **bold** $a$'


def votes(meetings=12, seed=0):
    """Two arms, missing votes, a member who never votes, and lengths that no stop rule explains."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "meeting": f"<i>m{meeting}$",
            "arm": ["<u>one$", "two_%"][meeting % 2],
            "round": round_,
            "agent": name,
            "persona": f"<em>{seat // 2}$",
            "label": LABELS[np.clip(round(seat * 0.6 + rng.normal(0, 0.5)), 0, 2)] if seat < 4 else None,
            "truth": LABELS[meeting % 3],
            "justification": WORDS,
        }
        for meeting in range(meetings)
        for round_ in range(1 + meeting % 3)
        for seat, name in enumerate([*NAMES, "mute"])
    )


def quick_fit(log, **options):
    """Too short to converge."""
    return hd.fit(log, chains=2, draws=40, warmup=40, retries=0, progress=False, **options)


@cache
def fit():
    return quick_fit(hd.read_log(votes(), labels=LABELS))
