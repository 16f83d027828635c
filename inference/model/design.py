"""A log as the arrays that the model reads."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from beliefs.encode import History, history
from beliefs.errors import HawkdoveError
from beliefs.features import Features
from beliefs.hearing import Heard, one_hot
from beliefs.log import Log
from beliefs.rules import Array
from inference.model import quadrature
from inference.model.options import Options, Spec
from inference.model.pooling import Pooling, Roster
from inference.model.terms import MANY_ROUNDS, Structure, unread

MOST_SPEAKERS = 64
CHUNK = 2**14
"""Tables over all rows are computed this many at a time: more would take memory, fewer would take calls."""


class Votes(NamedTuple):
    """Votes on the last axis, each standing for ``weight`` rows of the log."""

    spell: Array
    case: Array
    label: Array
    """``[label, vote]``, one-hot."""
    heard: Heard
    """Its ``peers`` are ``[voice, label, vote]``, and not yet weighted."""
    allowed: Array | None
    """``[label, vote]``"""
    weight: Array


class Data(NamedTuple):
    """Everything numeric that the model reads, passed as arguments so that compiled code is reused."""

    pooling: Pooling
    regressors: np.ndarray
    """``[case, feature]``"""
    usual_peers: float
    votes: Votes
    counts: quadrature.KindCounts | None = None
    spacing: quadrature.Spacing | None = None
    information: Mapping[str, np.ndarray] = {}
    """Per pooled site, roughly the precision that the votes give each entry. See `hierarchy.centring`."""


def padded(size: int) -> int:
    """The next of a few sizes, so that similar logs share compiled code. Small arrays cost little to widen."""
    bits = size.bit_length()
    step = max(2 ** (bits - 3), min(2 ** (bits - 2), 128), 32)
    return -(-size // step) * step


def _numbered(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Number the places on the arrays' last axis, so that those where all arrays agree share a number."""
    keys = [key for array in arrays for key in array.reshape(-1, array.shape[-1])]
    frame = pd.DataFrame(dict(enumerate(keys)), copy=False)
    return frame.groupby(list(frame), sort=False).ngroup().to_numpy()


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

    @cached_property
    def spec(self) -> Spec:
        """The joint form of the model."""
        options = self.options
        structure = Structure(
            model=options.model,
            ordered=bool(self.log.ordered),
            speaker_weights=bool(options.speaker_weights),
            drift=bool(options.drift),
            features=len(self.features.names),
            personas=self.roster.members["persona"].nunique(),
            arms=len(self.roster.arms),
            rounds=min(int(self.history.round[self.readable].max(initial=0)) + 1, MANY_ROUNDS),
            hears=bool(self.peers_heard[self.readable].any()),
            without=options.without,
        )
        return Spec(options, len(self.log.labels), structure)

    @property
    def talks(self) -> bool:
        """Whether any readable vote followed another."""
        return self.spec.structure.hears or self.spec.structure.rounds > 1

    def only(self, cases: np.ndarray) -> "Design":
        """These cases, in rising order, under the whole roster and the same feature scaling."""
        rows, log = np.isin(self.case, cases), self.log
        evidence = None if log.evidence is None else log.evidence.iloc[cases]
        log = replace(log, _votes=log.votes[rows].reset_index(drop=True), _evidence=evidence)
        return replace(self, log=log, roster=replace(self.roster, spell=self.roster.spell[rows]))

    def votes(self, rows: np.ndarray, weight: np.ndarray | None = None) -> Votes:
        """These rows as arrays."""
        return Votes(
            spell=self.roster.spell[rows].astype(np.int32),
            case=self.case[rows].astype(np.int32),
            label=one_hot(np.maximum(self.history.label[rows], 0), len(self.log.labels)),
            heard=self.history.heard(rows),
            allowed=None if self.allowed is None else self.allowed[:, self.case[rows]],
            weight=(np.ones(len(rows)) if weight is None else weight).astype(np.float32),
        )

    def data(self, rows: np.ndarray) -> Data:
        """The model's data for these rows, one by one."""
        return Data(self.pooling, self.regressors, self.usual_peers, self.votes(rows))

    def chunks(self, rows: np.ndarray) -> Iterator[tuple[Data, int]]:
        """`data` in pieces of one padded size, each with its true length."""
        size = min(padded(len(rows)), CHUNK)
        for at in range(0, len(rows), size):
            some = rows[at : at + size]
            yield self.data(np.pad(some, (0, size - len(some)))), len(some)

    def kinds(self, by_case: bool) -> np.ndarray:
        """Number the readable rows by covariate pattern: those that share a number have the same likelihood.

        Rows are first grouped by all that is known of them, and then by every array that the likelihood is
        given, so that no input of a new term can be overlooked.
        """
        allowed = [] if self.allowed is None else [_numbered([self.allowed])[self.case]]
        known = [self.roster.spell, *([self.case] if by_case else allowed), *jax.tree.leaves(self.history)]
        alike = _numbered(known)[self.readable]
        _, first, alike = np.unique(alike, return_index=True, return_inverse=True)
        votes = self.votes(self.readable[first])
        heard = votes.heard._replace(**dict.fromkeys(unread(self.spec.structure)))
        return _numbered(jax.tree.leaves(votes._replace(case=votes.case * by_case, heard=heard)))[alike]

    def distinct(self, kinds: np.ndarray) -> Votes:
        """One vote of each kind, weighted by its rows, then padding of no weight."""
        _, first, count = np.unique(kinds, return_index=True, return_counts=True)
        spare = padded(len(first)) - len(first)
        return self.votes(self.readable[np.pad(first, (0, spare))], np.pad(count, (0, spare)))
