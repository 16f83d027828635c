"""The words in which a briefing gives its numbers, and the masking of dates."""

import re
from collections.abc import Mapping

import pandas as pd

from debate.fomc.indicators import Indicator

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


def mask_dates(text: str) -> str:
    """Replace dates, months and years with placeholders."""
    for placeholder, pattern in _MASKS.items():
        text = pattern.sub(placeholder, text)
    return text


def describe_indicators(readings: Mapping[str, Indicator], day: pd.Timestamp, masked: bool) -> str:
    """One line per indicator, oldest month first. Years are never named."""

    def figure(reading: Indicator, month: pd.Period) -> str:
        ago = (day.to_period("M") - month).n
        when = f"{ago} month{'s' * (ago != 1)} ago" if masked else month.start_time.month_name()
        return f"{when} {_figure(reading, month)}"

    return "\n".join(
        f"{_TITLES[name]}: {', '.join(figure(reading, month) for month in reading.values.index)}."
        for name, reading in readings.items()
    )


def _figure(reading: Indicator, month: pd.Period) -> str:
    value, why = reading.values[month], "the price index of a year earlier is missing"
    if month in reading.blank_year_before:
        return (
            f"not available (because {why})" if pd.isna(value) else f"{value:.1f}% (estimated, because {why})"
        )
    return "not published" if pd.isna(value) else f"{value:.1f}%"


def describe_blanks(meeting: str, readings: Mapping[str, Indicator]) -> list[str]:
    """A note for each figure of a meeting that is missing or estimated."""
    return [
        f"{meeting}: {name} for {month} is {_figure(reading, month)}."
        for name, reading in readings.items()
        for month, value in reading.values.items()
        if pd.isna(value) or month in reading.blank_year_before
    ]


def describe_decisions(decisions: pd.DataFrame, day: pd.Timestamp) -> str:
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
