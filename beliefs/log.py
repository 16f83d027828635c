"""The validated, immutable log of votes. `beliefs.io.read.read_log` makes one from a user's input."""

import hashlib
import html
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from beliefs import rules
from beliefs.errors import HawkdoveError
from beliefs.rules import Protocol

DEFAULT_LABELS = ("Lower", "Hold", "Raise")
COLUMNS = (
    "meeting",
    "round",
    "turn",
    "agent",
    "persona",
    "label",
    "truth",
    "case",
    "arm",
    "options",
    "heard",
    "justification",
)
"""The columns that have a meaning in a log."""
_RESULT_COLUMNS = ("unanimous", "tied", "rounds", "changed")


@dataclass(frozen=True, eq=False)
class Log:
    """Votes, their labels, the evidence behind them and the protocol that produced them.

    The constructor trusts its arguments. The frame of votes has a range index, is sorted by meeting (in order
    of first appearance), round and turn, and has these columns:

    - always: ``meeting``, ``agent``, ``case`` (text; the case is the meeting unless given), ``round`` (int64,
      from 0) and ``label`` (categorical over `labels`; empty for a missing vote);
    - where the source fills them: ``turn`` (int64, the order of speaking within a round; equal turns are
      simultaneous), ``truth`` (as ``label``), and the texts ``persona``, ``justification``, ``arm``,
      ``options`` (the labels that the case allows) and ``heard`` (the peers seen), both joined by ``|``;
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

    def __post_init__(self) -> None:
        for label in self.labels:
            if label in _RESULT_COLUMNS:
                raise HawkdoveError(
                    f"The label {label!r} would be confused with the result of that name. "
                    f"List it as {label.title()!r} in labels=; the votes can stay as they are."
                )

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

    @property
    def missing(self) -> int:
        """How many votes are empty or could not be read."""
        return int(self._votes["label"].isna().sum())

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the votes (their `COLUMNS`), labels, protocol and evidence, in any file format."""
        settings = [self.labels, bool(self.ordered), bool(self.anonymous), asdict(self.protocol)]
        sha = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        columns = [self._votes[name] for name in COLUMNS if name in self._votes]
        if self._evidence is not None:
            columns += [self._evidence[name] for name in sorted(self._evidence.columns)]
        for cells in columns:
            codes, distinct = pd.factorize(cells + 0.0 if cells.dtype == float else cells)  # -0.0 is 0.0
            sha.update(json.dumps([cells.name, len(codes), distinct.tolist()]).encode())
            sha.update(codes.astype("<i8").tobytes())
        return sha.hexdigest()

    def allowed(self) -> np.ndarray:
        """Which labels each case allows, ``[label, case]``."""
        if "options" not in self._votes:
            return np.ones((len(self.labels), len(self.cases)), bool)
        return self.marked(self._votes.groupby("case", sort=False)["options"].first())

    def marked(self, options: pd.Series) -> np.ndarray:
        """Cells of the column ``options`` as ``[label, cell]``. An empty one allows every label."""
        marks = options.fillna("|".join(self.labels)).str.get_dummies("|")
        return marks.reindex(columns=list(self.labels), fill_value=0).to_numpy(bool).T

    def outcomes(self) -> pd.DataFrame:
        """Per meeting: each label's share of the decision, then ``unanimous``, ``tied`` and ``rounds``.

        All but ``rounds`` count each member's latest readable vote.
        """
        votes = self._votes.assign(place=pd.factorize(self._votes["meeting"])[0])
        size = len(self.meetings)

        def tally(rows: pd.DataFrame) -> np.ndarray:
            counts = np.zeros((len(self.labels), size), int)
            np.add.at(counts, (rows["label"].cat.codes.to_numpy(), rows["place"].to_numpy()), 1)
            return counts

        latest = votes.dropna(subset="label").drop_duplicates(["place", "agent"], keep="last")
        last = votes.drop_duplicates(["place", "agent"], keep="last")
        rank = {name: i for i, name in enumerate(self.protocol.chair)}
        seated = last[last["agent"].isin(rank)].sort_values("agent", key=lambda names: names.map(rank))
        chairs = latest.merge(seated.drop_duplicates("place")[["place", "agent"]])
        counts = tally(latest)
        shares = rules.decide(counts, self.protocol.decision, self.ordered, tally(chairs))
        return pd.DataFrame(shares.T, index=self.meetings, columns=list(self.labels)).assign(
            unanimous=rules.unanimous(counts),
            tied=rules.tied(counts),
            rounds=votes.groupby("place")["round"].max().to_numpy() + 1,
        )

    def _repr_html_(self) -> str:
        stop = {
            "unanimity": "stops at unanimity",
            "never": "never stops early",
            "unknown": "stop rule unknown",
        }
        facts = [
            f"round limit {self.protocol.rounds}",
            stop[self.protocol.stop],
            f"decided by {self.protocol.decision}",
            "no evidence" if self._evidence is None else f"evidence: {', '.join(self._evidence.columns)}",
        ]
        first = self._votes.head(8).astype("str").fillna("")
        first = first.map(lambda cell: cell if len(cell) <= 80 else f"{cell[:79]}…")
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{html.escape(repr(self))}</b><br>{html.escape('; '.join(facts))}</p>"
            f"{first.to_html(index=False, border=0)}</div>"
        )

    def __repr__(self) -> str:
        missing = f" ({self.missing:,} missing)" if self.missing else ""
        return (
            f"Log({len(self._votes):,} votes{missing}, {len(self.meetings):,} meetings, "
            f"{self._votes['agent'].nunique():,} agents, labels {'/'.join(self.labels)})"
        )
