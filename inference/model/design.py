"""A log as the arrays that the model reads."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from beliefs.encode import History, history, one_hot
from beliefs.errors import HawkdoveError, unknown
from beliefs.features import Features
from beliefs.log import Log
from beliefs.rules import Array
from inference.model.priors import Priors
from inference.model.pooling import Pooling, Roster

Model = Literal["full", "lemma2", "no-peers"]
Sharing = Literal["shared", "persona"]
Slopes = Literal["shared", "persona", "arm"]
MOST_STANCES = 100
MOST_SPEAKERS = 64


@dataclass(frozen=True)
class Options:
    """Which model is fitted. See `inference.fit.fit`."""

    model: Model = "full"
    stances: int = 5
    emission: Sharing = "shared"
    slopes: Slopes = "shared"
    speaker_weights: bool = False
    drift: str | None = None
    priors: Priors = field(default_factory=Priors)

    def __post_init__(self) -> None:
        for name, kind in {"model": Model, "emission": Sharing, "slopes": Slopes}.items():
            if getattr(self, name) not in get_args(kind):
                raise unknown(name, getattr(self, name), get_args(kind))
        if self.stances not in range(2, MOST_STANCES + 1):
            raise HawkdoveError(
                f"stances must be a whole number from 2 to {MOST_STANCES}, not {self.stances}."
            )
        if self.speaker_weights and self.model != "full":
            raise HawkdoveError("Only the full model has speaker weights.")


class Votes(NamedTuple):
    """Votes on the last axis, each standing for ``weight`` rows of the log."""

    spell: Array
    case: Array
    label: Array
    """``[label, vote]``, one-hot, as is ``own``."""
    own: Array
    peers: Array
    """``[voice, label, vote]``"""
    talking: Array
    switch: Array
    """``[label, vote]``: see `Heard.switch`."""
    allowed: Array | None
    """``[label, vote]``"""
    weight: Array


def padded(size: int) -> int:
    """The next of a few sizes, so that similar logs share compiled code. Small arrays cost little to widen."""
    bits = size.bit_length()
    step = max(2 ** (bits - 3), min(2 ** (bits - 2), 128), 32)
    return -(-size // step) * step


@dataclass(frozen=True, eq=False)
class Design:
    """A log, the options and the feature scaling, and all that follows from them."""

    log: Log
    options: Options
    features: Features
    roster: Roster

    def __post_init__(self) -> None:
        if self.options.speaker_weights and len(self.roster.members) > MOST_SPEAKERS:
            raise HawkdoveError(f"Speaker weights are fitted for at most {MOST_SPEAKERS} agents.")

    @cached_property
    def history(self) -> History:
        """What each row had heard."""
        return history(self.log, self.roster.member if self.options.speaker_weights else None)

    @cached_property
    def pooling(self) -> Pooling:
        """The roster's arrays."""
        return self.roster.pooling()

    @cached_property
    def case(self) -> np.ndarray:
        """Each row's case."""
        return pd.factorize(self.log.votes["case"])[0]

    @cached_property
    def regressors(self) -> np.ndarray:
        """``[case, feature]``"""
        return self.features.of(self.log.evidence, self.case.max() + 1)

    @cached_property
    def allowed(self) -> np.ndarray | None:
        """``[label, case]``, or None if every case allows every label."""
        allowed = self.log.allowed()
        return None if allowed.all() else allowed

    @cached_property
    def readable(self) -> np.ndarray:
        """The rows that have a label."""
        return np.flatnonzero(self.history.label >= 0)

    @cached_property
    def peers_heard(self) -> np.ndarray:
        """How many peers each row had heard."""
        return self.history.peers.sum((0, 1))

    @cached_property
    def usual_peers(self) -> float:
        """m̄: the mean number of peers heard where any were, else of colleagues."""
        heard = self.peers_heard[self.readable]
        return (
            float(heard[heard > 0].mean())
            if heard.any()
            else max(self.log.votes.shape[0] / len(self.log.meetings) - 1, 1.0)
        )

    @property
    def talks(self) -> bool:
        """Whether any readable vote followed another."""
        return bool((self.history.talking | (self.peers_heard > 0))[self.readable].any())

    def only(self, cases: np.ndarray) -> "Design":
        """These cases, in rising order, under the whole roster and the same feature scaling."""
        rows, log = np.isin(self.case, cases), self.log
        evidence = None if log.evidence is None else log.evidence.iloc[cases]
        log = replace(log, _votes=log.votes[rows].reset_index(drop=True), _evidence=evidence)
        return replace(self, log=log, roster=replace(self.roster, spell=self.roster.spell[rows]))

    def votes(self, rows: np.ndarray, weight: np.ndarray | None = None) -> Votes:
        """These rows as arrays."""
        past, labels = self.history, len(self.log.labels)
        own = one_hot(past.own[rows], labels)
        return Votes(
            spell=self.roster.spell[rows].astype(np.int32),
            case=self.case[rows].astype(np.int32),
            label=one_hot(np.maximum(past.label[rows], 0), labels),
            own=own,
            peers=past.peers[..., rows].astype(np.float32),
            switch=(one_hot(past.left[rows], labels) - own) * (past.left[rows] >= 0),
            talking=past.talking[rows],
            allowed=None if self.allowed is None else self.allowed[:, self.case[rows]],
            weight=(np.ones(len(rows)) if weight is None else weight).astype(np.float32),
        )

    def kinds(self, by_case: bool) -> np.ndarray:
        """Number the readable rows so that rows with the same likelihood share a number."""
        past = self.history
        keys = [self.case] if by_case else [] if self.allowed is None else list(self.allowed[:, self.case])
        keys += [self.roster.spell, past.label]
        if self.options.model != "no-peers":
            keys += [past.own, past.left, past.talking, *past.peers.reshape(-1, len(self.case))]
        frame = pd.DataFrame(dict(enumerate(keys))).iloc[self.readable]
        return frame.groupby(list(frame), sort=False).ngroup().to_numpy()

    def distinct(self, kinds: np.ndarray) -> Votes:
        """One vote of each kind, weighted by its rows, then padding of no weight."""
        _, first, count = np.unique(kinds, return_index=True, return_counts=True)
        spare = padded(len(first)) - len(first)
        return self.votes(self.readable[np.pad(first, (0, spare))], np.pad(count, (0, spare)))
