"""Plots that set a model or a committee against what really happened."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beliefs.caveats import Aside
from beliefs.errors import HawkdoveError, unknown
from beliefs.results import notes_in
from hawkdove.palette import DOVE, FAINT, HAWK, INK, colours
from hawkdove.plot import marks
from hawkdove.plot.canvas import COLUMN, figure_of, footnotes, legend, notes_of, panel, require, sheet, text
from hawkdove.plot.members import as_fit

if TYPE_CHECKING:
    from inference.result import Fit

_PREDICTION = ("observed", "predicted", "low", "high")
_RIVALS = {"unchanged": ("No change", "s"), "head_count": ("Head count", "d")}
_BAND = "#b5d0ea"


def _numbers(observed: float, low: float, high: float) -> str:
    """The observed value and the interval, with more decimals the smaller they are."""
    largest = np.abs(np.nan_to_num([observed, low, high])).max()
    digits = 3 - int(np.searchsorted([0.1, 10, 100], largest, "right"))
    value = "" if np.isnan(observed) else f"{observed:z,.{digits}f}"
    return value + ("" if np.isnan(low) else f"  [{low:z,.{digits}f}, {high:z,.{digits}f}]")


def _against_prediction(table: pd.DataFrame, ax: Axes | None, notes: bool) -> Figure:
    """Rows have different units, so each is stretched over its own numbers, which are written beside it."""
    values = table.reindex(columns=[*_PREDICTION, *_RIVALS]).astype(float)
    least, most = values.min(axis=1), values.max(axis=1)
    x = 0.5 + values.sub((least + most) / 2, axis=0).div((most - least).clip(lower=0.05), axis=0)
    missed = (
        (values["observed"] < values["low"] - 1e-9) | (values["observed"] > values["high"] + 1e-9)
    ).to_numpy()
    about = "Each row has its own scale. Bands are the predicted intervals."
    with panel(ax, marks.height(len(table), 0.55), notes_of(table, notes, about)) as ax:
        y = marks.named_rows(
            ax, [name.replace("_", " ") if isinstance(name, str) else name for name in table.index]
        )
        ax.hlines(y, x["low"], x["high"], color=_BAND, linewidth=5.5, gid="intervals")
        keys = {"Predicted": ax.plot(x["predicted"], y, "|", color=DOVE, ms=6.5, mew=1.2)[0]}
        for column, (name, marker) in _RIVALS.items():
            if values[column].notna().any():
                keys[name] = ax.plot(x[column], y, marker, mfc="none", mec=FAINT, ms=5.5, mew=0.7)[0]
        keys["Observed"] = ax.plot(x["observed"][~missed], y[~missed], "o", color=INK, ms=3.2, gid="held")[0]
        if missed.any():
            keys["Outside"] = ax.plot(
                x["observed"][missed], y[missed], "X", color=HAWK, mew=0, ms=5.5, gid="missed"
            )[0]
        cells = [_numbers(row.observed, row.low, row.high) for row in values.itertuples()]
        marks.right_column(ax, cells, "Observed [interval]")
        ax.set(xlim=(-0.08, 1.08), xticks=[])
        ax.spines["bottom"].set_visible(False)
        legend(ax, list(keys.values()), keys, 2 if len(keys) == 4 else 3)
    return figure_of(ax)


def backtest(result: pd.DataFrame, ax: Axes | None = None, *, notes: bool = True) -> Figure:
    """A real rerun against its prediction, "nothing changes" and a head count, from `backtest`."""
    return _against_prediction(require(result, "hd.backtest(fit, rerun)", *_PREDICTION), ax, notes)


def check(result: pd.DataFrame, ax: Axes | None = None, *, notes: bool = True) -> Figure:
    """The log's statistics against those of debates simulated from the fit, from `check`."""
    return _against_prediction(require(result, "hd.check(fit)", *_PREDICTION), ax, notes)


def confusion(
    scores: Mapping[str, pd.DataFrame] | pd.DataFrame,
    arm: str | None = None,
    ax: Axes | None = None,
    *,
    notes: bool = True,
) -> Figure:
    """One arm's decisions against the real ones, from `score`. The default is the first arm."""
    if isinstance(scores, Mapping) and "confusion" not in scores:
        raise HawkdoveError(
            "These scores have no confusion matrix. If the run's protocol has its own tables, "
            "score its log: hd.read_log(...)."
        )
    table = require(scores["confusion"] if isinstance(scores, Mapping) else scores, "hd.score(...)")
    if table.index.names[-1] != "actual":
        raise HawkdoveError("This plot takes the result of hd.score(...), or its 'confusion' table.")
    about = "Meetings, shaded by their share of the row."
    if table.index.nlevels > 1:
        arms = table.index.unique("arm")
        if (arm := arms[0] if arm is None else arm) not in arms:
            raise unknown("arm", arm, arms)
        table, about = table.xs(arm), f"Arm: {arm}. {about}"
    counts = table[[name for name in table if f"{name}_low" in table] or list(table)]
    # The first of the scores' notes is their own legend.
    caveats = notes_in(scores["scores"])[1:] if isinstance(scores, Mapping) else []
    caveats = [note for note in caveats if not isinstance(note.caveat, Aside)]
    with panel(ax, marks.height(2 * len(counts), 0.7), notes_of(table, notes, about, *caveats)) as ax:
        marks.matrix(ax, counts.div(counts.sum(axis=1), axis=0), counts)
        ax.set(xlabel="Committee's decision", ylabel="Real decision")
    return figure_of(ax)


def chains(fit: "Fit", terms: Sequence[str] | str | None = None, *, notes: bool = True) -> Figure:
    """ArviZ's rank plot of each chain, for the model's shared ``terms``. Chains that agree stay near zero."""
    import arviz_plots
    import xarray as xr

    posterior = as_fit(fit).idata["posterior"].dataset
    single = [str(name) for name, values in posterior.items() if values.ndim == 2]
    names = single if terms is None else [terms] if isinstance(terms, str) else list(terms)
    if strangers := [name for name in names if name not in single]:
        raise unknown("shared term", strangers[0], single)
    if posterior.sizes["chain"] < 2 or not names:
        raise HawkdoveError("Ranks compare chains, for a shared term. Fit with chains=2 or more.")
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    said = [
        fit.diagnostics.warning,
        "One line per chain: its ranks' distribution less the uniform one. Chains that agree stay near zero.",
    ]
    with sheet(COLUMN * min(columns, 2), 0.3 + 1.3 * rows, footnotes(said, notes)) as figure:
        axes = {name: figure.add_subplot(rows, columns, i + 1) for i, name in enumerate(names)}
        data = posterior[names]
        viz = xr.DataTree.from_dict({"/": xr.Dataset({"figure": xr.DataArray(np.array(figure, object))})})
        viz["plot"] = xr.Dataset({name: xr.DataArray(np.array(ax, object)) for name, ax in axes.items()})
        collection = arviz_plots.PlotCollection(
            data,
            viz,
            aes={"color": ["chain"]},
            backend="matplotlib",
            color=colours(data.sizes["chain"], False),
        )
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # xarray's, to ArviZ
            tree = xr.DataTree.from_dict({"posterior": data})
            arviz_plots.plot_rank(tree, plot_collection=collection)
        for name, ax in axes.items():
            ax.set_title(text(name.replace("_", " ")))
    return figure
