"""`table`: a result as LaTeX, Markdown or CSV, with its notes.

Rows are laid out here, because tabulate and pandas' Styler make a long table take 1.6 to 9 times as long.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from beliefs.caveats import concerning
from beliefs.errors import HawkdoveError, listing, unknown, whole
from beliefs.results import noted, notes_in
from hawkdove.export import markup, table_files

_SUFFIXES = {".tex": "latex", ".md": "markdown", ".csv": "csv"}
_HEADINGS = {"p_hawkish": "P(hawkish)", "p_value": "p", "f1": "F1", "mse": "MSE", "hold_mse": "Hold MSE"}
LONG = 45
"""A LaTeX table with more rows than this runs over several pages."""


class Text(str):
    """Exported text, which shows as it would print."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Grid:
    """A table as readers see it, in plain text."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    notes: list[str]


def frame_of(result: Any) -> pd.DataFrame:
    """A table itself, a fit's agents, a scenario's summary or a prediction's meetings."""
    if isinstance(result, pd.Series):
        return result.to_frame()
    if isinstance(result, pd.DataFrame):
        return result
    if isinstance(result, dict):
        raise HawkdoveError(
            f"This result holds several tables. Pick one of {listing(result)}, as in result[name]."
        )
    for name in ("agents", "summary", "meetings"):
        if callable(method := getattr(result, name, None)):
            return method()
    raise HawkdoveError(
        f"A table is made from a DataFrame, a fit or a scenario, not a {type(result).__name__}."
    )


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """With the index as columns unless it only numbers the rows, and one line of headings."""
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame]
    counting = not any(frame.index.names) and pd.api.types.is_integer_dtype(frame.index)
    body = pd.DataFrame(frame).set_axis(names, axis=1)
    if counting:
        return body.reset_index(drop=True)
    return body.reset_index(names=[str(name or "") for name in frame.index.names], allow_duplicates=True)


def _cell(value: Any, digits: int) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Real):
        return f"{value:{'d' if isinstance(value, Integral) else f'z.{digits}f'}}".replace("-", "−")
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def _heading(name: str, ours: bool) -> str:
    return _HEADINGS.get(name) or (name[:1].upper() + name[1:].replace("_", " ") if ours else name)


def _joined(frame: pd.DataFrame, digits: int) -> list[tuple[str, bool, list[str]]]:
    """Each column's name, whether it holds numbers, and its cells, with intervals after their estimates."""
    names, found = list(frame.columns), []
    cells = [[_cell(value, digits) for value in frame.iloc[:, i].astype(object)] for i in range(len(names))]
    for i, name in enumerate(names):
        stem, _, end = name.rpartition("_")
        low, high = (f"{stem}_{side}".removeprefix("_") for side in ("low", "high"))
        numeric = pd.api.types.is_numeric_dtype(frame.iloc[:, i])
        if end not in ("low", "high") or not {low, high} <= set(names) or not numeric:
            found.append((name, numeric, cells[i]))
        elif end == "low":
            spans = [a and f"[{a}, {b}]" for a, b in zip(cells[i], cells[names.index(high)], strict=True)]
            owners = [stem] if stem else ["change", "predicted", "probability"]
            at = next((j for j, column in enumerate(found) if column[0] in owners), None)
            if at is None:
                found.append((stem or "interval", True, spans))
            else:
                both = zip(found[at][2], spans, strict=True)
                found[at] = found[at][0], True, [f"{value} {span}".strip() for value, span in both]
    return found


def grid(frame: pd.DataFrame, digits: int = 2) -> Grid:
    """Rounded, with intervals in brackets, and without columns that are wholly empty."""
    columns = [column for column in _joined(_flat(frame), digits) if any(column[2]) or frame.empty]
    labels = frame.columns.name == "label"
    return Grid(
        [_heading(name, not labels or name not in frame) for name, _, _ in columns],
        [numeric for _, numeric, _ in columns],
        [list(row) for row in zip(*(cells for _, _, cells in columns), strict=True)],
        list(frame.attrs.get("notes", ())),
    )


