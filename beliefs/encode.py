"""A log replayed row by row: what each agent remembered and had heard when it voted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from beliefs.hearing import MISSING, SILENT, Heard, Memory, hear
from beliefs.log import Log


class History(NamedTuple):
    """Arrays end in the log's row. A vote is its label's code, or negative for none."""

    label: np.ndarray
    round: np.ndarray
    memory: Memory
    """The agent's own earlier votes at this meeting."""
    peers: np.ndarray
    """``[voice, label, row]``: the latest votes of the others that it heard."""

    @property
    def own(self) -> np.ndarray:
        """The agent's own last vote, or −1."""
        return np.maximum(self.memory.last, MISSING)

    def heard(self, rows: np.ndarray) -> Heard:
        """These rows as inputs of the update rule. Their ``peers`` still lead with the axis of voices."""
        memory, peers = (
            Memory(*(part[rows] for part in self.memory)),
            self.peers[..., rows].astype(np.float32),
        )
        return hear(memory, peers, peers.sum((0, 1)), self.round[rows], peers.shape[1])


def links(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """The ``heard`` column as pairs: a row, and an agent that it heard, numbered in order of first appearance."""
    votes = log.votes
    cell, texts = pd.factorize(votes["heard"])
    names = pd.Series(texts, dtype=object).str.split("|").explode()
    agents = pd.Series(pd.Index(votes["agent"].unique()).get_indexer(names), names.index, name="agent")
    pairs = pd.DataFrame({"cell": cell}).join(agents[agents >= 0], on="cell", how="inner")
    return pairs.index.to_numpy(), pairs["agent"].to_numpy(int)


def _starts(*keys: np.ndarray) -> np.ndarray:
    """For each row, the first row of its run of equal keys."""
    fresh = np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]
    return np.flatnonzero(fresh)[np.cumsum(fresh) - 1]


def _memories(seat: np.ndarray, label: np.ndarray, audible: np.ndarray) -> tuple[Memory, Memory]:
    """Each row's seat before its vote and after it."""
    seats = np.full((len(Memory._fields), seat.max() + 1), SILENT, label.dtype)
    before, after = np.empty((2, len(seats), len(seat)), label.dtype)
    speech = pd.Series(seat).groupby(seat).cumcount()
    for rows in speech.groupby(speech).indices.values():
        before[:, rows] = seats[:, seat[rows]]
        after[:, rows] = seats[:, seat[rows]] = Memory(*before[:, rows]).after(
            label[rows], True, audible[rows]
        )
    return Memory(*before), Memory(*after)


def _latest_rows(seat: np.ndarray, asked: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The last row of each ``asked`` seat that comes ``before`` a given row, or −1."""
    keys = np.sort(seat * len(seat) + np.arange(len(seat)))
    place = np.searchsorted(keys, asked * len(seat) + before) - 1
    owner, row = np.divmod(keys[place], len(seat))
    return np.where((place >= 0) & (owner == asked), row, -1)


def history(log: Log, voices: np.ndarray | None = None) -> History:
    """Encode a log. ``voices`` gives each row's speaker a number, to count speakers apart.

    A vote is heard from the next turn on, or the next round where there are no turns, until its author
    speaks again. Where the log has the column ``heard``, only the agents named there are heard.
    """
    votes = log.votes
    meeting, rounds = pd.factorize(votes["meeting"])[0], votes["round"].to_numpy(np.int16)
    turn = votes["turn"].to_numpy() if "turn" in votes else np.zeros_like(rounds)
    label, (agent, names) = votes["label"].cat.codes.to_numpy(np.int32), pd.factorize(votes["agent"])
    seat, seats = pd.factorize(meeting * len(names) + agent)
    before, after = _memories(seat, label, rounds >= int(log.protocol.private_opening))

    meeting_start, turn_start = _starts(meeting), _starts(meeting, rounds, turn)
    voices = np.zeros_like(label) if voices is None else voices
    whole = np.int16 if np.bincount(meeting).max() < 2**15 else np.int32
    peers = np.zeros((voices.max() + 1, len(log.labels), len(votes)), whole)
    if "heard" in votes:
        row, speaker = links(log)
        source = _latest_rows(
            seat, pd.Index(seats).get_indexer(meeting[row] * len(names) + speaker), turn_start[row]
        )
        said = (source >= 0) & (after.public[source] >= 0)
        np.add.at(peers, (voices[source[said]], after.public[source[said]], row[said]), 1)
    else:
        for voice, code in np.ndindex(peers.shape[:2]):
            arrives, leaves = ((voices == voice) & (side.public == code) for side in (after, before))
            running = np.r_[0, np.cumsum(arrives.astype(np.int32) - leaves)]
            peers[voice, code] = running[turn_start] - running[meeting_start] - leaves
    return History(label, rounds, before, peers)
