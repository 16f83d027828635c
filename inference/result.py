"""`Fit`: a posterior, and the questions that it answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from beliefs.committee import Agent, Script
from beliefs.errors import HawkdoveError
from beliefs.io.files import Source
from beliefs.results import Table
from beliefs.rules import Decision, Stop
from inference import summaries
from inference.compiling import keep_compiled_code
from inference.counterfactual import intervention, prediction
from inference.counterfactual.prediction import Prediction
from inference.counterfactual.scenario import Scenario
from inference.posterior import Posterior

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Fit(Posterior):
    """The immutable result of `fit`. Intervals are equal-tailed, and cover ``level``."""

    def agents(self, level: float = 0.9) -> Table:
        """Each agent's lean, openness and stubbornness, from dove to hawk.

        ``p_hawkish`` is the probability that its lean exceeds the mean of those it sat beside. ``on_prior``
        names the terms that its own votes do not test; a term that they do not touch at all is left empty.
        """
        return summaries.agents(self, level)

    def drift(self, level: float = 0.9) -> Table:
        """Each agent's lean in each period, against the colleagues then sitting. Needs ``fit(drift=...)``."""
        return summaries.drift(self, level)

    def stances(self, at: Mapping[str, object] | None = None) -> Table:
        """Each agent's opening belief, averaged over the log's meetings, with indicators set as in ``at``."""
        return summaries.stances(self, at)

    def emission(self) -> Table:
        """P(vote | stance), as a posterior mean."""
        return summaries.emission(self)

    def beliefs(self) -> Table:
        """Per logged vote: its ``probability``, and the belief in each stance before and after seeing it.

        ``before`` and ``after`` are the mean stance, from −1 for a strong dove to 1 for a strong hawk.
        """
        return summaries.beliefs(self)

    def what_if(
        self,
        add: Iterable[str | Agent] | str | Agent = (),
        remove: Iterable[str] | str = (),
        meetings: object = None,
        opening: Literal["logged", "fresh"] = "logged",
        seed: int = 0,
        *,
        replace: Mapping[str, str | Agent] | None = None,
        script: Mapping[str, Script] | None = None,
        evidence: Mapping[str, object] | None = None,
        shift: Mapping[str, float] | None = None,
        rounds: int | None = None,
        decision: Decision | None = None,
        chair: str | Iterable[str] | None = None,
        peers: bool = True,
        arm: str | None = None,
        stop: Stop | None = None,
        peers_from: "Fit | None" = None,
        draws: int = 400,
    ) -> Scenario:
        """Simulate the logged meetings with another committee, other evidence or other rules.

        Args:
            add: Personas' names, or `Agent`s. Where agents speak in turn, they speak last.
            remove: Agents' names.
            meetings: One meeting or several. All by default.
            opening: ``"logged"`` keeps the opening votes of those who stay, where the change leaves their
                inputs alone. ``"fresh"`` draws them again, as an independent rerun would.
            replace: From an agent's name to who takes over its meetings and turns.
            script: From a sitting agent's name to its votes, as in `Agent.fixed`.
            evidence: New values of indicators.
            shift: Amounts to add to indicators.
            rounds: A new round limit, which counts the opening round.
            decision: A new decision rule: ``"plurality"``, ``"median"``, or ``"chair"`` with ``chair``.
            peers: False has everyone vote again without hearing the others.
            arm: Only this arm's meetings.
            stop: The stop rule of both committees, where the log's cannot be reproduced.
            peers_from: A fitted debate that lends its peer terms to this fit of one-round votes.
            draws: How many posterior draws to simulate under.
        """
        mappings = replace or {}, script or {}, evidence or {}, shift or {}
        change = intervention.Change(add, remove, *mappings, rounds, decision, chair, peers)
        return intervention.what_if(
            self, change, meetings, opening, seed, arm=arm, stop=stop, peers_from=peers_from, draws=draws
        )

    def predict(
        self,
        evidence: Source,
        like: object = None,
        seed: int = 0,
        *,
        stop: Stop | None = None,
        draws: int = 400,
    ) -> Prediction:
        """Simulate new meetings from a table of evidence, with the committee of the latest or the one named."""
        return prediction.predict(self, evidence, like, seed, stop, draws)

    @property
    def idata(self) -> "xr.DataTree":
        """The posterior, prior, sampler statistics and observed votes, for ArviZ."""
        return self._idata.copy()

    @cached_property
    def _idata(self) -> "xr.DataTree":
        return self.to_arviz()

    def to_arviz(self, log_likelihood: bool = False) -> "xr.DataTree":
        """`idata`, with each vote's log-likelihood given its case's evidence if asked."""
        from inference import export

        return export.to_arviz(self, log_likelihood)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file, which `load` opens in this and every later release."""
        from inference.storage import saved_fit

        saved_fit.write(self, Path(path).expanduser())

    def __repr__(self) -> str:
        return f"Fit of the {self.design.options.model} model to {self.log!r}\n{self.diagnostics}"

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines()) + (
            self.agents()._repr_html_() or ""
        )


def load(path: str | PathLike[str]) -> Fit:
    """Open a fit that `Fit.save` wrote."""
    from inference.storage import saved_fit

    keep_compiled_code()
    return Fit(*saved_fit.read(Path(path).expanduser()))


def require_fit(fit: object, name: str) -> None:
    """Refuse a first argument that is not a fit."""
    if not isinstance(fit, Fit):
        raise HawkdoveError(
            f"{name} takes a fit, not a {type(fit).__name__}. Pass the log through fit first."
        )
