"""From a user's table of votes to a validated `Log`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from beliefs.log import DEFAULT_LABELS, Log
from beliefs.rules import Protocol
from beliefs.tables import Source, read_table

OURS = [
    "meeting",
    "agent",
    "case",
    "round",
    "label",
    "turn",
    "truth",
    "persona",
    "justification",
    "arm",
    "options",
]


def read_log(
    source: Source | Log,
    labels: Iterable[object] | None = None,
    ordered: bool = True,
    evidence: Source | None = None,
    columns: Mapping[str, str] | None = None,
    *,
    anonymous: bool = False,
    turns: bool = False,
    protocol: Protocol | None = None,
    where: Mapping[str, object] | None = None,
) -> Log:
    """Read and validate a log of votes."""
    if isinstance(source, Log):
        log = source
    else:
        votes = read_table(source, OURS).dropna(axis=1, how="all")
        for name, value in (where or {}).items():
            votes = votes[votes[name] == str(value)]
        votes = votes.assign(**{ours: votes[theirs] for ours, theirs in (columns or {}).items()})
        found = DEFAULT_LABELS if ordered else sorted(votes["label"].dropna().unique())
        names = tuple(map(str, found if labels is None else labels))
        votes["case"] = votes.get("case", votes["meeting"])
        votes["round"] = votes["round"].astype(int) if "round" in votes else 0
        if turns:
            votes["turn"] = votes.groupby(["meeting", "round"]).cumcount()
        if "turn" in votes:
            votes["turn"] = votes["turn"].astype(int)
        if "options" in votes:
            votes["options"] = votes["options"].map(lambda n: "|".join(names[: int(n)]) if n.isdigit() else n)
        for name in {"label", "truth"} & set(votes):
            votes[name] = votes[name].astype(pd.CategoricalDtype(names, ordered))
        votes["_place"] = pd.factorize(votes["meeting"])[0]
        votes = votes.sort_values([c for c in ("_place", "round", "turn") if c in votes], kind="stable")
        votes = votes.drop(columns="_place").reset_index(drop=True)
        lengths = votes.groupby("meeting")["round"].max()
        inferred = Protocol(lengths.max() + 1, "never" if lengths.nunique() == 1 else "unanimity")
        log = Log(votes, names, inferred, ordered, anonymous)
    if evidence is not None:
        table = read_table(evidence, ["meeting", "case"])
        table = table.set_index("case" if "case" in table else "meeting").reindex(log.cases)
        for name in table:
            numbers = pd.to_numeric(table[name], errors="coerce").astype(float)
            table[name] = numbers if numbers.notna().any() else table[name]
        log = replace(log, _evidence=table)
    return replace(log, protocol=protocol or log.protocol)
