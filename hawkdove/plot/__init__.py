"""Figures at a journal column's width. Each function returns a matplotlib `Figure`.

Give ``ax`` to draw into a figure of your own. ``notes=False`` leaves the result's notes to your caption;
the warning of a fit that has not converged is always drawn.
"""

from hawkdove.palette import SCALE, colours
from hawkdove.plot.beliefs import attribution, debate
from hawkdove.plot.checks import backtest, chains, check, confusion
from hawkdove.plot.members import drift, emission, influence, leans, stances
from hawkdove.plot.scenarios import scenario, sweep

__all__ = [
    "SCALE",
    "attribution",
    "backtest",
    "chains",
    "check",
    "colours",
    "confusion",
    "debate",
    "drift",
    "emission",
    "influence",
    "leans",
    "scenario",
    "stances",
    "sweep",
]
