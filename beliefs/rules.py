"""Decision and stop rules, against the array API so that NumPy and jitted JAX code share them.

``counts`` is ``[label, ...]``: how many members' latest readable vote is each label, dovish to hawkish.
"""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from beliefs.errors import HawkdoveError, unknown

type Array = Any
"""A NumPy or a JAX array."""
Decision = Literal["plurality", "median", "chair"]
Stop = Literal["unanimity", "never", "unknown"]


@dataclass(frozen=True)
class Protocol:
    """How a debate is run and decided."""

    rounds: int
    """The most rounds that a debate may take, the opening one included."""
    stop: Stop = "unanimity"
    """When a debate ends before its limit. ``"unknown"``: no rule reproduces the logged lengths."""
    decision: Decision = "plurality"
    chair: tuple[str, ...] = ()
    """Who has the casting vote under ``decision="chair"``: the first of these who sits at the meeting."""
    private_opening: bool = False
    """Whether round 0 is a private view, which only its author remembers."""

    def __post_init__(self) -> None:
        chair = (self.chair,) if isinstance(self.chair, str) else tuple(self.chair)
        object.__setattr__(self, "chair", chair)
        if self.rounds != int(self.rounds) or self.rounds < 1:
            raise HawkdoveError(f"The round limit counts the opening round, so it cannot be {self.rounds}.")
        object.__setattr__(self, "rounds", int(self.rounds))
        if self.stop not in get_args(Stop):
            raise unknown("stop rule", self.stop, ["unanimity", "never"])
        if self.decision not in get_args(Decision):
            raise unknown("decision rule", self.decision, get_args(Decision))
        if self.decision == "chair" and not chair:
            raise HawkdoveError("A casting vote needs a chair: name the agent with chair=.")

    def tie_rule(self, ordered: bool) -> str:
        """How `decide` settles a tie, in words."""
        rule = "the median vote wins, or the label nearest the centre" if ordered else "tied labels share it"
        return f"the chair casts the deciding vote, or else {rule}" if self.decision == "chair" else rule


def unanimous(counts: Array, missing: Array = 0) -> Array:
    """Whether all agree. The stop rule also passes how many members' last vote is ``missing``, and waits for those."""
    xp = counts.__array_namespace__()
    return (xp.sum(counts > 0, axis=0) == 1) & (missing == 0)


def leaders(counts: Array) -> Array:
    """Which labels have the most votes; none, where nobody voted."""
    xp = counts.__array_namespace__()
    return (counts == xp.max(counts, axis=0)) & (counts > 0)


def tied(counts: Array) -> Array:
    """Whether several labels share the most votes."""
    xp = counts.__array_namespace__()
    return xp.sum(leaders(counts), axis=0) > 1


def _median(counts: Array) -> Array:
    """The labels nearest the scale's centre among those from one middle vote to the other."""
    xp = counts.__array_namespace__()
    size = counts.shape[0]
    total, at_or_below = xp.sum(counts, axis=0), xp.cumulative_sum(counts, axis=0)
    between = (2 * at_or_below >= total) & (2 * (at_or_below - counts) <= total) & (total > 0)
    from_centre = xp.reshape(xp.abs(2 * xp.arange(size) - (size - 1)), (size,) + (1,) * (counts.ndim - 1))
    return leaders(xp.where(between, size - from_centre, 0))


def decide(counts: Array, rule: Decision, ordered: bool, chair: Array | None = None) -> Array:
    """Each label's share of the decision, ``[label, ...]``: one winner, an even split, or zeros if no votes.

    ``chair`` marks the chair's vote and has the shape of ``counts``. It breaks a tie that it is part of.
    """
    xp = counts.__array_namespace__()
    if rule == "median" and not ordered:
        raise HawkdoveError("Unordered labels have no median: use the plurality or a chair's casting vote.")
    top = leaders(counts)
    winners = top
    if ordered:
        winners = _median(counts) if rule == "median" else xp.where(tied(counts), _median(counts), top)
    if rule == "chair" and chair is not None:
        casting = top & (chair > 0)
        winners = xp.where(xp.any(casting, axis=0), casting, winners)
    return winners / xp.maximum(xp.sum(winners, axis=0), 1)
