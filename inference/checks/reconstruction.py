"""A rerun's committee as a scenario of the fit.

It reads who sat and spoke, and scripted members' votes. Of the others' votes it asks only whether the opening
ones are the logged ones again, and only if it is not told.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from beliefs.committee import Agent
from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.rules import Protocol
from beliefs.simulate import FREE
from inference.counterfactual import network
from inference.counterfactual.intervention import meeting_arms, repeats_for
from inference.counterfactual.newcomers import draw_lineup
from inference.counterfactual.pairing import Pairing
from inference.counterfactual.scenario import Scenario
from inference.counterfactual.schedule import Schedule, seats_on, undisturbed
from inference.model.design import Design
from inference.model.options import Options
from inference.model.pooling import ANYONE, Roster
from inference.result import Fit

type Opening = Literal["logged", "fresh"]


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """The logged and the rerun's committees side by side, with a column for each of the rerun's meetings."""

    fit: Fit
    pairing: Pairing
    unchanged: Scenario
    protocol: Protocol
    scripted: Sequence[str]
    agents: Sequence[Agent]
    """What the user knows about newcomers."""

    def __post_init__(self) -> None:
        if not all(isinstance(agent, Agent) for agent in self.agents):
            raise HawkdoveError("agents= takes Agents, such as Agent(name_in_the_rerun, like=...).")
        known = self.pairing.rerun.votes["agent"].unique()
        for name in (*self.scripted, *(agent.name for agent in self.agents)):
            if name not in known:
                raise unknown("agent of the rerun", name, known)
        if set(known) <= set(self.scripted):
            raise HawkdoveError("Every member of the rerun is scripted, so there is nothing to predict.")

    @cached_property
    def _logged(self) -> Schedule:
        return Schedule.of(self.fit.design, self.pairing.logged, self.unchanged.baseline.schedule.protocol)

    @cached_property
    def _own(self) -> Schedule:
        """The rerun, seated in its own order."""
        rerun = self.pairing.rerun
        design = Design(rerun, Options(), self.fit.design.features, Roster.of(rerun))
        return Schedule.of(design, np.arange(len(rerun.meetings)), self.protocol)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rerun's votes, with their meeting's ``column``."""
        votes = self.pairing.rerun.votes
        return votes.assign(column=pd.factorize(votes["meeting"])[0], agent=votes["agent"].astype(object))

    @cached_property
    def seats(self) -> pd.DataFrame:
        """A row per seat of the rerun. ``role`` is empty for a newcomer; one who ``stays`` keeps its seat."""
        design, keys = self.fit.design, ["column", "agent"]
        personas = self.rows.reindex(columns=[*keys, "persona"]).astype({"persona": object})
        seats = seats_on(self._own).drop(columns="role").rename(columns={"seat": "own_seat"})
        seats = seats.join(personas.groupby(keys)["persona"].first().fillna(""), on=keys)
        seats = seats.merge(seats_on(self._logged), "left", keys)
        seats["arm"] = meeting_arms(design)[self.pairing.logged[seats["column"]]]
        seats["member"] = self._members(seats)
        seats["stays"] = seats["member"] == seats["role"].map(pd.Series(design.pooling.member))
        elsewhere = np.nan if design.options.drift else seats["member"]
        seats["role"] = seats["role"].where(seats["stays"], elsewhere)
        extra = seats["seat"].isna().groupby(seats["column"]).cumsum() + len(self._logged.agent) - 1
        return seats.assign(seat=seats["seat"].fillna(extra).astype(int))

    def _members(self, seats: pd.DataFrame) -> pd.Series:
        """Which fitted member each seat is: the one of its name, unless it has another persona now."""
        design = self.fit.design
        members = design.roster.members.assign(arm=design.pooling.arm).reset_index(names="member")
        names = seats["persona"].replace("", ANYONE) if design.log.anonymous else seats["agent"]
        found = seats[["arm"]].assign(agent=names).merge(members, "left", ["arm", "agent"])
        same = (seats["persona"] == "") | (found["persona"] == "") | (seats["persona"] == found["persona"])
        same &= ~seats["agent"].isin([agent.name for agent in self.agents])
        return found["member"].where(same & (design.log.anonymous or not self.pairing.rerun.anonymous))

    def _newcomer(self, name: str, persona: str, fitted: bool) -> Agent:
        for agent in self.agents:
            if agent.name == name:
                if agent.fixed is not None:
                    raise HawkdoveError(f"A backtest takes scripts from the rerun: pass scripted={name!r}.")
                return agent
        if fitted:
            return Agent(name, like=name)
        if persona in set(self.fit.design.roster.members["persona"]) - {""}:
            return Agent(name, persona)
        if persona and name not in self.scripted:
            raise HawkdoveError(
                f"The fit has never seen the persona {persona!r} of {name!r}. Take its votes as given with "
                f"scripted={name!r}, or describe it with agents=[Agent({name!r}, like=...)]."
            )
        return Agent(name)

    @cached_property
    def _roles(self) -> tuple[np.ndarray, list[Agent], np.ndarray]:
        """Each seat's role, the newcomers, and the arms in which they have roles."""
        seats = self.seats.assign(fitted=self.seats["member"].notna())
        new, (arms, arm) = seats["role"].isna(), np.unique(seats["arm"], return_inverse=True)
        kinds = seats[new].groupby(["agent", "persona", "fitted"], sort=False)
        roles = len(self.fit.design.roster.spells) + kinds.ngroup() * len(arms) + arm[new]
        return seats["role"].fillna(roles).to_numpy(int), [self._newcomer(*kind) for kind, _ in kinds], arms

    @cached_property
    def _schedules(self) -> tuple[Schedule, Schedule]:
        seats, own = self.seats, self._own
        before = self._logged.widened(max(len(self._logged.agent), seats["seat"].max() + 1))
        names = pd.Index(dict.fromkeys([*before.names, *own.names]))
        here, there = (seats["seat"], seats["column"]), (seats["own_seat"], seats["column"])
        agent, role = np.full_like(before.agent, -1), before.role.copy()
        agent[here], role[here] = names.get_indexer(seats["agent"]), self._roles[0]
        turn = np.full((len(own.turn), *agent.shape), -1, own.turn.dtype)
        turn[:, *here] = own.turn[:, *there]
        fields: dict[str, Any] = {
            "agent": agent,
            "role": role,
            "turn": turn,
            "script": self._script(turn.shape),
            "scripted": np.isin(agent, names.get_indexer(list(self.scripted))),
            "hears": None if own.hears is None else self._reseated(own.hears, len(agent)),
        }
        return before, replace(before, names=tuple(names), protocol=self.protocol, **fields)

    def _reseated(self, hears: np.ndarray, size: int) -> np.ndarray:
        """The rerun's network, with its members in their logged seats."""
        own = np.full((size, hears.shape[-1]), -1)
        own[self.seats["seat"], self.seats["column"]] = self.seats["own_seat"]
        return hears[:, own[:, None], own, np.arange(own.shape[1])] & network.colleagues(own)

    def _script(self, shape: tuple[int, ...]) -> np.ndarray:
        """Scripted members' votes. Where a simulated debate runs longer, they repeat their last."""
        rows = self.rows[self.rows["agent"].isin(self.scripted)]
        seat = rows[["column", "agent"]].merge(self.seats, "left")["seat"]
        script = np.full(shape, FREE, np.int8)
        script[rows["round"], seat, rows["column"]] = rows["label"].cat.codes
        for round_ in range(1, len(script)):
            script[round_] = np.where(script[round_] == FREE, script[round_ - 1], script[round_])
        return script

    @cached_property
    def _evidence(self) -> pd.DataFrame | None:
        """The logged evidence, with the rerun's in its place where it has any."""
        logged, rerun = self.fit.log.evidence, self.pairing.rerun.evidence
        if logged is not None and rerun is not None:
            logged.update(rerun)
        return logged

    @cached_property
    def _moved(self) -> np.ndarray:
        """Per column, whether the evidence differs."""
        design = self.fit.design
        now = design.features.of(self._evidence, len(design.regressors))
        return (np.abs(now - design.regressors) > 1e-9).any(1)[self._logged.case]

    @cached_property
    def _reusable(self) -> tuple[np.ndarray, np.ndarray]:
        """The seats of each schedule whose logged opening vote could have been used again."""
        before, after = self._schedules
        kept = undisturbed(before, after) & ~self._moved
        stays = (before.agent == after.agent) & (before.role == after.role)
        return kept, kept & stays & (after.script[0] == FREE)

    def reused_openings(self) -> bool:
        """Whether every opening vote that could be the logged one is, with the same justification."""
        seats = self.seats[self._reusable[1][self.seats["seat"], self.seats["column"]]]
        old = self.fit.log.votes.assign(place=pd.factorize(self.fit.log.votes["meeting"])[0])
        seats = seats[["column", "agent"]].assign(place=self.pairing.logged[seats["column"]], round=0)
        then, now = (
            seats.merge(votes, "left", [key, "agent", "round"])
            for votes, key in ((old, "place"), (self.rows, "column"))
        )
        compared = [name for name in ("label", "justification") if name in then and name in now]
        return len(seats) > 0 and then[compared].equals(now[compared])

    def scenario(self, opening: Opening, peers: bool) -> Scenario:
        """The rerun, ready to be simulated."""
        (before, after), (_, newcomers, arms), base = self._schedules, self._roles, self.unchanged.baseline
        if opening == "logged":
            before, after = before.keeping(self._reusable[0]), after.keeping(*self._reusable)
        baseline = replace(
            base,
            schedule=before,
            lineup=draw_lineup(self.fit.design, base.terms, newcomers, arms, base.seed),
            repeats=max(repeats_for(self._logged), int(np.bincount(self.pairing.logged).max())),
        )
        changed = replace(baseline, schedule=replace(after, peers=peers), evidence=self._evidence)
        return replace(self.unchanged, baseline=baseline, changed=changed, newcomers=newcomers)

    def describe(self) -> str:
        """The change, in words."""
        (before, after), seats, parts = self._schedules, self.seats, []
        sat = before.agent[seats["seat"], seats["column"]] >= 0
        gone = np.array(before.names)[before.agent[(before.agent >= 0) & (after.agent < 0)]]
        groups = {
            "added": seats["agent"][~sat],
            "removed": gone,
            "replaced": seats["agent"][sat & ~seats["stays"]],
        }
        if self.fit.log.anonymous or self.pairing.rerun.anonymous:
            old, new = ((schedule.agent >= 0).sum(0).mean() for schedule in (before, after))
            groups, parts = {}, [f"{new:.3g} anonymous seats where the log has {old:.3g}"]
        groups["scripted"] = self.scripted
        parts += [f"{verb} {listing(dict.fromkeys(names))}" for verb, names in groups.items() if len(names)]
        for rule in ("rounds", "stop", "decision"):
            if (old := getattr(before.protocol, rule)) != (new := getattr(after.protocol, rule)):
                parts.append(f"{rule} {new} where the log has {old}")
        if after.hears is not None and not np.array_equal(before.hears, after.hears):  # type: ignore[arg-type]
            parts.append("its own network of who hears whom")
        if self._moved.any():
            parts.append(f"other evidence at {self._moved.sum()} meetings")
        return "; ".join(parts) or "none"
