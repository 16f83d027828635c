"""Every term of the model, declared once.

`Priors`, the sampled sites of the update rule's weights, diagnostics, saved fits, the methods paragraph and the
merging of rows all follow from `TERMS`. A weight's place in the formula is in `beliefs.update`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from beliefs.encode import History
from inference.model.links import IDENTITY, LOG, LOGIT, PROBIT, SOFTPLUS, Link

type Prior = tuple[float, float]
"""A median, and an sd on the scale of the term's link."""

MANY_ROUNDS = 3
"""Longer debates inform no further term, so they all share one structure and its compiled code."""


class Structure(NamedTuple):
    """The facts about the options and the log that decide which terms a fit has."""

    model: str
    ordered: bool
    speaker_weights: bool
    drift: bool
    features: int
    personas: int
    arms: int
    rounds: int
    """How many have a readable vote, up to `MANY_ROUNDS`."""
    hears: bool
    """Whether any readable vote followed a peer's that it heard."""
    without: tuple[str, ...]
    """Terms that are switched off by name."""

    def debated(self) -> Self:
        """As if the log informed every weight."""
        return self._replace(rounds=MANY_ROUNDS, hears=True)


type Condition = Callable[[Structure], bool]


@dataclass(frozen=True)
class Term:
    """A parameter of the model, or a function of parameters that a fit keeps."""

    name: str
    about: str
    """What it is, as a phrase for a methods paragraph."""
    axes: tuple[str, ...] | None
    """The axes of its draws after chain and draw, or None if only what follows from it is kept."""
    prior: Prior | None = None
    """The default of its field in `Priors`."""
    link: Link = IDENTITY
    on: Condition = lambda _: True
    informed: Condition = lambda _: True
    """Whether the likelihood depends on it. If not, a weight is drawn from its prior instead of being sampled."""

    def is_on(self, structure: Structure) -> bool:
        """Whether the model has it."""
        return self.name not in structure.without and self.on(structure)

    def is_fitted(self, structure: Structure) -> bool:
        """Whether the model has it and the log can inform it."""
        return self.is_on(structure) and self.informed(structure)


@dataclass(frozen=True, kw_only=True)
class Weight(Term):
    """A weight in the update rule: one per arm, or one per agent, pooled by persona around its arm's."""

    on: Condition = lambda structure: structure.model == "full"
    otherwise: float | None
    """The value at which it has no effect, which it takes when switched off. None leaves it out of the draws."""
    lemma2: float | None = None
    """Its value in the paper's rule, if that is another."""
    reads: tuple[str, ...]
    """The fields of `Heard` that it multiplies. Rows that differ only in fields that no weight reads are merged."""
    role: str = ""
    """A sentence on it for the methods paragraph."""
    untested: Callable[[History, np.ndarray], bool] = lambda _history, _draws: False
    """Whether it rests on the prior even though the likelihood has it."""
    if_untested: str
    """What to tell the user if it does, or if the log cannot inform it."""

    def fixed(self, structure: Structure) -> float | None:
        """Its value where it is not sampled."""
        return self.lemma2 if structure.model == "lemma2" and self.lemma2 is not None else self.otherwise

    def acts(self, structure: Structure) -> bool:
        """Whether it can change a vote's probability."""
        return self.is_on(structure) or self.fixed(structure) != self.otherwise


def _ordered(structure: Structure) -> bool:
    return structure.ordered


def _hears(structure: Structure) -> bool:
    return structure.hears


def _revises(structure: Structure) -> bool:
    return structure.rounds > 1


def _revises_again(structure: Structure) -> bool:
    return structure.rounds > 2


def _nobody_revised_a_change(history: History, _: np.ndarray) -> bool:
    first, last, _ = history.memory
    return not ((history.label >= 0) & (first >= 0) & (last >= 0) & (first != last)).any()


NO_PEERS = "Nobody in this log had heard another vote, so it says nothing about peer influence."
_ONE_ROUND = "The log has one round, so what a second would bring rests on the prior."

