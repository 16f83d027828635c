"""Who had heard whom: the one encoder from a log's rows to counts of votes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from beliefs.log import Log


class History(NamedTuple):
    """For each row of a log, what its agent knew. A label is its code, or −1 for none."""

    label: np.ndarray
    own: np.ndarray
    """The agent's own last vote at this meeting."""
    peers: np.ndarray
    """``[voice, label, row]``: the latest votes of the others."""
    talking: np.ndarray
    """False in the opening round."""
    left: np.ndarray
    """The agent's opening vote, if its last vote is a different one."""


def one_hot(codes: np.ndarray, size: int) -> np.ndarray:
    """``[size, ...]``, all zero where the code is −1."""
    return (np.arange(size).reshape((-1,) + (1,) * codes.ndim) == codes).astype(np.float32)


def _starts(*keys: np.ndarray) -> np.ndarray:
    """For each row, the first row of its run of equal keys."""
    fresh = np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]
    return np.flatnonzero(fresh)[np.cumsum(fresh) - 1]


def history(log: Log, voices: np.ndarray | None = None) -> History:
    """Encode a log. ``voices`` gives each row's speaker a number, to count speakers apart.

    A vote is heard from the next turn on, or the next round where there are no turns, until its author
    speaks again. An unreadable vote takes the place of the one before it, and counts for no label.
    """
    votes = log.votes
    meeting, rounds = pd.factorize(votes["meeting"])[0], votes["round"].to_numpy()
    turn = votes["turn"].to_numpy() if "turn" in votes else np.zeros_like(rounds)
    label = votes["label"].cat.codes.to_numpy(np.int32)
    public = np.where(log.protocol.private_opening & (rounds == 0), -1, label)
    by_seat = pd.DataFrame({"own": label, "public": public}).groupby([meeting, votes["agent"]], sort=False)
    own, replaced = by_seat.shift(fill_value=-1).to_numpy().T

    meeting_start, turn_start = _starts(meeting), _starts(meeting, rounds, turn)
    voices = np.zeros_like(label) if voices is None else voices
    whole = np.int16 if np.bincount(meeting).max() < 2**15 else np.int32
    peers = np.zeros((voices.max() + 1, len(log.labels), len(votes)), whole)
    for voice, code in np.ndindex(peers.shape[:2]):
        arrives, leaves = ((voices == voice) & (said == code) for said in (public, replaced))
        running = np.r_[0, np.cumsum(arrives.astype(np.int32) - leaves)]
        peers[voice, code] = running[turn_start] - running[meeting_start] - leaves
    first = by_seat["own"].transform("first").to_numpy()
    return History(label, own, peers, rounds > 0, np.where((own >= 0) & (first != own), first, -1))
