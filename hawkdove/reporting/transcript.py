"""The debates that a report shows: each vote with its words and the belief behind it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hawkdove.export.findings import count
from hawkdove.plot.beliefs import liveliest
from hawkdove.plot.members import stance_words
from inference.model.draws import stance_names

if TYPE_CHECKING:
    from inference.result import Fit

MOST_VOTES = 3000
"""The votes shown for each hundred debates asked for."""
MOST_LETTERS = 1500


@dataclass(frozen=True)
class Line:
    """One vote."""

    round: int
    agent: str
    persona: str
    label: str
    code: int
    switched: bool
    words: str
    belief: list[tuple[int, int]]
    """Each stance that has any weight, with that weight in percent."""


@dataclass(frozen=True)
class Debate:
    """One meeting."""

    name: str
    outcome: str
    lines: list[Line]


@dataclass(frozen=True)
class Transcripts:
    """The debates shown, and a sentence on which they are."""

    debates: list[Debate]
    about: str
    stances: list[str]


def choose(votes: pd.DataFrame, most: int) -> tuple[np.ndarray, bool]:
    """The rows of up to so many of the liveliest meetings, and whether one had to be cut short."""
    room, order = MOST_VOTES * max(most // 100, 1), liveliest(votes)[:most]
    sizes = votes["meeting"].value_counts()[order]
    rows = np.flatnonzero(votes["meeting"].isin(order[: max((sizes.cumsum() <= room).sum(), 1)]))
    return rows[:room], len(rows) > room


def _outcome(row: pd.Series, labels: tuple[str, ...], truth: str, switches: int) -> str:
    winners = " or ".join(label for label in labels if row[label] > 0) or "no readable vote"
    facts = ["unanimous" if row["unanimous"] else "tied" if row["tied"] else "divided"]
    if row["rounds"] > 1:
        facts += [count(row["rounds"], "round"), f"{count(switches, 'change')} of vote"]
    return f"{winners} ({', '.join(facts)})" + (f"; truth: {truth}" if truth else "")


def _shortened(words: str) -> str:
    rest = len(words) - MOST_LETTERS
    return f"{words[:MOST_LETTERS]}… [{count(rest, 'more character')}]" if rest > 0 else words


def transcripts(
    fit: "Fit", table: pd.DataFrame, outcomes: pd.DataFrame, switches: pd.Series, most: int
) -> Transcripts:
    """Up to ``most`` debates, in the log's order, with the beliefs in ``table``."""
    log, names = fit.log, stance_names(fit.design)
    rows, cut = choose(log.votes, most)
    debates: list[Debate] = []
    if len(rows):
        votes, past = log.votes.iloc[rows], fit.design.history
        said = (
            votes.reindex(columns=["agent", "persona", "label", "justification", "truth"])
            .astype(object)
            .fillna("")
        )
        beliefs = table.iloc[rows][[f"before_{name}" for name in names]].to_numpy()
        for at, number, meeting, (agent, persona, label, words, truth), belief in zip(
            rows,
            votes["round"],
            votes["meeting"],
            said.to_numpy(),
            (100 * beliefs).round().astype(int),
            strict=True,
        ):
            if not debates or debates[-1].name != meeting:
                outcome = _outcome(outcomes.loc[meeting], log.labels, truth, switches[meeting])
                debates.append(Debate(meeting, outcome, []))
            code, own = past.label[at], past.own[at]
            weights = [(k, int(weight)) for k, weight in enumerate(belief) if weight]
            switched = bool(min(code, own) >= 0 and code != own)
            debates[-1].lines.append(
                Line(number, agent, persona, label, code, switched, _shortened(words), weights)
            )
    about = "Every meeting of the log is shown."
    if len(debates) < len(outcomes):
        about = (
            f"{len(debates):,} of {count(len(outcomes), 'meeting')} are shown: "
            "those with most changes of vote, then the most divided."
        )
    if cut:
        about += f" Only the first {len(rows):,} votes are shown."
    return Transcripts(debates, about, stance_words(names, log.ordered))
