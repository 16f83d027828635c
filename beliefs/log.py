"""The validated, immutable log of votes. `beliefs.read.read_log` makes one from a user's input."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from beliefs import rules
from beliefs.rules import Protocol

DEFAULT_LABELS = ("Lower", "Hold", "Raise")


@dataclass(frozen=True, eq=False)
class Log:
    """Votes, their labels, the evidence behind them and the protocol that produced them.

    The constructor trusts its arguments. The frame of votes has a range index, is sorted by meeting (in order
    of first appearance), round and turn, and has these columns:

    - always: ``meeting``, ``agent``, ``case`` (text; the case is the meeting unless given), ``round`` (int64,
      from 0) and ``label`` (categorical over `labels`; empty for a missing vote);
    - where the source fills them: ``turn`` (int64, the order of speaking within a round; equal turns are
      simultaneous), ``truth`` (as ``label``), and the texts ``persona``, ``justification``, ``arm`` and
      ``options`` (the labels that the case allows, joined by ``|``);
    - then the source's other columns.
    """

    _votes: pd.DataFrame = field(repr=False)
    labels: tuple[str, ...]
    """From dovish to hawkish, if ordered."""
    protocol: Protocol
    ordered: bool = True
    anonymous: bool = False
    """Whether seats are new people at each meeting."""
    _evidence: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def votes(self) -> pd.DataFrame:
        """One row per vote. Changing this frame leaves the log as it is."""
        return self._votes.copy(deep=False)

    @property
    def evidence(self) -> pd.DataFrame | None:
        """One row per case, indexed by ``case`` in the log's order: float64 indicators and text columns."""
        return None if self._evidence is None else self._evidence.copy(deep=False)

    @property
    def meetings(self) -> pd.Index:
        """The meetings, in the log's order."""
        return pd.Index(self._votes["meeting"].unique(), name="meeting")

    @property
    def cases(self) -> pd.Index:
        """The cases, in the log's order."""
        return pd.Index(self._votes["case"].unique(), name="case")

    def allowed(self) -> np.ndarray:
        """Which labels each case allows, ``[label, case]``."""
        if "options" not in self._votes:
            return np.ones((len(self.labels), len(self.cases)), bool)
        options = self._votes.groupby("case", sort=False)["options"].first()
        marks = options.fillna("|".join(self.labels)).str.get_dummies("|")
        return marks.reindex(columns=list(self.labels), fill_value=0).to_numpy(bool).T

    def outcomes(self) -> pd.DataFrame:
        """Per meeting: each label's share of the decision, then ``unanimous``, ``tied`` and ``rounds``."""
        votes = self._votes.assign(place=pd.factorize(self._votes["meeting"])[0])
        size = len(self.meetings)

        def tally(rows: pd.DataFrame) -> np.ndarray:
            counts = np.zeros((len(self.labels), size), int)
            np.add.at(counts, (rows["label"].cat.codes.to_numpy(), rows["place"].to_numpy()), 1)
            return counts

        latest = votes.dropna(subset="label").drop_duplicates(["place", "agent"], keep="last")
        last = votes.drop_duplicates(["place", "agent"], keep="last")
        missing = np.bincount(last["place"][last["label"].isna()], minlength=size)
        rank = {name: i for i, name in enumerate(self.protocol.chair)}
        seated = last[last["agent"].isin(rank)].sort_values("agent", key=lambda names: names.map(rank))
        chairs = latest.merge(seated.drop_duplicates("place")[["place", "agent"]])
        counts = tally(latest)
        shares = rules.decide(counts, self.protocol.decision, self.ordered, tally(chairs))
        return pd.DataFrame(shares.T, index=self.meetings, columns=list(self.labels)).assign(
            unanimous=rules.unanimous(counts, missing),
            tied=rules.tied(counts),
            rounds=votes.groupby("place")["round"].max().to_numpy() + 1,
        )

    def __repr__(self) -> str:
        return (
            f"Log({len(self._votes):,} votes, {len(self.meetings):,} meetings, "
            f"{self._votes['agent'].nunique():,} agents, labels {'/'.join(self.labels)})"
        )
