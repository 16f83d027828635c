"""The words in which a briefing gives its numbers, and the masking of dates."""

import re
from collections.abc import Mapping

import pandas as pd

from debate.fomc.indicators import Reading

MASKED_MONTH = "[month]"
_TITLES = {"unemployment": "Unemployment rate", "inflation": "Inflation (CPI, change over 12 months)"}
_MONTH = (
    r"\b(?:(?:January|February|March|April|May|June|July|August|September|October|November|December)\b"
    r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_MASKS = {
    "[date]": re.compile(
        rf"\b\d{{4}}-\d\d-\d\d\b|\b\d\d?/\d\d?/\d{{2,4}}\b|\b9/11\b|{_MONTH}\s+{_DAY}|\b{_DAY}\s+{_MONTH}"
    ),
    MASKED_MONTH: re.compile(_MONTH),
    "[year]": re.compile(
        r"(?<![\d$])(?:19|20)\d\d(?:[-–/]\d\d\b|s\b)?(?!\d)|\bY2K\b|(?<!\w)['’]\d\d\b", re.IGNORECASE
    ),
}


def mask(text: str) -> str:
    """Replace dates, months and years with placeholders."""
    for placeholder, pattern in _MASKS.items():
        text = pattern.sub(placeholder, text)
    return text


def indicators(readings: Mapping[str, Reading], day: pd.Timestamp, masked: bool) -> str:
    """One line per indicator, oldest month first. Years are never named."""

    def figure(month: pd.Period, value: float) -> str:
        ago = (day.to_period("M") - month).n
        when = f"{ago} month{'s' * (ago != 1)} ago" if masked else month.start_time.month_name()
        return f"{when} {'not published' if pd.isna(value) else f'{value:.1f}%'}"

    return "\n".join(
        f"{_TITLES[name]}: {', '.join(figure(*item) for item in reading.values.items())}."
        for name, reading in readings.items()
    )


def rates(decisions: pd.DataFrame, day: pd.Timestamp) -> str:
    """One line per decision, oldest first, dated by the days since."""
    lines = []
    for row in decisions.itertuples():
        target = f"{row.rate_after_upper:.2f}%"
        if row.rate_after_lower < row.rate_after_upper:
            target = f"{row.rate_after_lower:.2f}% to {target}"
        size = f" by {abs(row.change_bp):g} basis points" if abs(row.change_bp) > 0 else ""
        ago = (day - row.date).days
        lines.append(
            f"{ago} day{'s' * (ago != 1)} ago: {row.decision}{size}, leaving the target at {target}."
        )
    return "\n".join(lines)
