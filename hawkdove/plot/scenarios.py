"""Plots of changed committees: one scenario, and a sweep over added members."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from beliefs.errors import HawkdoveError, unknown
from hawkdove.palette import FAINT, HAWK, INK, NEUTRAL, UNORDERED, colours
from hawkdove.plot import marks
from hawkdove.plot.canvas import figure_of, legend, notes_of, panel, require

if TYPE_CHECKING:
    from inference.counterfactual.scenario import Scenario

_EFFECT = ("baseline", "scenario", "change", "low", "high")
_WORDS = {"changed": "Changed", "unanimous": "Unanimous", "tied": "Tied", "rounds": "Rounds"}
_WORDS |= {"accuracy": "Right votes", "decision_accuracy": "Right decisions"}


def _signed(value: float, digits: int, sign: str = "") -> str:
    return f"{value:{sign}z.{digits}f}".replace("-", "−")


def scenario(
    result: "Scenario | pd.DataFrame", ax: Axes | None = None, *, level: float = 0.9, notes: bool = True
) -> Figure:
    """A scenario against its baseline, with the change and its interval beside each row.

    Takes a `Scenario`, or some rows of its summary.
    """
    summary = getattr(result, "summary", None)
    table = require(summary(level) if summary else result, "fit.what_if(...)", *_EFFECT)
    if table.index.nlevels > 1:
        raise HawkdoveError("This table holds several scenarios. Pick one with .loc, or use plot.sweep.")
    bars = f"Bars: the change's {f'{100 * level:g}% ' if summary else ''}interval, from the baseline."
    with panel(ax, marks.height(len(table), 0.75), notes_of(table, notes, bars)) as ax:
        y = marks.named_rows(ax, [_WORDS.get(name, name) for name in table.index])
        counted = table.index == "rounds"
        shares, at = table[~counted], y[~counted]
        ax.hlines(at, 0, 1, color="#ececec", linewidth=0.5, zorder=0)
        ax.hlines(at, shares["baseline"] + shares["low"], shares["baseline"] + shares["high"], color=HAWK)
        (before,) = ax.plot(shares["baseline"], at, "o", mfc="none", mec=INK, ms=6, mew=0.7, gid="baseline")
        (after,) = ax.plot(shares["scenario"], at, "o", color=HAWK, ms=3.5, gid="scenario")
        keys = {"Baseline": before, "Scenario": after}
        if "head_count" in shares:
            keys["Head count"] = ax.plot(shares["head_count"], at, "d", mfc="none", mec=FAINT, ms=5, mew=0.7)[
                0
            ]
        for place, row in zip(y[counted], table[counted].itertuples(), strict=True):
            ax.text(0.5, place, f"{row.baseline:.2f} → {row.scenario:.2f}", ha="center", va="center")
        cells = []
        for name, row in table.iterrows():
            scale, digits = (1, 2) if name == "rounds" else (100, 1)
            low, high = (_signed(scale * row[end], digits) for end in ("low", "high"))
            cells.append(f"{_signed(scale * row['change'], digits, '+')} [{low}, {high}]")
        marks.right_column(ax, cells, "Change, in points")
        ax.set(xlim=(-0.04, 1.04), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel="Share of meetings")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        legend(ax, list(keys.values()), keys, 3)
    return figure_of(ax)


def _as_reruns(table: pd.DataFrame, backtests: Mapping[int, pd.DataFrame]) -> pd.DataFrame:
    """A sweep's predictions of one rerun, and the ``real`` ones, as changes from the log."""
    observed = {
        added: require(rows, "hd.backtest(fit, rerun)", "observed")["observed"]
        for added, rows in backtests.items()
    }
    levels = {"change": table["scenario"], "low": table["rerun_low"], "high": table["rerun_high"]}
    levels["real"] = pd.concat(observed).reindex(table.index)
    return table.assign(**{name: values - table["logged"] for name, values in levels.items()})


def sweep(
    result: pd.DataFrame,
    ax: Axes | None = None,
    *,
    quantities: Sequence[str] | str | None = None,
    reruns: Mapping[int, pd.DataFrame] | None = None,
    notes: bool = True,
) -> Figure:
    """The change in some ``quantities`` as members are added, from `sweep`.

    By default: the three labels that move most, changed decisions and unanimous meetings. ``reruns`` maps numbers
    of added members to the `backtest` of a real rerun, which is drawn as a cross. Changes are then counted from
    the log, and bars are the intervals of one rerun.
    """
    table = require(result, "hd.sweep(fit, ...)", *_EFFECT)
    if reruns:
        table = _as_reruns(require(table, "hd.sweep(fit, ...)", "logged", "rerun_low", "rerun_high"), reruns)
    if list(table.index.names) != ["added", "quantity"]:
        raise HawkdoveError(
            "This plot takes the result of hd.sweep(fit, ...). For one scenario use plot.scenario."
        )
    known = list(table.index.unique("quantity"))
    labels = [name for name in known if name not in _WORDS]
    if quantities is None:
        moves = table["change"].groupby("quantity").last()[labels].abs().nlargest(3)
        quantities = [name for name in known if name in (*moves.index, "changed", "unanimous")]
    names = [quantities] if isinstance(quantities, str) else list(quantities)
    if strangers := [name for name in names if name not in known]:
        raise unknown("quantity", strangers[0], known)
    if "rounds" in names and len(names) > 1:
        raise HawkdoveError("Rounds are not a share of meetings. Plot them alone: quantities='rounds'.")
    fills = {k: FAINT if v == NEUTRAL else v for k, v in zip(labels, colours(len(labels)), strict=True)}
    fills |= {"changed": INK, "unanimous": UNORDERED[0], "tied": UNORDERED[3], "rounds": INK}
    fills |= {"accuracy": UNORDERED[1], "decision_accuracy": UNORDERED[2]}
    markers = {"changed": "o", "unanimous": "s"} | dict(zip(labels[:1] + labels[-1:], "v^", strict=False))
    scale = 1 if names == ["rounds"] else 100
    with panel(ax, 2.7, notes_of(table, notes)) as ax:
        ax.axhline(0, color=FAINT, linewidth=0.6)
        lines = []
        for i, name in enumerate(names):
            rows = table.xs(name, level="quantity").reindex(columns=[*_EFFECT, "real"]) * scale
            x = rows.index.to_numpy() + 0.09 * (i - np.mean(range(len(names))))
            ax.vlines(x, rows["low"], rows["high"], color=fills[name], linewidth=0.8)
            lines += ax.plot(
                x, rows["change"], color=fills[name], marker=markers.get(name, "D"), ms=4, gid=name
            )
            if reruns:
                ax.plot(x, rows["real"], "X", mfc=fills[name], mec="white", ms=7, mew=0.7, gid=f"real {name}")
        words = [_WORDS.get(name, name) for name in names]
        if reruns:
            lines += ax.plot([], [], "X", color=FAINT, ms=6, mew=0)
            words.append("Real rerun")
        ax.set(
            xlabel="Members added",
            ylabel="Change in rounds" if scale == 1 else "Change in share of meetings (points)",
        )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        legend(ax, lines, words, 2 if len(words) == 4 else 3)
    return figure_of(ax)
