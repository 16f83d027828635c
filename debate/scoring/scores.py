"""Scoring a committee's decisions against the real ones."""

from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from beliefs.caveats import Aside, Note
from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.log import DEFAULT_LABELS, Log
from debate.fomc.tables import Tables, load
from debate.protocols.interface import Results
from debate.protocols.registry import protocol_named
from debate.runs.log import read_results, unfinished_in_words
from debate.runtime import journal
from debate.scoring import baselines
from debate.scoring.tables import Scores, Tabulator, seats

type Calls = dict[str, pd.DataFrame]
Ties = Literal["rule", "undecided"]

FULL, NO_DEBATE = "full", "no-debate"
_DRAWS = (100, 100_000)
_FEW_CASES = 20


def score(
    source: str | PathLike[str] | Log,
    data: str | Path | Tables | None = None,
    *,
    reference: str | None = None,
    ties: Ties = "rule",
    level: float = 0.9,
    draws: int = 4000,
    seed: int = 0,
) -> Scores:
    """Score the decisions of a run's journal, or of a log with ``truth``.

    Args:
        source: A run, its journal's path, or a `Log`.
        data: A folder of FOMC tables. The baselines learn from all its earlier meetings, and it supplies
            decisions that were not yet known at the time of the run.
        reference: The row that ``differences`` compares with. By default ``full``, or else the first arm.
            While it is an arm, each opening round is compared with its own arm instead.
        ties: ``"rule"`` settles or splits a tie as `Log.outcomes` does. ``"undecided"`` counts it as a miss.
        level: The intervals' coverage.
        draws: How often the cases are resampled.

    Returns:
        Tables by name: ``scores``, ``differences``, ``confusion``, ``personas``, ``transitions`` and, after a
        recall audit, ``recall``. A protocol may have tables of its own instead.
    """
    if ties not in ("rule", "undecided"):
        raise unknown("treatment of ties", ties, ["rule", "undecided"])
    if not _DRAWS[0] <= draws <= _DRAWS[1] or seed < 0:
        raise HawkdoveError(f"draws runs from {_DRAWS[0]} to {_DRAWS[1]:,}, and the seed from 0.")
    if not isinstance(source, str | PathLike | Log):
        raise HawkdoveError("score takes a journal's path or a Log. Make a Log of a table with read_log.")
    if isinstance(source, Log):
        log, audit, notes = source, None, list[str]()
    else:
        results = read_results(path := Path(source).expanduser())
        if (own := protocol_named(results.study.protocol).score(results, data)) is not None:
            return Scores(own)
        log, audit = results.log, journal.recalled(path)
        notes = _run_notes(path, results, audit)
    tabulator = Tabulator(log.labels, level, draws, seed)
    return _score(log, audit, None if data is None else load(data), tabulator, reference, ties, notes)


def _run_notes(path: Path, results: Results, audit: pd.DataFrame) -> list[str]:
    """What a reader of the scores must know about the run."""
    study, notes = results.study, [unfinished_in_words(path, results)] if results.unfinished else []
    if revised := [case.revised for case in study.cases if case.revised]:
        series = " and ".join(dict.fromkeys(name for names in revised for name in names))
        notes.append(
            f"{len(revised)} of {len(study.cases)} cases showed revised {series} for want of a vintage."
        )
    if study.fomc and audit.empty:
        notes.append(
            "The run has no recall audit: a model may remember these decisions rather than infer them."
        )
    return notes


def _score(
    log: Log,
    audit: pd.DataFrame | None,
    tables: Tables | None,
    tabulator: Tabulator,
    reference: str | None,
    ties: Ties,
    notes: list[str],
) -> Scores:
    truth = _truth(log, tables, notes)
    arms, parents = _committees(log, truth, ties)
    simple = _baselines(log, truth, tables, notes)
    answers = _answers(audit, truth)
    calls = arms | simple | {f"date only: {model}": made for model, made in answers.items()}
    if len(calls) < len(arms) + len(simple) + len(answers):
        raise HawkdoveError(f"An arm has the name of a baseline ({listing(simple)}). Rename it.")
    reference = reference or next(iter(arms))
    if reference not in calls:
        raise unknown("reference", reference, calls)
    scores = tabulator.scores(calls).rename_axis("arm")
    scores.insert(2, "tied", [_ties(made) for made in calls.values()])
    result = Scores(scores=_noted(scores, *_caveats(log, truth, scores, tabulator, ties), *notes))
    versus = dict.fromkeys(calls, reference) | (
        {} if reference not in arms or reference in parents else parents
    )
    if not (differences := tabulator.differences(calls, versus)).empty:
        own = " An opening round that scores below its arm means that the debate helped." * bool(parents)
        result["differences"] = _noted(
            differences, f"Each row less the row under 'versus', on the cases that both have.{own}"
        )
    result["confusion"] = _noted(tabulator.confusion(arms), "Rows are the real decisions.")
    meetings = _meetings(log)
    seated = seats(log, meetings["arm"][meetings["case"].isin(truth.index)])
    result["personas"] = tabulator.personas(seated)
    result["transitions"] = _noted(
        tabulator.transitions(seated), "Rows are opening votes, columns final ones."
    )
    if split := _split_by_recall(arms, _models(log, arms, parents), answers):
        result["recall"] = _noted(
            tabulator.scores(split).rename_axis(["arm", "recalled"]),
            "A case is recalled if a model of that arm named its decision from the date alone. "
            "A lucky guess counts too, so the two groups differ in their mix of decisions.",
        )
    return result


