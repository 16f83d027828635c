"""The caveats of fits, scenarios and checks that tables and plots treat in a way of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from beliefs.caveats import Caveat, Remark
from beliefs.errors import listing


@dataclass(frozen=True)
class NotConverged(Caveat):
    """The sampler missed its criteria, in these ways."""

    faults: tuple[str, ...]
    is_warning = True

    def __str__(self) -> str:
        return " ".join(["THE FIT HAS NOT CONVERGED: do not report these numbers.", *self.faults])


@dataclass(frozen=True)
class Approximate(Caveat):
    """The draws are from a variational approximation."""

    audit: str
    failure: str | None = None
    """Why it failed its audit, if it did."""
    is_warning = True

    def __str__(self) -> str:
        if self.failure:
            return (
                f"APPROXIMATE, AND FAILED ITS CHECK: do not report these numbers. {self.failure} {self.audit}"
            )
        return f"APPROXIMATE: a Gaussian stands in for the posterior. {self.audit}"


@dataclass(frozen=True)
class OnPriorColumn(Caveat):
    """The key to a table's ``on_prior`` column."""

    columns = ("on_prior",)

    def __str__(self) -> str:
        return (
            "on_prior names terms that an agent's own votes do not test, such as the openness of one that "
            "never faced an opposing majority. They rest on the prior and on the other agents."
        )


@dataclass(frozen=True)
class Untested(Caveat):
    """A scenario sets a majority against agents who never met one."""

    agents: tuple[str, ...]

    def __str__(self) -> str:
        return (
            "Never faced an opposing majority in the log, so their response rests on the prior: "
            f"{listing(self.agents)}."
        )

    @classmethod
    def merged(cls, caveats: Sequence[Self]) -> list[Caveat]:
        """Everybody who is named in any."""
        return [cls(tuple(sorted({agent for caveat in caveats for agent in caveat.agents})))]


@dataclass(frozen=True)
class Extrapolated(Caveat):
    """This share of a scenario lies outside what the log has shown."""

    share: float
    has_details: bool = True
    """Whether the reader can call `Scenario.extrapolation`."""

    def __str__(self) -> str:
        pointer = "; see extrapolation()" if self.has_details else ""
        return f"{self.share:.0%} of this scenario lies outside what the log has shown{pointer}."

    def for_readers(self) -> Self:
        """Without the pointer."""
        return replace(self, has_details=False)

    @classmethod
    def merged(cls, caveats: Sequence[Self]) -> list[Caveat]:
        """Nothing: a share belongs to one scenario."""
        return []

    @classmethod
    def across(cls, parts: Sequence[tuple[tuple[str, ...], Self]]) -> list[Caveat]:
        """Every part's share in one sentence."""
        shares = ", ".join(f"{caveat.share:.0%} at {', '.join(names)}" for names, caveat in parts)
        return [Remark(f"Outside what the log has shown: {shares}.")]


@dataclass(frozen=True)
class RestsOnTies(Caveat):
    """This share of a scenario's changed decisions comes from tied votes, which this rule settles."""

    share: float
    rule: str

    def __str__(self) -> str:
        return f"{self.share:.0%} of the changed decisions rest on the tie rule: {self.rule}."

    @classmethod
    def merged(cls, caveats: Sequence[Self]) -> list[Caveat]:
        """One sentence with the largest share."""
        most = max(caveats, key=lambda caveat: caveat.share)
        return [Remark(f"Up to {most}")] if len(caveats) > 1 else [most]

    @classmethod
    def across(cls, parts: Sequence[tuple[tuple[str, ...], Self]]) -> list[Caveat]:
        """Every part's share in one sentence."""
        shares = ", ".join(f"{caveat.share:.0%} at {', '.join(names)}" for names, caveat in parts)
        return [Remark(f"Changed decisions that rest on the tie rule ({parts[0][1].rule}): {shares}.")]


@dataclass(frozen=True)
class Corrected(Caveat):
    """A pilot's real reruns have corrected a prediction."""

    rerun: int
    meetings: int

    def __str__(self) -> str:
        return (
            f"Corrected by real reruns of {self.rerun:,} of the {self.meetings:,} meetings. "
            "The figures estimate a rerun of them all, against the log."
        )


@dataclass(frozen=True)
class BeyondRange(Caveat):
    """A regressor lies outside the range that was fitted."""

    def __str__(self) -> str:
        return "Some evidence lies beyond the logged range, where its effect is taken to stay linear."