WEIGHTS = (
    Weight(
        "openness",
        "typical openness",
        ("agent",),
        (0.4, 1.3),
        SOFTPLUS,
        informed=_hears,
        otherwise=0.0,
        lemma2=1.0,
        reads=("peers",),
        if_untested=NO_PEERS,
    ),
    Weight(
        "stubbornness",
        "mean stubbornness",
        ("agent",),
        (0.3, 1.0),
        informed=_revises,
        otherwise=0.0,
        lemma2=1.0,
        reads=("own",),
        if_untested=_ONE_ROUND,
    ),
    Weight(
        "evidence_weight",
        "the later weight of the opening score",
        ("arm",),
        (0.7, 1.0),
        SOFTPLUS,
        informed=_revises,
        otherwise=1.0,
        reads=("talking",),
        role="After the opening round the opening score is reweighted.",
        if_untested=_ONE_ROUND,
    ),
    Weight(
        "persona_weight",
        "the further weight of the lean",
        ("arm",),
        (1.0, 0.6),
        SOFTPLUS,
        informed=_revises,
        otherwise=1.0,
        reads=("talking",),
        role="The lean then has a further weight of its own.",
        if_untested=_ONE_ROUND,
    ),
    Weight(
        "adoption",
        "the adoption rate",
        ("arm",),
        (0.3, 1.5),
        LOGIT,
        informed=_hears,
        otherwise=0.0,
        reads=("peers",),
        role="At a fitted rate the member instead adopts a peer's view.",
        if_untested=NO_PEERS,
    ),
    Weight(
        "crowding",
        "crowding",
        ("arm",),
        (0.5, 1.0),
        PROBIT,
        informed=_hears,
        otherwise=0.0,
        reads=("count",),
        role="Openness is divided by the number of peers heard, relative to the log's mean, to a power "
        "(crowding) between 0 and 1.",
        untested=lambda _, draws: bool((draws.std((0, 1)) > 0.25).any()),  # a uniform's sd is 0.29
        if_untested="The log does not show whether peers add up or average out in a committee of another size. "
        "Scenarios carry that doubt.",
    ),
    Weight(
        "anchoring",
        "anchoring",
        ("arm",),
        (0.0, 0.3),
        informed=_revises_again,
        otherwise=0.0,
        reads=("switch",),
        role="A member that has changed its vote leaves part of its stubbornness (anchoring) with its opening vote.",
        untested=_nobody_revised_a_change,
        if_untested="Nobody voted again after changing their vote, so the pull of an opening vote rests on the prior.",
    ),
    Weight(
        "fading",
        "fading",
        ("arm",),
        (0.2, 1.5),
        SOFTPLUS,
        informed=lambda structure: _hears(structure) and _revises_again(structure),
        otherwise=0.0,
        reads=("elapsed",),
        role="In round t, openness and the odds of adoption are divided by t to a power (fading).",
        if_untested="No debate had a second round of talk, so whether peers count less in one rests on the prior.",
    ),
    Weight(
        "voice",
        "a speaker's weight",
        ("agent",),
        link=SOFTPLUS,
        on=lambda structure: structure.speaker_weights,
        informed=_hears,
        otherwise=None,
        reads=("peers",),
        role="Each speaker has a fitted weight with its peers.",
        if_untested=NO_PEERS,
    ),
)

_LINK_TERMS = (
    Term("precision", "the precision of stances", (), (12.0, 1.0), LOG, _ordered),
    Term("sharpness", "the link's sharpness", ("agent",), (6.0, 0.6), SOFTPLUS, _ordered),
    Term("cutpoints", "cutpoint offsets", ("cutpoint", "agent"), (0.0, 1.0), on=_ordered),
    Term("lapse", "the lapse rate", ("agent",), (0.01, 1.0), LOGIT),
    Term("emission", "the probability of each vote given the stance", ("stance", "choice", "agent")),
)
"""These have the axis ``agent`` only if fitted per persona. ArviZ reserves ``label``, so labels are a ``choice``."""

_EVIDENCE_TERMS = (
    Term("intercept", "the mean evidence", ("direction",), (0.0, 1.0)),
    Term(
        "slopes", "slopes", ("direction", "feature"), (0.0, 1.0), on=lambda structure: structure.features > 0
    ),
    Term("slope_offsets", "each member's own slopes less the shared ones", ("direction", "feature", "agent")),
    Term("case_spread", "the residual's SD", (), (0.6, 0.7), SOFTPLUS),
    Term("evidence", "each case's evidence", ("direction", "case")),
)

_LEAN_TERMS = (
    Term("lean", "each member's lean", ("direction", "agent")),
    Term("spell_lean", "each member's lean in each period", ("direction", "spell")),
    Term(
        "persona_spread",
        "the SD of leans between personas",
        None,
        (0.25, 0.8),
        SOFTPLUS,
        informed=lambda structure: structure.personas > 1,
    ),
    Term("agent_spread", "the SD of leans between members", None, (0.12, 0.8), SOFTPLUS),
    Term("lean_spread", "the SDs of leans", ("level",)),
    Term("drift", "the SD of drift", (), (0.1, 0.7), SOFTPLUS, lambda structure: structure.drift),
    Term("arm_lean", "an arm's mean lean", None, (0.0, 0.5), on=lambda structure: structure.arms > 1),
)

POOLED_WEIGHTS = tuple(weight for weight in WEIGHTS if weight.axes == ("agent",))
_SPREAD_TERMS = (
    Term(
        "trait_spread",
        "the SDs of members' weights",
        None,
        (0.25, 0.6),
        SOFTPLUS,
        lambda structure: any(weight.is_fitted(structure) for weight in POOLED_WEIGHTS),
    ),
    *(
        Term(
            f"{each.name}_spread",
            f"the SDs of {each.name}",
            ("level",),
            on=each.is_on,
            informed=each.informed,
        )
        for each in POOLED_WEIGHTS
    ),
)

TERMS = {term.name: term for term in (*_LINK_TERMS, *_EVIDENCE_TERMS, *_LEAN_TERMS, *WEIGHTS, *_SPREAD_TERMS)}


def from_prior(structure: Structure) -> set[str]:
    """The terms that the likelihood does not depend on, so that their draws are the prior's."""
    return {name for name, term in TERMS.items() if term.is_on(structure) and not term.informed(structure)}


def unread(structure: Structure) -> set[str]:
    """The fields of `Heard` that only weights without effect read. A field that none names counts as read."""
    named = {field for weight in WEIGHTS for field in weight.reads}
    return named - {field for weight in WEIGHTS if weight.acts(structure) for field in weight.reads}