def _noted(table: pd.DataFrame, *notes: str) -> pd.DataFrame:
    table.attrs["notes"] = list(notes)
    return table


def _meetings(log: Log) -> pd.DataFrame:
    """Each meeting's case and arm."""
    first = log.votes.drop_duplicates("meeting").set_index("meeting")
    return first.assign(arm=first.get("arm", FULL))[["case", "arm"]].fillna({"arm": FULL})


def _truth(log: Log, tables: Tables | None, notes: list[str]) -> pd.Series:
    """The real decision of each case that has one."""
    truth = pd.Series(None, log.cases, "str")
    if "truth" in log.votes:
        by_case = log.votes["truth"].astype("str").groupby(log.votes["case"], sort=False)
        if (mixed := by_case.nunique() > 1).any():
            raise HawkdoveError(
                f"The case {mixed.idxmax()!r} has two truths. Give each question its own case."
            )
        truth = by_case.first()
    if tables is not None:
        if log.labels != DEFAULT_LABELS:
            raise HawkdoveError(
                f"FOMC tables score Lower, Hold and Raise, not {listing(log.labels)}. Omit data."
            )
        real = _decisions(tables).reindex(truth.index)
        if (differs := truth.notna() & real.notna() & (truth != real)).any():
            notes.append(
                f"The log's truth is used, though the tables differ for {listing(truth.index[differs])}."
            )
        truth = truth.fillna(real)
    if truth.isna().all():
        raise HawkdoveError(
            "No meeting has a real decision to score against. Give the log a 'truth' column, "
            "or give as data a folder of FOMC tables that holds these meetings."
        )
    if truth.hasnans:
        notes.append(f"Left out for want of a real decision: {listing(truth.index[truth.isna()])}.")
    return truth.dropna()


def _decisions(tables: Tables) -> pd.Series:
    return tables.meetings["decision"].set_axis(tables.meetings["date"].dt.strftime("%Y-%m-%d")).dropna()


def _decide(log: Log, truth: pd.Series, ties: Ties) -> Calls:
    """Each arm's calls: a row for each label that has a share of a scored meeting's decision."""
    outcomes, meetings = log.outcomes(), _meetings(log)
    shares = outcomes[list(log.labels)].to_numpy(copy=True)
    if ties == "undecided":
        tied = outcomes["tied"].to_numpy() & (log.protocol.decision == "plurality")
        shares[tied | (shares.max(axis=1) < 1)] = 0
    shares = np.column_stack([shares, ~shares.any(axis=1)])
    rows, columns = shares.nonzero()
    calls = (
        meetings.assign(truth=meetings["case"].map(truth), tied=outcomes["tied"], rounds=outcomes["rounds"])
        .iloc[rows]
        .assign(decision=pd.array([*log.labels, None], "str")[columns], share=shares[rows, columns])
    )
    return dict(list(calls.dropna(subset="truth").groupby("arm", sort=False)))


def _ties(calls: pd.DataFrame) -> int:
    """How many meetings were tied."""
    return calls.index[calls["tied"]].nunique()


