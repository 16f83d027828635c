"""The sections of a report: for each kind of result, its findings, figures and tables."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from beliefs.caveats import for_readers
from beliefs.results import notes_in
from hawkdove import plot
from hawkdove.export import findings
from hawkdove.export.tables import Grid, frame_of, grid
from hawkdove.plot.beliefs import debate_of, liveliest, mean_moves, untested_members
from hawkdove.plot.members import about_leans
from inference.analysis.attribution import attribution

if TYPE_CHECKING:
    from inference.result import Fit

MOST_ROWS = 500
ATTRIBUTED_VOTES = 20_000
"""A larger log's attribution is averaged over evenly spaced meetings with about this many votes."""


@dataclass(frozen=True)
class Picture:
    """A figure as an address that holds it."""

    source: str
    inches: float
    caption: str


@dataclass(frozen=True)
class Section:
    """One heading of the page. Its ``findings`` and ``caveats`` also open the page."""

    title: str
    findings: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: dict[str, Grid] = field(default_factory=dict)


def picture(figure: Figure, caption: str) -> Picture:
    """As SVG with real text, so that the browser's fonts supply any script that matplotlib's lack."""
    file = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hawkdove"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Picture(
        f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}",
        figure.get_figwidth(),
        caption,
    )


def _readers_notes(frame: pd.DataFrame) -> list[str]:
    return [*for_readers(notes_in(frame))]


def _grid(frame: pd.DataFrame, digits: int = 2) -> Grid:
    shown = grid(frame.head(MOST_ROWS), digits)
    cut = [f"The first {MOST_ROWS} of {len(frame):,} rows."] * (len(frame) > MOST_ROWS)
    return replace(shown, notes=_readers_notes(frame) + cut)


def members(fit: "Fit", level: float) -> Section:
    """Leans and stances."""
    agents, bars = fit.agents(level), f"{100 * level:g}% intervals"
    pictures = [
        picture(plot.leans(agents, notes=False), f"Leans, with {bars}. Only their differences have meaning."),
        picture(
            plot.stances(fit, notes=False), "Each member's belief before any debate, averaged over meetings."
        ),
    ]
    tables = {"Members": _grid(agents)}
    if fit.design.options.drift and fit.log.ordered:
        caption = f"Leans against the colleagues then sitting, with {bars}, for those who sat longest."
        pictures.append(picture(plot.drift(fit, level=level, notes=False), caption))
        tables["Leans by period"] = _grid(fit.drift(level))
    title = "Who is a hawk" if fit.log.ordered else "Who leans which way"
    return Section(
        title, findings.leans(fit, agents, level), _readers_notes(about_leans(agents)), pictures, tables
    )


def beliefs(fit: "Fit", behind: pd.DataFrame, outcomes: pd.DataFrame, switches: pd.Series) -> Section:
    """What moves beliefs, and the liveliest debate."""
    meetings = fit.log.meetings[:: -(-len(fit.log.votes) // ATTRIBUTED_VOTES)]
    table, untested = attribution(fit, meetings), untested_members(fit)
    said = findings.debates(fit, outcomes, switches)
    said += findings.moves(fit, table, untested[fit.design.roster.member[table.index]])
    caption = "How far each part moved a member's beliefs, on average"
    caption += "." if len(meetings) == len(outcomes) else f" at {len(meetings):,} evenly spaced meetings."
    lively = liveliest(fit.log.votes)[0]
    pictures = [
        picture(mean_moves(fit, table, notes=False), caption),
        picture(
            debate_of(fit, behind[behind["meeting"] == lively], notes=False),
            f"Meeting {lively}: each belief as a bar, then the vote.",
        ),
    ]
    return Section("What moves beliefs", said, [], pictures)


def model(fit: "Fit", check: pd.DataFrame | str) -> Section:
    """The predictive check, or why there is none, and the emission."""
    emission = picture(plot.emission(fit, notes=False), "The probability of each vote, given the stance.")
    if isinstance(check, str):
        return Section("Does the model fit", [], [check], [emission])
    checked = of_result("Does the model fit", check, 0.9)
    return replace(checked, pictures=[*checked.pictures, emission])


def _of_scores(title: str, scores: Mapping[str, pd.DataFrame]) -> Section:
    tables = {name.capitalize(): _grid(frame, 4 if "mse" in frame else 2) for name, frame in scores.items()}
    if "confusion" not in scores:
        return Section(title, tables=tables)
    caption = f"The decisions of the arm {scores['confusion'].index[0][0]}, against the real ones."
    figure = picture(plot.confusion(scores, notes=False), caption)
    return Section(title, findings.scores(scores["scores"]), tables["Scores"].notes, [figure], tables)


def of_result(title: str, result: Any, level: float) -> Section:
    """A figure, scores, a scenario, or any table, with the plot and the words that suit it."""
    if isinstance(result, Figure):
        return Section(title, pictures=[picture(result, title)])
    if isinstance(result, Mapping):
        return _of_scores(title, result)
    frame = result.summary(level) if hasattr(type(result), "summary") else frame_of(result)
    columns, said = set(frame.columns), []
    drawn: tuple[Callable[..., Figure], str] | None = None
    if {"baseline", "scenario", "change", "low", "high"} <= columns:
        if frame.index.nlevels == 1:
            said, drawn = findings.effect(title, frame), (plot.scenario, "The scenario against its baseline.")
        elif frame.index.names == ["added", "quantity"]:
            most = frame.index.get_level_values("added").max()
            said = findings.effect(f"With {most} added", frame.xs(most))
            drawn = plot.sweep, "The change from the baseline as members are added, with intervals."
    elif {"observed", "predicted", "low", "high"} <= columns:
        whose = "the logged debates" if "p_value" in columns else "the real rerun"
        said = findings.predictions(frame, whose)
        drawn = (
            plot.check,
            f"Statistics of {whose} against their predicted intervals. Each row has its own scale.",
        )
    elif {"changed", "changed_low", "changed_high"} <= columns:
        drawn = (
            plot.influence,
            "The share of a member's meetings that would be decided differently without it.",
        )
    pictures = [picture(drawn[0](frame, notes=False), drawn[1])] if drawn else []
    return Section(title, said, _readers_notes(frame), pictures, {"Numbers": _grid(frame, 3)})
