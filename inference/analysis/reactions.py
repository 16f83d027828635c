"""How members react to their peers and to the evidence: the update rule, averaged over situations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import jax
import numpy as np
import pandas as pd
from jax import Array

from beliefs import update
from beliefs.hearing import one_hot
from inference.analysis.units import Measure, Units, ratio, summing
from inference.compiling import compiled
from inference.model import likelihood
from inference.model.design import Data, Design
from inference.model.evidence import with_values
from inference.model.hierarchy import Terms

Situations = Literal["own", "shared", "standard"]

SWITCHES = ("switch_majority", "switch_dissenter", "switch_unopposed")
RESPONSE = "response_"


@compiled()
def _expected(draws: Terms, data: Data, values: Array, step: Array) -> Array:
    """``[draw, vote]``: the mean of ``values``, ``[label, vote]``, with the features moved by ``step``."""

    def one(terms: Terms) -> Array:
        votes = likelihood.vote_model(terms, data._replace(regressors=data.regressors + step))
        stances = votes.belief(
            terms["evidence"][:, data.votes.case] + (terms["slopes"] @ step)[:, None]
        ).stances()
        return (update.vote_probabilities(stances, votes.scale.emission, votes.allowed) * values).sum(0)

    return jax.lax.map(one, draws)


def faced(design: Design) -> dict[str, np.ndarray]:
    """Per kind of switch, which rows were readable revisions in that situation."""
    past, heard = design.history, design.peers_heard
    against = past.peers.sum(0) * (1 - one_hot(past.own, len(design.log.labels)))
    kinds = 2 * against.max(0) > heard, (against.sum(0) == 1) & (heard > 1), against.sum(0) == 0
    revises = (past.own >= 0) & (past.label >= 0) & (heard > 0)
    return {name: revises & kind for name, kind in zip(SWITCHES, kinds, strict=True)}


def _stand_ins(design: Design, units: Units) -> pd.DataFrame:
    """Who takes each ``spell``'s ``place`` in every arm: its namesake, or else its persona's members."""
    spells = design.roster.spells.join(design.roster.members, on="member").reset_index(names="spell")
    spells = spells[units.of[design.pooling.member] >= 0]
    places = spells.rename(columns={"spell": "place"})
    found = pd.concat(
        spells.drop(columns="arm")
        .merge(places, on=[key, "period"])[["spell", "arm", "place"]]
        .assign(rank=rank)
        for rank, key in enumerate(["agent", "persona"])
    )
    found = found[found["rank"] == found.groupby(["spell", "arm"])["rank"].transform("min")]
    return found.assign(weight=1 / found.groupby(["spell", "arm"])["place"].transform("size"))


@dataclass(frozen=True, eq=False)
class Reactions:
    """Posterior draws, ready to be put in situations."""

    design: Design
    terms: dict[str, np.ndarray]
    units: Units

    @cached_property
    def _unit(self) -> np.ndarray:
        """Each row's unit."""
        return self.units.of[self.design.roster.member]

    def _pieces(self, rows: np.ndarray) -> Iterator[tuple[Data, np.ndarray, int]]:
        """The rows' data in padded pieces, each with its places among them and its true length."""
        start = 0
        for data, size in self.design.chunks(rows) if len(rows) else ():
            yield data, start + np.pad(np.arange(size), (0, len(data.votes.case) - size)), size
            start += size

    def _total(
        self, data: Data, values: np.ndarray, weight: np.ndarray, step: np.ndarray | None = None
    ) -> np.ndarray:
        """``[draw, unit]``: weighted sums of expected values, over the votes that have a weight."""
        step = np.zeros(self.design.regressors.shape[1]) if step is None else step
        each = np.asarray(_expected(self.terms, data, values.astype(np.float32), step))[:, : len(weight)]
        unit = self.units.of[self.design.pooling.member[data.votes.spell[: len(weight)]]]
        return each @ summing(unit, len(self.units), weight)

    def _zeros(self) -> np.ndarray:
        return np.zeros((len(self.terms["lean"]), len(self.units)))

    def _as_logged(self, rows: np.ndarray, shared: bool) -> np.ndarray:
        """The chance of switching in these rows' situations. If ``shared``, in every arm's place."""
        asked = pd.DataFrame({"row": rows, "spell": self.design.roster.spell[rows]})
        asked = (
            asked.merge(_stand_ins(self.design, self.units))
            if shared
            else asked.assign(place=asked["spell"], weight=1.0)
        )
        place, weight, total = asked["place"].to_numpy(np.int32), asked["weight"].to_numpy(), self._zeros()
        for data, at, size in self._pieces(asked["row"].to_numpy()):
            seated = data._replace(votes=data.votes._replace(spell=place[at]))
            total += self._total(seated, 1 - data.votes.heard.own, weight[at[:size]])
        return ratio(
            total, weight @ summing(self.units.of[self.design.pooling.member[place]], len(self.units))
        )

    def _as_standard(self, kind: str) -> np.ndarray:
        """The same at every revision of round 1, had all peers, one or none backed a neighbouring label."""
        design, past, labels = self.design, self.design.history, np.arange(len(self.design.log.labels))
        first = (design.log.votes["round"] == 1).to_numpy() & (past.own >= 0)
        rows = np.flatnonzero(first & (design.peers_heard > (kind == "switch_dissenter")))
        total, count = self._zeros(), np.zeros(len(self.units))
        for data, at, size in self._pieces(rows):
            votes, apart = data.votes, np.abs(labels[:, None] - past.own[rows[at]])
            rivals = (apart == 1 if design.log.ordered else apart > 0) & (
                True if votes.allowed is None else votes.allowed
            )
            heard = votes.heard
            voices, weights = heard.peers.sum(1, keepdims=True), (rivals / rivals.sum(0).clip(1))[:, :size]
            share = dict(zip(SWITCHES, (1, 1 / voices.sum(0).clip(1), 0), strict=True))[kind]
            for label, weight in zip(labels, weights, strict=True):
                peers = voices * (share * (labels == label)[:, None] + (1 - share) * heard.own)
                staged = data._replace(
                    votes=votes._replace(heard=heard._replace(peers=peers.astype(np.float32)))
                )
                total += self._total(staged, 1 - heard.own, weight)
            count += weights.sum(0) @ summing(self._unit[rows[at[:size]]], len(self.units))
        return ratio(total, count)

    def switches(self, situations: Situations) -> dict[str, Measure]:
        """The chance of leaving one's last vote, by what the peers said."""
        past, found = self.design.history, {}
        for kind, met in faced(self.design).items():
            rows = np.flatnonzero(met)
            by_unit = summing(self._unit[rows], len(self.units))
            count, switched = by_unit.sum(0), (past.label != past.own)[rows] @ by_unit
            if situations == "standard":
                draws = self._as_standard(kind)
            else:
                draws = np.where(count > 0, self._as_logged(rows, situations == "shared"), np.nan)
            found[kind] = Measure(draws, count, ratio(switched, count))
        return found

    def _least_squares(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """``[indicator, unit]``: the votes' slopes on all features at once, where those determine them."""
        design, slopes = self.design, np.full((len(steps), len(self.units)), np.nan)
        for unit, own in pd.Series(rows).groupby(self._unit[rows]):
            features = design.regressors[design.case[own]]
            fitted, _, rank, _ = np.linalg.lstsq(features - features.mean(0), design.history.label[own], 1e-6)
            if unit >= 0 and rank == features.shape[1]:
                slopes[:, unit] = steps @ fitted
        return slopes

    def responses(self) -> dict[str, Measure]:
        """How many labels the opening vote moves as one indicator rises by its sd, centred on its value."""
        design, features, evidence = self.design, self.design.features, self.design.log.evidence
        if evidence is None or not features.indicators or "axes" in features.arrays:
            return {}
        moved = (with_values(design, {}, {name: evidence[name].std(ddof=0)}) for name in features.indicators)
        steps = np.array([(features.of(each, len(evidence)) - design.regressors)[0] for each in moved])
        rows = design.readable[design.log.votes["round"].to_numpy()[design.readable] == 0]
        totals = np.array([self._zeros() for _ in steps])
        for data, at, size in self._pieces(rows):
            positions = np.arange(len(design.log.labels))[:, None].repeat(len(at), 1)
            for total, step in zip(totals, steps, strict=True):
                for side in (-1, 1):
                    total += self._total(data, positions, np.full(size, side), side * step / 2)
        count, raw = summing(self._unit[rows], len(self.units)).sum(0), self._least_squares(rows, steps)
        return {
            RESPONSE + name: Measure(ratio(total, count), count, slope)
            for name, total, slope in zip(features.indicators, totals, raw, strict=True)
        }
