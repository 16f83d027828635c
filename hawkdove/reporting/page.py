"""`report`: one self-contained HTML page on a fit."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hawkdove
from beliefs import outputs
from beliefs.errors import HawkdoveError, whole
from beliefs.log import Log
from beliefs.results import tails
from beliefs.rules import Protocol, Stop
from hawkdove.file_kinds import is_fit, is_journal

if TYPE_CHECKING:
    from inference.result import Fit

SIMULATED_VOTES = 4_000_000
"""The scenario and the check use 400 draws, or as few as 100 to keep draws times votes near this."""
_NO_STOP = (
    "The log does not show its stop rule, so no debates were simulated. "
    "State one with --stop, or stop= in Python, for a scenario and a predictive check."
)
REPORT = outputs.Kind(
    "a report", lambda path: b'<meta name="generator" content="hawkdove ' in outputs.head(path)
)


def check_request(out: Path, debates: int) -> None:
    """Refuse, before any work, a page that cannot be written or that would replace another kind of file."""
    whole(0, debates=debates)
    if out.suffix.lower() not in (".html", ".htm"):
        raise HawkdoveError(f"Cannot write {out}: name a file that ends in .html.")
    outputs.check(out, REPORT)


@contextmanager
def remarks() -> Iterator[list[str]]:
    """Collect the warnings of reading a log for the page, and still issue them."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notes
    for text in dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning):
        notes.append(text)
        warnings.warn(text, stacklevel=3)


def journal_scores(source: Any, data: Any, level: float, seed: int) -> dict[str, Any]:
    """A run's scores under their heading, if the source is a journal that can be scored."""
    if not is_journal(source):
        if data is not None:
            raise HawkdoveError("data is for scoring a run's journal. Leave it out for a log or a fit.")
        return {}
    try:
        return {"Against the real decisions": hawkdove.score(source, data, level=level, seed=seed)}
    except HawkdoveError as error:
        if data is not None:
            raise
        warnings.warn(f"The run is not scored. {error}", stacklevel=2)
        return {}


def _fitted(source: Any, seed: int, options: dict[str, Any]) -> "Fit":
    saved = isinstance(source, Path) and is_fit(source)
    if not saved and not isinstance(source, hawkdove.Fit):
        return hawkdove.fit(
            source if isinstance(source, Log) else hawkdove.read_log(source), seed=seed, **options
        )
    if options:
        raise HawkdoveError(
            f"This is already fitted, so {next(iter(options))}= cannot apply. Give the log instead."
        )
    return hawkdove.load(source) if saved else source


def _draws(fit: "Fit") -> int:
    return min(max(SIMULATED_VOTES // len(fit.log.votes), 100), 400)


def _one_more_hawk(fit: "Fit", level: float, seed: int, stop: Stop | None) -> dict[str, Any]:
    """The effect of a copy of the first arm's most hawkish member."""
    agents, arms = fit.agents(), fit.design.roster.arms
    agents = agents.xs(arms[0]) if len(arms) > 1 else agents
    if not fit.log.ordered or not (agents["p_hawkish"] > 0.5).any():
        return {}
    hawk = agents.loc[agents["p_hawkish"] > 0.5, "lean"].idxmax()
    title = f"Adding a copy of {hawk}" + (f" to the arm {arms[0]}" if len(arms) > 1 else "")
    newcomer = hawkdove.Agent(f"copy of {hawk}", like=hawk)
    scenario = fit.what_if(newcomer, seed=seed, arm=arms[0] or None, stop=stop, draws=_draws(fit))
    return {title: scenario.summary(level)}


def _simulated(
    fit: "Fit", results: Mapping[str, Any], level: float, seed: int, stop: Stop | None
) -> tuple[dict[str, Any], Any]:
    """A scenario unless the results hold one, and the predictive check or else why there is none."""
    if stop is None and fit.log.protocol.stop == "unknown":
        return {}, _NO_STOP
    asked = any(
        isinstance(r, hawkdove.Scenario) or "scenario" in getattr(r, "columns", ()) for r in results.values()
    )
    try:
        check = hawkdove.check(fit, level, seed, stop=stop, draws=_draws(fit))
        return {} if asked else _one_more_hawk(fit, level, seed, stop), check
    except HawkdoveError as error:
        return {}, f"No debates were simulated. {error}"


def _render(**facts: Any) -> str:
    import jinja2

    from hawkdove.palette import colours

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("hawkdove.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("report.html").render(colours=colours, version=hawkdove.__version__, **facts)


def report(
    source: Any,
    out: str | PathLike[str] = "report.html",
    *,
    results: Mapping[str, Any] | None = None,
    title: str | None = None,
    notes: Iterable[str] = (),
    debates: int = 100,
    data: Any = None,
    stop: Stop | None = None,
    level: float = 0.9,
    seed: int = 0,
    **options: Any,
) -> Path:
    """Write a page of findings, figures, transcripts and diagnostics, and return its path.

    Args:
        source: A fit or its file; or a log, its file or a run's journal, which is fitted first.
        results: Further sections by heading: scenarios, scores, figures, or tables such as a sweep, an
            influence or a backtest. Without a scenario among them, the report adds a copy of the chief hawk.
        notes: Remarks to put at the top.
        debates: The most transcripts to show.
        data: A folder of FOMC tables, for scoring a journal.
        stop: The stop rule to simulate, where the log's cannot be reproduced.
        options: Passed to `fit`.
    """
    from hawkdove.export import methods
    from hawkdove.plot.beliefs import switches
    from hawkdove.plot.canvas import offscreen
    from hawkdove.reporting import sections, transcript

    path = Path(out).expanduser()
    check_request(path, debates)
    tails(level)
    whole(0, seed=seed)
    Protocol(1, stop or "never")
    if not isinstance(results, Mapping | None):
        raise HawkdoveError(
            "Give results as a mapping from heading to result, such as {'Two hawks': scenario}."
        )
    source = Path(source).expanduser() if isinstance(source, str | PathLike) else source
    with remarks() as read:
        scores, fit = journal_scores(source, data, level, seed), _fitted(source, seed, options)
    results, beliefs = {**scores, **(results or {})}, fit.beliefs()
    counts = fit.log.outcomes(), switches(fit.log.votes)
    scenario, check = _simulated(fit, results, level, seed, stop)
    with offscreen():
        parts = [
            sections.members(fit, level),
            sections.beliefs(fit, beliefs, *counts),
            *(sections.of_result(name, result, level) for name, result in (scenario | results).items()),
            sections.model(fit, check),
        ]
    page = _render(
        fit=fit,
        title=title or "A committee's beliefs",
        notes=list(dict.fromkeys([*([notes] if isinstance(notes, str) else notes), *read])),
        level=level,
        sections=parts,
        transcripts=transcript.transcripts(fit, beliefs, *counts, debates),
        data=methods.data(fit),
        methods=methods.methods(fit),
    )
    with outputs.replacing(path, REPORT) as draft:
        draft.write_text(page, "utf-8", errors="replace")
    return path
