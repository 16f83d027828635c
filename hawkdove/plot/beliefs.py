"""Plots of the beliefs behind the votes: one debate, and what moved them."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from beliefs.caveats import Note
from beliefs.errors import HawkdoveError, unknown
from hawkdove.palette import FAINT, INK, UNORDERED, colours
from hawkdove.plot import marks
from hawkdove.plot.canvas import COLUMN, Key, directed, figure_of, legend, notes_of, panel
from hawkdove.plot.members import as_fit, stance_words

if TYPE_CHECKING:
    from inference.result import Fit

_PARTS = {"persona": "Persona", "evidence": "Evidence", "own_vote": "Own vote", "peers": "Peers"}
_PART_COLOURS = [UNORDERED[3], "#555555", UNORDERED[1], UNORDERED[0]]
MOST_ROUNDS = 40


def switches(votes: pd.DataFrame) -> pd.Series:
    """Per meeting, how often a member changed its vote."""
    cast = votes.dropna(subset="label")
    codes = cast["label"].cat.codes
    moved = codes.groupby([cast["meeting"], cast["agent"]], sort=False).diff().fillna(0) != 0
    return moved.groupby(cast["meeting"], sort=False).sum().reindex(votes["meeting"].unique(), fill_value=0)


def liveliest(votes: pd.DataFrame) -> pd.Index:
    """The meetings, those with most changes of vote first, and then the most divided."""
    by_label = votes.groupby(["meeting", "label"], observed=True, sort=False).size().groupby("meeting")
    order = pd.DataFrame({"switches": switches(votes)}).assign(split=1 - by_label.max() / by_label.sum())
    return order.sort_values(["switches", "split"], ascending=False, kind="stable").index


def _one_meeting(fit: "Fit", meeting: object) -> np.ndarray:
    from inference.analysis.attribution import meeting_rows

    if pd.api.types.is_list_like(meeting):
        raise HawkdoveError("This plot shows one meeting. Name just one.")
    return meeting_rows(fit.log, liveliest(fit.log.votes)[0] if meeting is None else meeting)


def _ranked(fit: "Fit", names: pd.Series) -> pd.Index:
    """These agents from dove to hawk, or as they spoke if the fit does not rank them."""
    if fit.log.anonymous or not fit.log.ordered:
        return pd.Index(names.unique())
    member = fit.design.roster.member[names.index]
    lean = pd.Series(fit.draws.pooled("lean")[:, 0].mean(0)[member], names.to_numpy())
    return lean.sort_values(kind="stable").index.unique()


def _vote_markers(size: int, ordered: bool) -> list[str]:
    if not ordered:
        return ["osD^vP<>"[i % 8] for i in range(size)]
    return ["vo^"[1 + np.sign(2 * i - size + 1)] for i in range(size)]


def debate(fit: "Fit", meeting: object = None, ax: Axes | None = None, *, notes: bool = True) -> Figure:
    """One debate, round by round: each member's belief as a bar, and the vote that followed as a mark.

    The default is the meeting with most changes of vote.
    """
    return debate_of(fit, as_fit(fit).beliefs().iloc[_one_meeting(fit, meeting)], ax, notes)


def debate_of(fit: "Fit", rows: pd.DataFrame, ax: Axes | None = None, notes: bool = True) -> Figure:
    """`debate`, from one meeting's rows of `Fit.beliefs`."""
    from inference.model.draws import stance_names

    log, names = fit.log, stance_names(fit.design)
    rounds, agents = rows["round"].max() + 1, _ranked(fit, rows["agent"])
    cut = f"Only the first {MOST_ROUNDS} of {rounds} rounds are shown." if rounds > MOST_ROUNDS else None
    about = f"Meeting {rows['meeting'].iloc[0]}. Bars: the belief before each vote. Marks: the vote."
    said = notes_of(rows, notes, about, cut and Key(cut))
    rows, rounds = rows[rows["round"] < MOST_ROUNDS], min(rounds, MOST_ROUNDS)
    with panel(ax, marks.height(len(agents), 1.05), said, COLUMN if rounds <= 6 else 2 * COLUMN) as ax:
        marks.named_rows(ax, agents)
        x, y = rows["round"].to_numpy(), agents.get_indexer(rows["agent"])
        fills, wide = colours(len(names), log.ordered), 0.9 - 0.06 * min(rounds, 5)
        marks.stacked(
            ax, wide * rows[[f"before_{name}" for name in names]].to_numpy(), fills, x - 0.45, y, 0.6
        )
        size, codes = len(log.labels), rows["label"].cat.codes.to_numpy()
        looks = [*zip(log.labels, _vote_markers(size, log.ordered), colours(size, log.ordered), strict=True)]
        keys: list[tuple[Line2D | Patch, str]] = []
        for code, (label, marker, fill) in enumerate([("No vote", "x", INK), *looks], -1):
            if (cast := codes == code).any() or (code >= 0 and size <= 5):
                at = x[cast] + (wide + 0.06) / 2, y[cast]
                (line,) = ax.plot(*at, ls="", marker=marker, mfc=fill, mec=INK, mew=0.5, gid=f"votes {code}")
                keys.append((line, label))
        if log.ordered:
            words, last = stance_words(names, True), len(names) - 1
            shown = range(len(names)) if len(names) <= 5 else [0, last // 2, last]
            keys = [(Patch(color=fills[k]), words[k]) for k in shown] + keys
        legend(
            ax,
            [key for key, _ in keys],
            [name for _, name in keys],
            10 if rounds > 6 else 3 if log.ordered else 5,
        )
        ax.set(xlim=(-0.5, rounds - 0.5), xticks=range(rounds), xlabel="Round")
        ax.tick_params(length=0)
        ax.spines["bottom"].set_visible(False)
    return figure_of(ax)


def attribution(
    fit: "Fit",
    meeting: object = None,
    ax: Axes | None = None,
    *,
    agent: str | None = None,
    notes: bool = True,
) -> Figure:
    """What moved beliefs: persona, evidence, own vote and peers, as in `hawkdove.attribution`.

    Without a meeting, each member's mean absolute move over its votes. With one, the signed moves behind each
    member's last vote there, or behind every vote of one ``agent``.
    """
    from inference.analysis.attribution import attribution as moves

    if as_fit(fit) and meeting is None and agent is None:
        return mean_moves(fit, moves(fit), ax, notes)
    table = moves(fit, fit.log.votes["meeting"].iloc[_one_meeting(fit, meeting)[0]])
    if agent is None:
        rows = table.drop_duplicates("agent", keep="last")
        rows = rows.iloc[pd.Index(rows["agent"]).get_indexer(_ranked(fit, rows["agent"]))]
        names, whose = list(rows["agent"]), "each member's last vote"
    else:
        rows = table[table["agent"] == agent]
        if rows.empty:
            raise unknown("agent at this meeting:", agent, table["agent"].unique())
        names, whose = [f"Round {number}" for number in rows["round"]], f"the votes of {agent}"
    untested = untested_members(fit)[fit.design.roster.member[rows.index]] & (rows["peers"] != 0)
    about = f"Meeting {table['meeting'].iloc[0]}: the belief behind {whose}. Diamonds are the sum."
    with panel(ax, marks.height(len(rows), 0.7), _said(table, notes, about, untested.any())) as ax:
        y = _bars(ax, fit, rows, names, untested)
        ax.axvline(0, color=FAINT, linewidth=0.6)
        ax.plot(rows["belief"] - rows["start"], y, "D", mfc="white", mec=INK, mew=0.7, ms=3.5, gid="sum")
        ordered = directed("Move in stance")
        ax.set_xlabel(ordered if fit.log.ordered else "Move in belief in the vote")
    return figure_of(ax)


def mean_moves(fit: "Fit", table: pd.DataFrame, ax: Axes | None = None, notes: bool = True) -> Figure:
    """Each member's mean absolute move, over the rows of this table of attributions."""
    roster, agents = fit.design.roster, fit.agents()
    means = table[list(_PARTS)].abs().groupby(roster.member[table.index]).mean()
    members = roster.index.get_indexer(agents.index[agents["votes"] > 0])
    members = members[np.isin(members, means.index)]
    untested = untested_members(fit)[members]
    about = "Means over each member's votes, opening votes included."
    with panel(ax, marks.height(len(members), 0.7), _said(table, notes, about, untested.any())) as ax:
        _bars(ax, fit, means.loc[members], list(roster.index[members]), untested)
        ax.set_xlim(left=0)
        ax.set_xlabel(f"Absolute move in {'mean stance' if fit.log.ordered else 'belief in the vote'}")
    return figure_of(ax)


def untested_members(fit: "Fit") -> np.ndarray:
    """Per member, whether its response to peers rests on the prior."""
    marked = fit.agents()["on_prior"].reindex(fit.design.roster.index)
    return marked.str.contains("openness").to_numpy(bool) & fit.design.talks


def _said(table: pd.DataFrame, notes: bool, about: str, untested: bool) -> list[Note]:
    dagger = Key(
        "† Never faced an opposing majority: the weight of peers rests on the prior and the other agents."
    )
    return notes_of(table, notes, about, dagger if untested else None)


def _bars(ax: Axes, fit: "Fit", rows: pd.DataFrame, names: list[str], untested: np.ndarray) -> np.ndarray:
    parts = list(_PARTS)[: 4 if fit.design.talks else 2]
    y = marks.named_rows(ax, names, untested)
    marks.stacked(ax, rows[parts].to_numpy(), _PART_COLOURS[: len(parts)], 0, y)
    words = [_PARTS[part] for part in parts]
    marks.swatches(ax, _PART_COLOURS, words if "persona" in fit.log.votes else ["Lean", *words[1:]])
    return y
