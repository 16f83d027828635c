"""The options of a fit, shared by every command that takes a log or a saved fit."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hawkdove
from hawkdove.commands.reading import add_log_options, log_from
from hawkdove.file_kinds import is_fit

if TYPE_CHECKING:
    from inference.result import Fit

_OPTIONS = (
    "model",
    "method",
    "stances",
    "emission",
    "slopes",
    "speaker_weights",
    "drift",
    "chains",
    "draws",
    "warmup",
    "retries",
)


def add_fit_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `fit_from` reads, those of the log included."""
    add_log_options(parser)
    add = parser.add_argument_group("fitting").add_argument
    add("--model", choices=["full", "lemma2", "no-peers"], help="default: full")
    add("--method", choices=["nuts", "approximate"], help="default: nuts; approximate is for very large logs")
    add("--seed", type=int, default=0, help="default: 0")
    add("--stances", type=int, metavar="K", help="default: 5, or one per label if there are more")
    add("--emission", choices=["shared", "persona"], help="P(vote | stance) for all, or per persona")
    add("--slopes", choices=["shared", "persona", "arm"], help="whose response to the evidence may differ")
    add("--speaker-weights", action="store_true", default=None, help="let some speakers count for more")
    add("--drift", metavar="smooth|COLUMN", help="let leans move from year to year, or by a column's periods")
    add("--chains", type=int, metavar="N", help="default: 4")
    add("--draws", type=int, metavar="N", help="per chain (default: 1000)")
    add("--warmup", type=int, metavar="N", help="per chain (default: 160)")
    add("--retries", type=int, metavar="N", help="further tries if the fit has not converged (default: 3)")
    add("--quiet", action="store_true", help="show no progress bar")


def fit_options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `fit` that the user gave."""
    return {name: getattr(args, name) for name in _OPTIONS if getattr(args, name) is not None}


def fit_from(path: str | Path, args: argparse.Namespace) -> "Fit":
    """Open the saved fit at ``path``, or fit the log there."""
    if not is_fit(path):
        log = log_from(path, args)
        return hawkdove.fit(log, seed=args.seed, progress=not args.quiet, **fit_options(args))
    plain = argparse.ArgumentParser()
    add_fit_options(plain)
    defaults = vars(plain.parse_args([]))
    if given := [
        name for name in defaults if name not in ("seed", "quiet") and getattr(args, name) != defaults[name]
    ]:
        option = given[0].replace("_", "-")
        raise hawkdove.HawkdoveError(
            f"{path} is already fitted, so --{option} cannot apply. Give the log instead."
        )
    return hawkdove.load(path)


def refuse_inputs(path: Path, *inputs: str | Path | None) -> None:
    """Refuse an output that would replace one of this command's inputs."""
    if path.exists() and any(source and Path(source).exists() and path.samefile(source) for source in inputs):
        raise hawkdove.HawkdoveError(f"{path} is an input. Choose another name for the output.")


def health(fit: "Fit") -> dict[str, Any]:
    """The diagnostics, for JSON."""
    names, audit = ("ok", "max_rhat", "min_ess", "divergences", "on_prior", "advice"), fit.diagnostics.audit
    return {name: getattr(fit.diagnostics, name) for name in names} | {"audit": audit and audit._asdict()}
