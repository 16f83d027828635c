"""Hawks, doves and counterfactuals from a committee's votes. Names load on first use."""

import importlib
import importlib.util
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "HawkdoveError": "beliefs.errors",
    "Log": "beliefs.log",
    "Protocol": "beliefs.rules",
    "read_log": "hawkdove.logs",
    "example_log": "hawkdove.logs",
    "read_transcripts": "beliefs.io.transcripts",
    "read_evidence": "beliefs.io.evidence",
    "Agent": "beliefs.committee",
    "fit": "inference.fit",
    "Fit": "inference.result",
    "load": "inference.result",
    "Priors": "inference.model.priors",
    "Scenario": "inference.counterfactual.scenario",
    "sweep": "inference.analysis.sweeps",
    "influence": "inference.analysis.sweeps",
    "flip": "inference.analysis.tipping",
    "attribution": "inference.analysis.attribution",
    "backtest": "inference.checks.backtest",
    "contrast": "inference.analysis.contrasts",
    "behaviour": "inference.analysis.behaviour",
    "compare": "inference.checks.comparison",
    "check": "inference.checks.predictive",
    "calibrate": "inference.checks.calibration",
    "table": "hawkdove.export.tables",
    "methods": "hawkdove.export.methods",
    "report": "hawkdove.reporting.page",
    "run": "debate.runs.runner",
    "run_async": "debate.runs.runner",
    "dry_run": "debate.runs.runner",
    "prompts": "debate.runs.runner",
    "draft_profile": "debate.protocols.minifed.drafting",
    "score": "debate.scoring.scores",
}
_MODULES = {"fomc": "debate.fomc", "plot": "hawkdove.plot"}
__all__ = [*_HOMES, *_MODULES]


def _require(package: str) -> None:
    """Refuse to go on if something else on the import path has the name of one of our packages."""
    spec = importlib.util.find_spec(package)
    ours = Path(__file__).resolve().parents[1] / package / "__init__.py"
    if spec is not None and spec.origin is not None and Path(spec.origin).resolve() != ours:
        raise ImportError(
            f"{spec.origin} shadows hawkdove's own {package!r} package. "
            "Rename it, or install hawkdove in an environment without it."
        )


def __getattr__(name: str) -> Any:
    home = _HOMES.get(name) or _MODULES.get(name)
    if home is None:
        raise AttributeError(f"module 'hawkdove' has no attribute {name!r}")
    _require("beliefs")
    _require(home.partition(".")[0])
    module = importlib.import_module(home)
    globals()[name] = module if name in _MODULES else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
