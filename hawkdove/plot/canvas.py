"""The sheet that every plot is drawn on: its size, type, notes and treatment of users' text."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby
from typing import Any, cast

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beliefs.caveats import Note, Remark, Said, for_readers
from beliefs.errors import HawkdoveError
from beliefs.results import notes_in
from hawkdove.export import markup
from hawkdove.palette import FAINT, HAWK

COLUMN = 3.4
"""A journal column's width, in inches."""
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "figure.dpi": 150,
}
_FOR_PRINT: dict[Any, Any] = {"savefig.dpi": 300, "pdf.fonttype": 42, "ps.fonttype": 42}
_NOTE_POINTS = 6.5
_offscreen = ContextVar("offscreen", default=False)


def _unless_set(settings: dict[Any, Any]) -> Any:
    """A context with these settings, but for those that the user has changed from matplotlib's own."""
    return mpl.rc_context({k: v for k, v in settings.items() if mpl.rcParams[k] == mpl.rcParamsDefault[k]})


class Sheet(Figure):
    """A figure that saves at print quality, and shows once in a notebook rather than twice."""

    def savefig(self, *args: Any, **options: Any) -> None:
        """As matplotlib's, with 300 dots per inch and the TrueType fonts that journals ask for."""
        with _unless_set(_FOR_PRINT):
            super().savefig(*args, **options)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        if "inline" in mpl.get_backend():
            from matplotlib import pyplot

            pyplot.close(self)
        return {}


@contextmanager
def offscreen() -> Iterator[None]:
    """Keep new figures out of pyplot, for writing to files."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


def text(name: object, most: int = 30) -> str:
    """A name as matplotlib must be given it to draw it as it is, shortened in the middle if long."""
    plain = markup.one_line(": ".join(map(str, name)) if isinstance(name, tuple) else name)
    if len(plain) > most:
        plain = f"{plain[: most // 2]}…{plain[-((most - 1) // 2) :]}"
    return markup.latex(plain) if mpl.rcParams["text.usetex"] else plain.replace("$", r"\$")


def directed(title: str) -> str:
    """The title of an axis that runs from dove to hawk."""
    return "\N{EM SPACE}".join(text(part) for part in ("← dovish", title, "hawkish →"))


class Key(Remark):
    """What a mark in a plot means. It stays for as long as the mark does."""


def _is_warning(note: Note) -> bool:
    return note.caveat.is_warning


def footnotes(said: Iterable[Said], wanted: bool) -> list[Note]:
    """What to write under a plot. Warnings come first, and they and keys stay even if notes are not wanted."""
    kept = [n for n in for_readers(said) if wanted or _is_warning(n) or isinstance(n.caveat, Key)]
    return sorted(kept, key=_is_warning, reverse=True)


def notes_of(table: pd.DataFrame, wanted: bool, *ours: Said) -> list[Note]:
    """The `footnotes` of a plot of this table: the plot's own, then the table's."""
    return footnotes([*ours, *notes_in(table)], wanted)


def require(table: object, source: str, *columns: str) -> pd.DataFrame:
    """The table, if it is of the kind that ``source`` returns."""
    if not isinstance(table, pd.DataFrame) or not set(columns) <= set(table.columns):
        raise HawkdoveError(f"This plot takes the result of {source}, not this {type(table).__name__}.")
    if table.empty:
        raise HawkdoveError("The table has no rows to plot.")
    return table


def _footer(notes: Sequence[Note], inches: float) -> tuple[str, dict[str, Any]]:
    letters = max(int(inches * 72 / (_NOTE_POINTS * 0.59)), 20)
    paragraphs = [" ".join(some) for _, some in groupby(notes, _is_warning)]
    lines = [text(line, letters) for paragraph in paragraphs for line in textwrap.wrap(paragraph, letters)]
    colour = HAWK if any(map(_is_warning, notes)) else FAINT
    return "\n".join(lines), {"fontsize": _NOTE_POINTS, "color": colour, "ha": "left", "gid": "notes"}


@contextmanager
def sheet(width: float, height: float, notes: Sequence[Note]) -> Iterator[Figure]:
    """A new figure in the house style, with notes at its foot."""
    footer, look = _footer(notes, width)
    size = width, height + len(footer.splitlines()) * 1.2 * _NOTE_POINTS / 72
    with _unless_set(_STYLE):
        if _offscreen.get():
            figure: Figure = Sheet(size, layout="constrained")
        else:
            from matplotlib import pyplot

            figure = pyplot.figure(figsize=size, layout="constrained", FigureClass=Sheet)
        if footer:
            figure.supxlabel(footer, x=0.04 / width, **look)
        yield figure
        for ax in figure.axes:  # ticks are made when drawn, and copy the first one's style
            _ = ax.xaxis.majorTicks, ax.yaxis.majorTicks


@contextmanager
def panel(ax: Axes | None, height: float, notes: Sequence[Note], width: float = COLUMN) -> Iterator[Axes]:
    """The user's axes in the user's style, or those of a new figure; either way with the notes below."""
    if ax is None:
        with sheet(width, height, notes) as figure:
            yield (own := figure.add_subplot())
            own.xaxis.label.set_wrap(True)
        return
    yield ax
    footer, look = _footer(notes, 0.75 * ax.bbox.width / figure_of(ax).dpi)
    if footer:
        below = "axes fraction", ax.xaxis.label
        ax.annotate(footer, (0, 0), (0, -5), xycoords=below, textcoords="offset points", va="top", **look)


def figure_of(ax: Axes) -> Figure:
    """The whole figure, even from a subfigure's axes."""
    return cast(Figure, ax.get_figure(root=True))


def legend(ax: Axes, handles: Sequence[Any], names: Iterable[object], columns: int | None = None) -> None:
    """A key above the axes, flush with their right edge, in as many of the columns as fit."""
    labels = [text(name) for name in names]
    room = int(18 * figure_of(ax).get_figwidth() / (max(map(len, labels)) + 4))
    ax.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=max(min(columns or 4, room), 1),
        frameon=False,
        borderaxespad=0.1,
        borderpad=0.2,
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=0.9,
    )
