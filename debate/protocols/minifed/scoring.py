"""MiniFed's scores: alignment with the real votes, the rate's error, and the safeguards' results."""

from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.log import Log
from debate import fomc
from debate.protocols.interface import Results
from debate.protocols.minifed.stages import VOTE, read_alternatives

_REAL_ALTERNATIVES = Path(__file__).with_name("real_alternatives.csv")
"""The bottom of each range in the staff's real alternatives, from Table III of the MiniFed paper."""
_STAGES = {0: "private", 1: "initial", VOTE: "final"}


def alignment(votes: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table I from its Table IV: rows of ``agent``, ``final``, ``real`` and perhaps ``arm``.

    A vote counts where the member really voted; if the agent's vote is then unreadable, it is ``missing``.
    """
    cast, read = votes["real"].notna(), votes["final"].notna()
    marks = pd.DataFrame(
        {
            "aligned": cast & (votes["final"].astype("str") == votes["real"].astype("str")),
            "votes": cast & read,
            "missing": cast & ~read,
            "no_real_vote": ~cast,
        }
    )
    table = marks.groupby([votes[key] for key in ("arm", "agent") if key in votes], sort=False).sum()
    table.insert(0, "alignment", table["aligned"] / table["votes"])
    return table


def accuracy(meetings: pd.DataFrame) -> pd.DataFrame:
    """The error of the rate from the paper's Table II: rows of ``before``, ``simulated`` and ``real``.

    ``mse`` is in squared percentage points, and ``hold_mse`` is what never moving the rate would score.
    """
    scored = meetings[["simulated", "real"]].notna().all(axis=1)
    gap = (meetings["simulated"] - meetings["real"]).round(6)
    marks = pd.DataFrame(
        {
            "mse": gap**2,
            "exact": gap == 0,
            "meetings": scored,
            "hold_mse": (meetings["before"] - meetings["real"]).where(scored) ** 2,
        }
    )
    arms = meetings["arm"] if "arm" in meetings else pd.Series("full", meetings.index, name="arm")
    return marks.groupby(arms, sort=False).agg(
        {"mse": "mean", "exact": "sum", "meetings": "sum", "hold_mse": "mean"}
    )


def score(results: Results, data: str | Path | fomc.Tables | None) -> dict[str, pd.DataFrame]:
    """A MiniFed journal's tables, for its finished meetings.

    ``accuracy``, then the paper's Tables I to IV as ``alignment``, ``meetings``, ``alternatives`` and
    ``votes``, then the safeguards that ran: ``comprehension``, ``probe`` and ``recall``.
    """
    if data is None:
        raise HawkdoveError(
            "MiniFed is scored against the real votes and rates. Give their folder with --data."
        )
    study, log, tables = results.study, results.log, fomc.load(data)
    calls = results.calls().query("finished and status == 'final'")
    decided = tables.meetings.assign(case=tables.meetings["date"].dt.strftime("%Y-%m-%d")).set_index("case")
    offered = _alternatives(calls, log)
    meetings = _meetings(
        log, offered, {case.case: float(case.fields["rate"]) for case in study.cases}, decided
    )
    votes = _votes(log, tables)
    result = {
        "accuracy": accuracy(meetings),
        "alignment": alignment(votes),
        "meetings": meetings,
        "alternatives": offered,
        "votes": votes,
        **_safeguards(calls, decided["decision"]),
    }
    notes = ["Rates are the bottom of the target range, in percent."]
    if left := results.unfinished:
        notes.append(f"{left} of {study.size} meetings are unfinished and left out.")
    if left := len(meetings) - result["accuracy"]["meetings"].sum():
        notes.append(f"{left} meetings have no real decision yet, or no readable vote, and are not scored.")
    result["accuracy"].attrs["notes"] = notes
    if result["alignment"]["no_real_vote"].any():
        result["alignment"].attrs["notes"] = ["A member is scored only at meetings where they really voted."]
    return result


def _alternatives(calls: pd.DataFrame, log: Log) -> pd.DataFrame:
    real = pd.read_csv(_REAL_ALTERNATIVES, index_col="case").stack()
    drafts = calls[calls["step"] == "alternatives"].set_index("meeting").loc[log.meetings]
    table = pd.DataFrame(
        {"meeting": row.Index, "alternative": each["letter"], "label": each["label"], "rate": each["rate"]}
        | {"real_rate": real.get((row.case, each["letter"]), float("nan"))}
        for row in drafts.itertuples()
        for each in read_alternatives(row.answer)
    ).set_index(["meeting", "alternative"])
    table.attrs["notes"] = [
        "The real alternatives, known for 2018, have letters of their own: A is the easiest."
    ]
    return table


def _meetings(
    log: Log, offered: pd.DataFrame, before: dict[str, float], decided: pd.DataFrame
) -> pd.DataFrame:
    table = log.votes.groupby("meeting", sort=False)[["arm", "case"]].first()
    shares = log.outcomes()[list(log.labels)]
    rates = offered.reset_index().pivot(index="meeting", columns="label", values="rate")
    table["decision"] = shares.idxmax(axis=1).where(shares.max(axis=1) == 1)
    table["before"] = table["case"].map(before)
    table["simulated"] = (shares * rates).sum(axis=1).where(table["decision"].notna())
    table["real"] = table["case"].map(decided["rate_after_lower"])
    return table.assign(gap=table["simulated"] - table["real"])


def _votes(log: Log, tables: fomc.Tables) -> pd.DataFrame:
    rows = log.votes.assign(label=log.votes["label"].astype("str"))
    table = rows[rows["round"] == 0].set_index(["meeting", "agent"])[["arm", "case", "persona"]]
    for number, stage in _STAGES.items():
        table[stage] = rows[rows["round"] == number].set_index(["meeting", "agent"])["label"]
    real = {
        (f"{row.meeting_date:%Y-%m-%d}", row.member.casefold()): row.vote for row in tables.votes.itertuples()
    }
    table["real"] = pd.array(
        [real.get(key) for key in zip(table["case"], table["persona"].str.casefold(), strict=True)], "str"
    )
    return table.drop(columns=["case", "persona"]).reset_index("agent")


def _safeguards(calls: pd.DataFrame, decisions: pd.Series) -> dict[str, pd.DataFrame]:
    notes = pd.DataFrame(list(calls["notes"]), calls.index, ["forget", "passed", "overlap"])
    calls = calls.assign(
        forget=notes["forget"].eq(True),
        passed=notes["passed"].eq(True),
        overlap=notes["overlap"].astype(float),
    )
    checks = (
        calls[calls["step"] == "check"]
        .sort_values("round")
        .drop_duplicates(["meeting", "agent"], keep="last")
    )
    answers = calls[calls["step"] == "recall"].assign(truth=lambda rows: rows["case"].map(decisions))
    answers = answers.dropna(subset="truth").assign(correct=lambda rows: rows["label"] == rows["truth"])
    tables = {
        "comprehension": checks.groupby(["arm", "agent"]).agg(
            checks=("passed", "size"),
            passed=("passed", "sum"),
            rereads=("round", "sum"),
            overlap=("overlap", "mean"),
        ),
        "probe": calls[calls["step"] == "probe"]
        .groupby(["model", "forget"])
        .agg(asked=("passed", "size"), remembered=("passed", "sum"), overlap=("overlap", "mean")),
        "recall": answers.groupby(["model", "forget"]).agg(
            asked=("correct", "size"), correct=("correct", "sum")
        ),
    }
    tables["probe"].attrs["notes"] = [
        "A plausible guess resembles the right one of twelve districts now and then."
    ]
    return {name: table for name, table in tables.items() if len(table)}
