"""Signs of damage in a format-1 file, which has no checksum: values that no fit could have held."""

import numpy as np

from beliefs.features import Features
from beliefs.log import Log

ZEROS = 8
"""So many exact zeros in a row are damage. One alone can be a centred term's rounding."""
LEAP = 100
"""A draw this many times the size of nearly all others has a flipped exponent."""
_POSITIVE = ("precision", "sharpness", "lapse", "emission", "evidence_weight", "persona_weight")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"Impossible {what}.")


def _has_run(marks: np.ndarray, length: int) -> bool:
    places = np.flatnonzero(marks)
    return bool((places[length - 1 :] - places[: 1 - length] == length - 1).any())


def check_codes(codes: np.ndarray, distinct: list[object]) -> None:
    """A column's codes number its distinct values in order of first appearance; −1 is an empty cell."""
    highest = np.maximum.accumulate(np.concatenate([[-1], codes]))
    in_order = (np.diff(highest) <= 1).all() and highest[-1] == len(distinct) - 1
    _require(in_order and (codes >= -1).all(), "codes")


def check_log(log: Log, features: Features) -> None:
    """Votes are sorted and single, and the features standardise the evidence."""
    votes = log.votes
    meeting, rounds = votes["meeting"].factorize()[0], votes["round"].to_numpy()
    _require(votes[["meeting", "agent", "case"]].notna().all(axis=None), "empty cells")
    _require(((np.diff(meeting) > 0) | (np.diff(meeting) == 0) & (np.diff(rounds) >= 0)).all(), "order")
    _require(rounds.min() >= 0 and rounds.max() < log.protocol.rounds, "rounds")
    _require(not votes.duplicated(["meeting", "round", "agent"]).any(), "second votes")
    for name in votes.columns.intersection(["case", "arm", "truth"]):
        _require(votes.groupby(meeting)[name].nunique().max() <= 1, name)
    scaled = features.of(log.evidence, len(log.cases))
    _require(np.allclose(scaled.mean(0), 0, atol=1e-4), "evidence")
    _require(np.allclose(scaled.std(0), 1, atol=1e-4), "evidence")


def check_draws(name: str, draws: np.ndarray) -> None:
    """Draws of one term, which lead with ``[chain, draw]``."""
    if not draws.size:
        return
    rows = draws.reshape(draws.shape[0] * draws.shape[1], -1)
    lowest, highest = rows.min(0), rows.max(0)
    sizes = np.maximum(rows.max(1), -rows.min(1))
    _require(sizes.max() <= LEAP * max(np.quantile(sizes, 0.9), 1), name)  # NaN fails too
    _require(not _has_run((rows == 0)[:, lowest < highest], ZEROS), name)
    _require(name not in _POSITIVE or (lowest.min() >= 0 and highest.min() > 0), name)
    _require(name != "emission" or np.allclose(draws.sum(3), 1, atol=1e-4), name)


def check_stats(stats: dict[str, np.ndarray]) -> None:
    """NUTS's own records. A stuck chain may accept nothing, but not for hundreds of steps without diverging."""
    for name in stats.keys() & {"lp", "energy", "n_steps"}:
        _require(not _has_run(stats[name] == 0, ZEROS), name)
    if "acceptance_rate" in stats:
        _require(not _has_run((stats["acceptance_rate"] == 0) & ~stats["diverging"], 256), "acceptance")
