"""Marks that several plots share: named rows, intervals, stacked bars and matrices."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from hawkdove.palette import FAINT, INK
from hawkdove.plot.canvas import legend, text

MOST_NAMED = 120
"""Above this many rows, only some are named, and the figure grows no taller."""
_DENSITY = LinearSegmentedColormap.from_list("density", ["#f7f7f7", "#8a8a8a", INK])


def height(rows: int, margins: float = 0.6) -> float:
    """The height in inches of a figure with so many rows."""
    return margins + max(min(rows, MOST_NAMED) * 0.125, min(rows * 0.2, 3.0), 0.6)


def named_rows(ax: Axes, names: Iterable[object], marked: ArrayLike | None = None) -> np.ndarray:
    """Name rows from the top down, with a dagger on those ``marked``, and return their places."""
    labels = [text(name) for name in names]
    if marked is not None:
        labels = [name + " †" * bool(mark) for name, mark in zip(labels, np.asarray(marked), strict=True)]
    places, step = np.arange(len(labels)), -(-len(labels) // MOST_NAMED)
    ax.set_yticks(places[::step], labels[::step])
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    return places


def right_column(ax: Axes, cells: Sequence[str], heading: str) -> None:
    """Text to the right of each row."""
    for y, cell in [(-0.6, heading), *enumerate(cells)]:
        ax.annotate(
            cell,
            (1, y),
            (4, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="bottom" if y < 0 else "center",
            color=FAINT if y < 0 else INK,
            fontsize="small" if y < 0 else None,
            annotation_clip=False,
        )


def intervals(ax: Axes, y: ArrayLike, mean: ArrayLike, low: ArrayLike, high: ArrayLike, fill: Any) -> None:
    """A point with a bar on each row, over a line at zero."""
    ax.axvline(0, color=FAINT, linewidth=0.6, zorder=1)
    ax.grid(axis="y", color="#ececec", linewidth=0.5)
    ax.set_axisbelow(True)
    ax.hlines(y, low, high, color=INK, linewidth=0.9, gid="intervals")
    ax.scatter(mean, y, c=fill, edgecolors=INK, linewidths=0.5, zorder=3, gid="estimates")


def stacked(
    ax: Axes, values: np.ndarray, colours: Sequence[str], x: ArrayLike, y: ArrayLike, thickness: float = 0.72
) -> None:
    """Bars from ``[bar, part]`` that start at ``x``: positive parts run to the right, the others left."""
    values = np.nan_to_num(values)
    ends = np.where(values >= 0, values.clip(min=0).cumsum(1), values.clip(max=0).cumsum(1))
    ends = ends + np.reshape(x, (-1, 1))
    top, bottom = np.asarray(y) - thickness / 2, np.asarray(y) + thickness / 2
    for start, end, colour in zip((ends - values).T, ends.T, colours, strict=True):
        corners = np.array([[start, top], [end, top], [end, bottom], [start, bottom]]).transpose(2, 0, 1)
        ax.add_collection(PolyCollection(list(corners), facecolors=colour, linewidths=0, gid="bars"))
    ax.autoscale_view(scaley=False)


def swatches(ax: Axes, colours: Sequence[str], names: Sequence[str], columns: int | None = None) -> None:
    """A key to these colours. A long scale names only its ends and some steps between."""
    shown = np.linspace(0, len(names) - 1, min(len(names), 12)).round().astype(int).tolist()
    legend(ax, [Patch(color=colours[i]) for i in shown], [names[i] for i in shown], columns)


def matrix(ax: Axes, shares: pd.DataFrame, cells: pd.DataFrame) -> None:
    """Squares shaded by ``shares``, with ``cells`` written in them while they are few enough to read."""
    values = shares.to_numpy(float)
    x, y = np.arange(values.shape[1] + 1) - 0.5, np.arange(len(values) + 1) - 0.5
    ax.pcolormesh(x, y, np.nan_to_num(values), cmap=_DENSITY, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    named_rows(ax, shares.index)
    names = [text(name, 16) for name in shares.columns]
    slanted = max(map(len, names)) * len(names) > 36
    look: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    ax.set_xticks(range(len(names)), names, **look)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if values.shape[1] <= 10 and len(values) <= MOST_NAMED:
        for (row, column), share in np.ndenumerate(values):
            colour = "white" if share > 0.55 else INK
            ax.text(column, row, str(cells.iat[row, column]), ha="center", va="center", color=colour)
