"""How meetings end, whether logged, simulated or counted by hand, and the quantities that are reported of that."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.hearing import MISSING, one_hot
from beliefs.log import Log
from beliefs.rules import Protocol
from beliefs.simulate import Debates

ACCURACIES = ("accuracy", "decision_accuracy")


def differ(decision: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How much of a decision, ``[label, ...]``, differs from another. A split decision differs in part."""
    return np.maximum(decision - other, other - decision).sum(0) / 2


def truths(log: Log) -> np.ndarray:
    """``[label, meeting]``: one at the right answer, and all zero where it is unknown."""
    first = log.votes.drop_duplicates("meeting")
    codes = first["truth"].cat.codes.to_numpy() if "truth" in first else np.full(len(first), MISSING)
    return one_hot(codes, len(log.labels))


class Ending(NamedTuple):
    """Arrays end in the meeting. Simulated ones have an axis of repeats before it."""

    decision: np.ndarray
    """``[label, ..., meeting]``"""
    votes: np.ndarray
    """``[label, ..., meeting]``: how many of the unscripted members' latest readable votes are each label."""
    unanimous: np.ndarray
    tied: np.ndarray
    rounds: np.ndarray

    @classmethod
    def simulated(cls, debates: Debates, scripted: np.ndarray) -> Self:
        """Of debates in which the seats marked in ``scripted``, ``[seat, meeting]``, follow a script."""
        final = np.where(scripted[:, None], MISSING, debates.final)
        votes = np.stack([(final == code).sum(0, np.int16) for code in range(len(debates.decision))])
        return cls(debates.decision, votes, debates.unanimous, debates.tied, debates.rounds)

    @classmethod
    def logged(cls, log: Log, scripted: Collection[str] = (), rules: Protocol | None = None) -> Self:
        """Of a log's meetings, decided by its own ``rules`` unless others are given."""
        votes, outcomes = log.votes, (replace(log, protocol=rules) if rules else log).outcomes()
        votes = votes.assign(place=pd.factorize(votes["meeting"])[0])[~votes["agent"].isin(scripted)]
        latest = votes.dropna(subset="label").drop_duplicates(["place", "agent"], keep="last")
        counts = np.zeros((len(log.labels), len(outcomes)))
        np.add.at(counts, (latest["label"].cat.codes.to_numpy(), latest["place"].to_numpy()), 1)
        rest = (outcomes[name].to_numpy() for name in ("unanimous", "tied", "rounds"))
        return cls(outcomes[list(log.labels)].to_numpy(np.float32).T, counts, *rest)

    def at(self, *index: np.ndarray) -> Self:
        """Indexed on its last axes."""
        place: tuple[Any, ...] = (..., *index)
        return type(self)(*(part[place] for part in self))


class Ratio(NamedTuple):
    """A quantity as one total over the meetings divided by another. Arrays end in the meeting."""

    count: np.ndarray  # type: ignore[assignment]
    base: np.ndarray

    def overall(self) -> np.ndarray:
        """Empty where the base is zero."""
        with np.errstate(invalid="ignore"):
            return self.count.sum(-1, dtype=float) / self.base.sum(-1, dtype=float)


@dataclass(frozen=True)
class Measures:
    """The quantities that are reported of some meetings."""

    labels: tuple[str, ...]
    truth: np.ndarray
    """``[label, meeting]``, as from `truths`."""
    scored: bool
    """Whether accuracies are among them."""

    @classmethod
    def of(cls, labels: tuple[str, ...], truth: np.ndarray) -> Self:
        """With accuracies if any truth is known."""
        if truth.any() and (taken := set(labels).intersection(ACCURACIES)):
            raise HawkdoveError(f"The label {taken.pop()!r} is also the name of a result. Use recode= on it.")
        return cls(labels, truth, bool(truth.any()))

    @property
    def names(self) -> list[str]:
        """The rows of a scenario's summary."""
        return [
            *self.labels,
            "changed",
            "unanimous",
            "tied",
            "rounds",
            *(ACCURACIES * self.scored),
        ]

    def at(self, meetings: np.ndarray) -> Self:
        """Of some of the meetings, with the same quantities."""
        return replace(self, truth=self.truth[:, meetings])

    def limits(self, rounds: int) -> np.ndarray:
        """``[(least, most), quantity]``, in debates of up to so many rounds."""
        return np.transpose([(1, rounds) if name == "rounds" else (0, 1) for name in self.names])

    def by_meeting(self, ending: Ending, reference: np.ndarray) -> dict[str, Ratio]:
        """Each of `names`. ``changed`` is counted against the decisions in ``reference``."""

        def aligned(array: np.ndarray) -> np.ndarray:
            return array[:, None] if array.ndim < ending.decision.ndim else array

        truth, known = aligned(self.truth), self.truth.any(0)
        changed = differ(ending.decision, aligned(reference))
        counts = [*ending.decision, changed, ending.unanimous, ending.tied, ending.rounds]
        ratios = [Ratio(count, np.ones(len(known))) for count in counts]
        if self.scored:
            ratios.append(Ratio((ending.votes * truth).sum(0), ending.votes.sum(0) * known))
            ratios.append(Ratio((ending.decision * truth).sum(0), known))
        return dict(zip(self.names, ratios, strict=True))

    def __call__(self, ending: Ending, reference: np.ndarray) -> np.ndarray:
        """``[quantity, ...]``, over all the meetings."""
        return np.array([ratio.overall() for ratio in self.by_meeting(ending, reference).values()])
