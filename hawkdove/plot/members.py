"""Plots of a committee's members: leans, their drift, stances, the emission and influence."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from beliefs.caveats import concerning
from beliefs.errors import unknown
from beliefs.results import noted, notes_in
from hawkdove.palette import FAINT, INK, NEUTRAL, SCALE, colours
from hawkdove.plot import marks
from hawkdove.plot.canvas import Key, directed, figure_of, legend, notes_of, panel, require, text

if TYPE_CHECKING:
    from inference.result import Fit

_NO_VOTES = Key("† Cast no readable vote, so nothing is estimated.")
_MARKERS = "osD^vP<>"


def as_fit(fit: object) -> "Fit":
    """The fit, or a clear refusal of anything else."""
    from inference.result import require_fit

    require_fit(fit, "This plot")
    return cast("Fit", fit)


def stance_words(names: Iterable[str], ordered: bool) -> list[str]:
    """Stances as they are written for readers. Unordered ones are the user's labels."""
    return [name.replace("_", " ").capitalize() if ordered else name for name in names]


def about_leans(table: pd.DataFrame) -> pd.DataFrame:
    """Without the notes on other columns than the leans, which these plots do not show."""
    return noted(table, concerning(["lean"], notes_in(table)))


def _shades(values: pd.Series) -> np.ndarray:
    reach = np.nan_to_num(values.abs().max()) or 1
    return SCALE(0.5 + values.fillna(0).to_numpy() / reach / 2)


