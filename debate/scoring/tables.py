"""The tables of a score, each with intervals from resampling whole cases."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from beliefs import metrics
from beliefs.log import Log
from beliefs.metrics import METRICS

UNDECIDED, MISSING, TOTAL = "undecided", "missing", "Total"


class Scores(dict[str, pd.DataFrame]):
    """Tables by name. Each one's ``attrs["notes"]`` says how to read it."""

    def readable(self) -> dict[str, pd.DataFrame]:
        """The same tables for the eye, with each interval in brackets after its number."""
        return {name: _bracketed(table) for name, table in self.items()}

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join([name, table.to_string(float_format="{:.3f}".format), *table.attrs.get("notes", ())])
            for name, table in self.readable().items()
        )

    def _repr_html_(self) -> str:
        parts = (
            f"<h4>{html.escape(name)}</h4>{table.to_html(float_format='{:.3f}'.format, border=0)}"
            f"<p>{html.escape(' '.join(table.attrs.get('notes', ())))}</p>"
            for name, table in self.readable().items()
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _bracketed(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.copy()
    for name in table.columns:
        if f"{name}_low" in table and f"{name}_high" in table:
            digits = 3 * (table[name].dtype == float), 2 * (table[f"{name}_low"].dtype == float)
            shown[name] = [
                f"{value:.{digits[0]}f}"
                + ("" if pd.isna(low) else f" [{low:.{digits[1]}f}, {high:.{digits[1]}f}]")
                for value, low, high in zip(
                    table[name], shown.pop(f"{name}_low"), shown.pop(f"{name}_high"), strict=True
                )
            ]
    return shown


def _exact(values: np.ndarray) -> np.ndarray:
    """Without the rounding error of summed shares, so that three thirds are 1 and no difference is 0."""
    return np.round(values, 9) + 0.0


@dataclass(frozen=True)
class Tabulator:
    """Makes tables of calls: frames of ``case``, ``truth``, ``decision`` and ``share``.

    A meeting has one row, or one for each label of a split decision. Its shares add up to one.
    """

    labels: tuple[str, ...]
    level: float
    draws: int
    seed: int

    def scores(
        self, calls: Mapping[str, pd.DataFrame] | Mapping[tuple[str, bool], pd.DataFrame]
    ) -> pd.DataFrame:
        """Each entry's metrics on its own cases."""
        rows = {}
        for name, made in calls.items():
            _, confusions = self._confusions(made)
            sizes = {"cases": len(confusions), UNDECIDED: made["decision"].isna().sum()}
            rows[name] = sizes | self._metrics(confusions[:, None], [1])
        return pd.DataFrame.from_dict(rows, orient="index")

    def differences(self, calls: Mapping[str, pd.DataFrame], versus: Mapping[str, str]) -> pd.DataFrame:
        """Each entry's metrics less those of the entry that ``versus`` names, on the cases that both have."""
        rows, found = {}, {name: self._confusions(made) for name, made in calls.items()}
        for name, other in versus.items():
            (our_cases, ours), (their_cases, theirs) = found[name], found[other]
            both = our_cases.intersection(their_cases)
            if name != other and len(both):
                pairs = np.stack(
                    [ours[our_cases.get_indexer(both)], theirs[their_cases.get_indexer(both)]], 1
                )
                rows[name] = {"versus": other, "cases": len(both)} | self._metrics(pairs, [1, -1])
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("arm")

    def confusion(self, calls: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """Meetings by the real decision (rows) and the committee's (columns)."""
        parts = {
            name: self._counts(made["case"], made["truth"], self.labels, made["decision"], made["share"])
            for name, made in calls.items()
        }
        return self._joined(parts, ["arm", "actual"], UNDECIDED)

    def personas(self, seats: pd.DataFrame) -> pd.DataFrame:
        """Votes by persona and in all, before and after the debate."""
        if TOTAL not in seats["persona"].unique():
            seats = pd.concat([seats, seats.assign(persona=TOTAL)])
        parts = {
            (arm, when): self._counts(
                rows["case"], rows["persona"], list(rows["persona"].unique()), rows[when]
            )
            for arm, rows in seats.groupby("arm", sort=False)
            for when in ("before", "after")
        }
        return self._joined(parts, ["arm", "debate", "persona"], MISSING)

    def transitions(self, seats: pd.DataFrame) -> pd.DataFrame:
        """Seats by their vote before the debate (rows) and after it (columns)."""
        parts = {}
        for arm, rows in seats.groupby("arm", sort=False):
            names = [*self.labels, MISSING][: len(self.labels) + rows["before"].hasnans]
            parts[arm] = self._counts(rows["case"], rows["before"].fillna(MISSING), names, rows["after"])
        return self._joined(parts, ["arm", "before"], MISSING)

    def _tally(
        self,
        cases: pd.Series,
        rows: pd.Series,
        names: Sequence[str],
        labels: pd.Series,
        shares: pd.Series | int,
    ) -> tuple[pd.Index, np.ndarray]:
        """Counts ``[case, row, label]``. An empty label has position -1, which is the extra column."""
        places, distinct = pd.factorize(cases)
        counts = np.zeros((len(distinct), len(names), len(self.labels) + 1))
        cells = places, pd.Index(names).get_indexer(rows), pd.Index(self.labels).get_indexer(labels)
        np.add.at(counts, cells, np.asarray(shares))
        return distinct, counts

    def _confusions(self, calls: pd.DataFrame) -> tuple[pd.Index, np.ndarray]:
        """One confusion matrix per case, in which its repeats share a weight of one."""
        cases, counts = self._tally(
            calls["case"], calls["truth"], self.labels, calls["decision"], calls["share"]
        )
        return cases, counts / counts.sum(axis=(1, 2), keepdims=True)

    def _bounds(self, per_case: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = metrics.interval(draws, self.level)
        return (low, high) if len(per_case) > 1 else (low * np.nan, high * np.nan)

    def _metrics(self, confusions: np.ndarray, signs: list[int]) -> dict[str, float]:
        """A signed sum of the metrics of ``[case, entry, actual, predicted]``."""
        value = np.array(signs) @ metrics.classification(confusions.sum(axis=0))
        draws = np.array(signs) @ metrics.classification(metrics.resample(confusions, self.draws, self.seed))
        columns = zip(METRICS, value, *self._bounds(confusions, draws), strict=True)
        return {
            name + suffix: float(_exact(number))
            for name, *numbers in columns
            for suffix, number in zip(("", "_low", "_high"), numbers, strict=True)
        }

    def _counts(
        self,
        cases: pd.Series,
        rows: pd.Series,
        names: Sequence[str],
        labels: pd.Series,
        shares: pd.Series | int = 1,
    ) -> pd.DataFrame:
        """Columns are (suffix, the label's position)."""
        _, counts = self._tally(cases, rows, names, labels, shares)
        low, high = self._bounds(counts, metrics.resample(counts, self.draws, self.seed))
        parts = {
            "": _exact(counts.sum(axis=0)),
            "_low": np.floor(_exact(low)),
            "_high": np.ceil(_exact(high)),
        }
        return pd.concat({suffix: pd.DataFrame(part, list(names)) for suffix, part in parts.items()}, axis=1)

    def _joined[K](self, parts: Mapping[K, pd.DataFrame], index: list[str], empty: str) -> pd.DataFrame:
        """Counts first, then their intervals. The column of empty labels is there only if it counts any."""
        table = pd.concat(parts, names=index)
        names = [*self.labels, empty][: len(self.labels) + table["", len(self.labels)].any()]
        order = [("", i) for i in range(len(names))]
        order += [(suffix, i) for i in range(len(names)) for suffix in ("_low", "_high")]
        table = table[order].set_axis([names[i] + suffix for suffix, i in order], axis=1)
        whole = (table % 1 == 0).all()
        whole[names] = whole[names].all()
        return table.astype(dict.fromkeys(whole.index[whole], int))


def seats(log: Log, arms: pd.Series) -> pd.DataFrame:
    """Per seat at the meetings in ``arms``: its opening vote, and the latest readable one, which decides."""
    votes = log.votes[log.votes["meeting"].isin(arms.index)]
    votes = votes.assign(label=votes["label"].astype("str"), persona=votes.get("persona", votes["agent"]))
    votes = votes.assign(opening=votes["label"].where(votes["round"] == 0))
    found = votes.groupby(["meeting", "agent"], sort=False, as_index=False).agg(
        case=("case", "first"),
        persona=("persona", "first"),
        before=("opening", "first"),
        after=("label", "last"),
    )
    return found.assign(arm=found["meeting"].map(arms), persona=found["persona"].fillna("none"))
