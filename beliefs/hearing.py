"""What a member knows when it votes. Written against the array API, for logged and simulated debates alike.

A vote is a label's code, `MISSING` or `SILENT`. Labels are a leading axis, and ``...`` is any batch of seats.
"""

from typing import NamedTuple

from beliefs.rules import Array

MISSING = -1
"""A vote that could not be read."""
SILENT = -2
"""No vote has been cast."""


class Memory(NamedTuple):
    """A seat's votes at one meeting so far."""

    first: Array
    last: Array
    public: Array
    """The last one that others may hear."""

    def after(self, vote: Array, speaks: Array, audible: Array) -> "Memory":
        """With ``vote`` cast where a seat ``speaks``. An unreadable vote takes the place of the one before it."""
        xp = vote.__array_namespace__()
        return Memory(
            first=xp.where(speaks & (self.first == SILENT), vote, self.first),
            last=xp.where(speaks, vote, self.last),
            public=xp.where(speaks & audible, vote, self.public),
        )


class Heard(NamedTuple):
    """The inputs of the update rule that come from the debate."""

    peers: Array
    """``[label, ...]``: the latest votes of the peers heard, counted with their speakers' weights."""
    count: Array
    """m, the number of those votes."""
    own: Array
    """``[label, ...]``: one at its own last vote, or all zero."""
    talking: Array
    """False in the opening round."""
    switch: Array
    """``[label, ...]``: one at its opening vote less one at its last, or all zero if either is missing."""
    elapsed: Array
    """log t in round t, and 0 in the opening round."""


def one_hot(votes: Array, labels: int) -> Array:
    """``[label, ...]``, all zero where there is no readable vote."""
    xp = votes.__array_namespace__()
    codes = xp.reshape(xp.arange(labels, dtype=votes.dtype), (-1,) + (1,) * votes.ndim)
    return xp.astype(codes == votes, xp.float32)


def hear(memory: Memory, peers: Array, count: Array, round_: Array, labels: int) -> Heard:
    """What members know, from their own memory and the sums over the public votes of those they hear."""
    xp, own = peers.__array_namespace__(), one_hot(memory.last, labels)
    switch = xp.where((memory.first >= 0) & (memory.last >= 0), one_hot(memory.first, labels) - own, 0)
    return Heard(
        peers, count, own, round_ > 0, switch, xp.log(xp.maximum(xp.asarray(round_, dtype=xp.float32), 1))
    )


def latest_readable(votes: Array) -> Array:
    """From members' last votes, ``[round, ...]``, their latest readable ones as of each round. Results count these."""
    xp, rounds = votes.__array_namespace__(), [votes[0]]
    for later in votes[1:]:
        rounds.append(xp.where(later >= 0, later, rounds[-1]))
    return xp.stack(rounds)