def leans(
    fit: "Fit | pd.DataFrame", ax: Axes | None = None, *, level: float = 0.9, notes: bool = True
) -> Figure:
    """Each agent's lean with its interval, from dove to hawk; per label if the labels have no order.

    Takes a fit, or some rows of `Fit.agents`, whose intervals are then drawn as they are.
    """
    given = isinstance(fit, pd.DataFrame)
    table = about_leans(require(fit if given else as_fit(fit).agents(level), "fit.agents()", "votes"))
    names = [name for name in table if name.startswith("lean") and f"{name}_low" in table]
    require(table, "fit.agents()", *names or ["lean_low"])
    silent = table[names[0]].isna()
    bars = None if given else f"Posterior means with {100 * level:g}% intervals."
    said = notes_of(table, notes, bars, _NO_VOTES if silent.any() else None)
    with panel(
        ax, marks.height(len(table) * max(len(names) // 2, 1), 0.5 + 0.2 * (len(names) > 1)), said
    ) as ax:
        y = marks.named_rows(ax, table.index, silent)
        fills: list[Any] = [_shades(table["lean"])] if names == ["lean"] else colours(len(names), False)
        for i, (name, fill) in enumerate(zip(names, fills, strict=True)):
            dodge = 0.8 * ((i + 0.5) / len(names) - 0.5)
            marks.intervals(ax, y + dodge, table[name], table[f"{name}_low"], table[f"{name}_high"], fill)
        if names == ["lean"]:
            ax.set_xlabel(directed("Lean"))
        else:
            ax.set_xlabel("Lean towards the label (log-odds)")
            marks.swatches(ax, fills, [name.removeprefix("lean_") for name in names])
    return figure_of(ax)


def drift(
    fit: "Fit",
    agents: Iterable[str] | str | None = None,
    ax: Axes | None = None,
    *,
    level: float = 0.9,
    notes: bool = True,
) -> Figure:
    """Some agents' leans by period, from a fit with ``drift=``. The default is the four who sat longest."""
    table = as_fit(fit).drift(level)
    rows = table[table["votes"] > 0].reset_index()
    rows["name"] = rows["arm"] + ": " + rows["agent"] if "arm" in rows else rows["agent"]
    if agents is None:
        names = list(rows["name"].value_counts().index[:4])
    else:
        names = [agents] if isinstance(agents, str) else list(agents)
    if strangers := [name for name in names if name not in set(rows["name"])]:
        raise unknown("agent", strangers[0], rows["name"].unique())
    rows = rows[rows["name"].isin(names)]
    periods = pd.Index(rows["period"].unique()).sort_values()
    dated = periods.str.fullmatch(r"\d+").all()
    rows["x"] = rows["period"].astype(int) if dated else periods.get_indexer(rows["period"])
    with panel(ax, 2.6, notes_of(table, notes, f"Bands are {100 * level:g}% intervals.")) as ax:
        ax.axhline(0, color=FAINT, linewidth=0.6)
        lines = []
        for i, (name, colour) in enumerate(zip(names, colours(len(names), False), strict=True)):
            own = rows[rows["name"] == name].sort_values("x")
            ax.fill_between(
                own["x"], own["lean_low"], own["lean_high"], color=colour, alpha=0.18, linewidth=0
            )
            lines += ax.plot(own["x"], own["lean"], color=colour, marker=_MARKERS[i % 8], markersize=3)
        if dated:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        else:
            ax.set_xticks(range(len(periods)), [text(period, 12) for period in periods])
        ax.set_ylabel(directed("Lean"))
        legend(ax, lines, names, 2)
    return figure_of(ax)


def stances(
    fit: "Fit", ax: Axes | None = None, *, at: Mapping[str, object] | None = None, notes: bool = True
) -> Figure:
    """Each agent's opening belief over the stances, as in `Fit.stances`."""
    table, ordered = as_fit(fit).stances(at), fit.log.ordered
    silent = fit.agents()["votes"] == 0
    where = "averaged over the meetings" + "".join(f", {k} at {v}" for k, v in (at or {}).items())
    said = notes_of(table, notes, f"Posterior means, {where}.", _NO_VOTES if silent.any() else None)
    with panel(ax, marks.height(len(table), 0.85), said) as ax:
        y, fills = marks.named_rows(ax, table.index, silent), colours(table.shape[1], ordered)
        marks.stacked(ax, table.to_numpy() * ~silent.to_numpy()[:, None], fills, 0, y)
        marks.swatches(ax, fills, stance_words(table.columns, ordered), 3 if ordered else None)
        ax.set(xlim=(0, 1), xlabel="Opening belief in each stance")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure_of(ax)


def emission(fit: "Fit", ax: Axes | None = None, *, notes: bool = True) -> Figure:
    """P(vote | stance), as a posterior mean."""
    table = as_fit(fit).emission()
    words = stance_words(table.index.get_level_values("stance"), fit.log.ordered)
    if table.index.nlevels > 1:
        words = [
            f"{p}: {word}" for p, word in zip(table.index.get_level_values("persona"), words, strict=True)
        ]
    with panel(
        ax, marks.height(len(table), 1.0), notes_of(table, notes, "P(vote | stance), posterior means.")
    ) as ax:
        marks.matrix(ax, table.set_axis(words), table.map("{:.2f}".format))
        ax.set(xlabel="Vote", ylabel="Stance")
    return figure_of(ax)


def influence(result: pd.DataFrame, ax: Axes | None = None, *, notes: bool = True) -> Figure:
    """The share of decisions that would change without each member, from `influence`."""
    table = require(result, "hd.influence(fit)", "changed", "changed_low", "changed_high")
    table = table.sort_values("changed", ascending=False, kind="stable")
    sided = "shift" in table and table["shift"].notna().any()
    with panel(ax, marks.height(len(table), 0.7), notes_of(table, notes)) as ax:
        y, fill = marks.named_rows(ax, table.index), [NEUTRAL] * len(table)
        if sided:
            side = (table["shift_low"] > 0).astype(int) - (table["shift_high"] < 0)
            fill = [colours(3)[1 + each] for each in side]
            keys = [Line2D([], [], marker="o", ls="", mfc=c, mec=INK, mew=0.5) for c in colours(3)]
            legend(ax, keys, ["To dovish", "Unclear", "To hawkish"])
        marks.intervals(ax, y, table["changed"], table["changed_low"], table["changed_high"], fill)
        ax.set_xlabel("Decisions changed without the member")
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(lambda share, _: text(f"{100 * share:g}%"))
    return figure_of(ax)