def _committees(log: Log, truth: pd.Series, ties: Ties) -> tuple[Calls, dict[str, str]]:
    """The calls of each arm and of its opening round, and the arm that each opening round belongs to."""
    arms = dict(sorted(_decide(log, truth, ties).items(), key=lambda item: item[0] != FULL))
    opening = log.votes[log.votes["round"] == 0].reset_index(drop=True)
    openings = _decide(Log(opening, log.labels, log.protocol, log.ordered), truth, ties)
    in_turns = opening["meeting"][opening["turn"] > 0] if "turn" in opening else []
    parents = {}
    for arm, made in arms.items():
        main = arm == FULL or len(arms) == 1
        name = NO_DEBATE if main and NO_DEBATE not in arms else f"{arm}, {NO_DEBATE}"
        debated = (log.protocol.rounds if main else made["rounds"].max()) > 1
        independent = log.protocol.private_opening or not made.index.isin(in_turns).any()
        if debated and independent and name not in arms:
            parents[name] = arm
    return arms | {name: openings[arm] for name, arm in parents.items()}, parents


def _models(log: Log, arms: Calls, parents: dict[str, str]) -> dict[str, set[str] | None]:
    """The models behind each arm and opening round, where the log says."""
    votes = log.votes
    if "model" not in votes:
        return dict.fromkeys(arms)
    used = votes["model"].groupby(votes["meeting"].map(_meetings(log)["arm"])).unique()
    return {name: set(used[parents.get(name, name)]) for name in arms}


def _calls(labels: pd.Series, truth: pd.Series) -> pd.DataFrame:
    """One label per case, as calls."""
    calls = pd.DataFrame({"case": labels.index, "decision": labels.to_numpy(), "share": 1.0, "tied": False})
    return calls.assign(truth=calls["case"].map(truth)).dropna(subset="truth")


def _baselines(log: Log, truth: pd.Series, tables: Tables | None, notes: list[str]) -> Calls:
    if tables is None:
        history, known = log.evidence if log.evidence is not None else pd.DataFrame(index=log.cases), truth
    else:
        known = _decisions(tables).loc[lambda real: real.index <= truth.index.max()]
        known = known[known.index.isin(tables.briefed)]
        history = tables.evidence(truth.index.union(known.index), text=True).set_index("meeting")
    found = baselines.forecasts(history, known, truth.index, log.labels)
    if baselines.INDICATORS in found or baselines.TEXT in found:
        source = "this log's earlier cases alone" if tables is None else "all earlier meetings in the tables"
        refitted = f"The regressions ({baselines.INDICATORS}) are refitted for each case on {source}."
        notes.append(Note(Aside(refitted)))
    elif tables is None and log.labels == DEFAULT_LABELS:
        notes.append(Note(Aside("For the regression baselines, give a folder of FOMC tables as data.")))
    return {name: _calls(labels, truth) for name, labels in found.items()}


def _answers(audit: pd.DataFrame | None, truth: pd.Series) -> Calls:
    """What each model answered from the date alone."""
    if audit is None:
        return {}
    asked = audit[audit["case"].isin(truth.index)]
    return {model: _calls(rows.set_index("case")["label"], truth) for model, rows in asked.groupby("model")}


def _split_by_recall(
    arms: Calls, models: dict[str, set[str] | None], answers: Calls
) -> dict[tuple[str, bool], pd.DataFrame]:
    """A case is unknown to an arm only if each of its models was asked, answered, and was wrong."""
    split: dict[tuple[str, bool], pd.DataFrame] = {}
    for name, made in arms.items():
        asked = [rows for model, rows in answers.items() if model in (models[name] or answers)]
        if not asked:
            continue
        told = pd.concat(asked).dropna(subset="decision")
        right = (told["decision"] == told["truth"]).groupby(told["case"]).agg(["any", "size"])
        knew = made["case"].map(right["any"][right["any"] | (right["size"] == len(asked))]).to_numpy()
        split |= {(name, bool(recalled)): rows for recalled, rows in made.groupby(knew)}
    return split


def _caveats(log: Log, truth: pd.Series, scores: pd.DataFrame, tabulator: Tabulator, ties: Ties) -> list[str]:
    notes = [f"Macro averages, with {100 * tabulator.level:g}% intervals from resampling cases."]
    if absent := [label for label in log.labels if label not in set(truth)]:
        notes.append(f"{listing(absent)} never really occurs, and is left out of the averages.")
    if len(truth) < _FEW_CASES:
        notes.append(f"With only {len(truth)} cases, these intervals are too narrow.")
    if ties == "rule" and scores["tied"].any():
        notes.append(
            f"Tied meetings are settled by the log's {log.protocol.decision} rule. "
            "What it leaves tied is split evenly between the leading labels."
        )
    if scores["undecided"].any():
        tied = "a tie, " * (ties == "undecided")
        notes.append(f"Undecided meetings ({tied}no readable vote or no earlier meeting) count as misses.")
    return notes