def _markdown(shown: Grid, caption: str | None) -> str:
    rows = [[markup.markdown(cell) for cell in row] for row in (shown.headings, *shown.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    looks = list(zip(widths, shown.numeric, strict=True))
    rows.insert(1, ["-" * (width - 1) + (":" if numeric else "-") for width, numeric in looks])
    lines = [
        " | ".join(
            f"{cell:{'>' if right else '<'}{width}}" for cell, (width, right) in zip(row, looks, strict=True)
        )
        for row in rows
    ]
    parts = [f"Table: {markup.markdown(caption)}"] if caption else []
    parts.append("\n".join(f"| {line} |" for line in lines))
    return "\n\n".join([*parts, *(f"Note: {markup.markdown(note)}" for note in shown.notes)]) + "\n"


def _latex(shown: Grid, caption: str | None, label: str | None) -> str:
    head, *body = (" & ".join(map(markup.latex, row)) + r" \\" for row in (shown.headings, *shown.rows))
    layout = "{" + "".join("r" if numeric else "l" for numeric in shown.numeric) + "}"
    title = [rf"\caption{{{markup.latex(caption or '')}}}" + (rf"\label{{{label}}}" if label else "")]
    title *= bool(caption or label)
    said = " ".join(map(markup.latex, shown.notes))
    notes = [rf"\par\smallskip\noindent\parbox{{\linewidth}}{{\footnotesize\emph{{Notes:}} {said}}}"] * bool(
        said
    )
    top = [r"\toprule", head, r"\midrule"]
    if len(body) > LONG:
        lines = [
            r"% Needs \usepackage{booktabs,longtable}",
            r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}",
        ]
        lines += [r"\begin{longtable}" + layout, *(line + r" \\" for line in title), *top, r"\endfirsthead"]
        lines += [
            *top,
            r"\endhead",
            r"\bottomrule",
            r"\endfoot",
            *body,
            r"\end{longtable}",
            *notes,
            r"\endgroup",
        ]
    else:
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}[htbp]",
            r"\centering\small",
            *title,
        ]
        lines += [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\begin{tabular}" + layout,
        ]
        lines += [*top, *body, r"\bottomrule", r"\end{tabular}}", *notes, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _csv(frame: pd.DataFrame) -> str:
    flat = _flat(frame)
    if notes := frame.attrs.get("notes"):
        flat.insert(flat.shape[1], "notes", pd.Series([" ".join(notes)]), allow_duplicates=True)
    for i, kind in enumerate(flat.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            flat.isetitem(i, flat.iloc[:, i].astype(object).map(markup.spreadsheet))
    return flat.rename(columns=markup.spreadsheet).to_csv(index=False, lineterminator="\r\n")


def _chosen(frame: pd.DataFrame, columns: Sequence[str] | str) -> pd.DataFrame:
    """These columns with their intervals, and the marks of terms that rest on the prior."""
    kept = []
    for name in [columns] if isinstance(columns, str) else columns:
        ends = ["low", "high"] if name in ("change", "predicted", "probability") else []
        if not (some := [each for each in (name, f"{name}_low", f"{name}_high", *ends) if each in frame]):
            raise unknown("column", name, frame.columns)
        kept += some
    if "on_prior" in frame:
        marks = frame["on_prior"].map(lambda terms: ", ".join(t for t in str(terms).split(", ") if t in kept))
        frame, kept = frame.assign(on_prior=marks), kept + ["on_prior"] * bool(marks.any())
    return noted(frame[list(dict.fromkeys(kept))], concerning(kept, notes_in(frame)))


def table(
    result: Any,
    to: str | PathLike[str] = "markdown",
    *,
    columns: Sequence[str] | str | None = None,
    digits: int = 2,
    caption: str | None = None,
    label: str | None = None,
) -> str:
    """Export a result with its notes, and return the text.

    LaTeX and Markdown are for reading: rounded, with each interval in brackets after its estimate. CSV keeps
    every column and digit, with the notes in a last column.

    Args:
        result: Any DataFrame; a fit, for its agents; or a scenario, for its summary.
        to: ``"latex"``, ``"markdown"`` or ``"csv"``, or a file to write that ends in .tex, .md or .csv.
            It may replace an earlier export, but no other file.
        columns: Only these, each with its interval.
        caption: Plain text, for LaTeX and Markdown.
        label: For LaTeX's ``\\ref``.
    """
    whole(0, digits=digits)
    path = None if to in _SUFFIXES.values() else Path(to).expanduser()
    kind = to if path is None else _SUFFIXES.get(path.suffix.lower())
    if kind is None:
        raise HawkdoveError(
            f"Cannot export to {str(to)!r}. Give 'latex', 'markdown' or 'csv', "
            "or a file ending in .tex, .md or .csv."
        )
    if label and set(label) & set("\\{}%#~\n"):
        raise HawkdoveError(f"LaTeX cannot take the label {label!r}. Write one like 'tab:agents'.")
    every = frame_of(result)
    frame = every if columns is None else _chosen(every, columns)
    if kind == "csv":
        text = _csv(frame)
    else:
        shown = grid(frame, digits)
        text = _latex(shown, caption, label) if kind == "latex" else _markdown(shown, caption)
    if path is not None:
        table_files.write(path, text, str(kind), every)
    return Text(text)
