"""The scale of labels, and the cells that name them: votes, decisions and options."""

import re
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import NOT_AVAILABLE, cell_text, each, list_items, name_key, refuse, tidy
from beliefs.io.scales import SHORT_SCALE, direction, is_scale, number, word_scale
from beliefs.log import DEFAULT_LABELS

type Recode = Mapping[object, object] | Callable[[str], object]

MOST_LABELS = 100
"""Far above any real vote, and low enough that a wrong column is refused at once."""


def label_names(labels: Iterable[object]) -> tuple[str, ...]:
    """A user's labels as text, checked."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise HawkdoveError(f"labels= takes a list, such as ['Lower', 'Hold', 'Raise'], not {labels!r}.")
    names: list[str] = []
    for label in labels:
        name = tidy(cell_text(label) or "")
        if not name:
            raise HawkdoveError("A label cannot be empty: an empty cell is a missing vote.")
        if name_key(name) in map(name_key, names):
            raise HawkdoveError(
                f"The label {name!r} is listed twice. Letter case does not tell labels apart."
            )
        if len(names) == MOST_LABELS:
            raise HawkdoveError(
                f"There are more than {MOST_LABELS} labels, the limit. Merge some with recode=."
            )
        names.append(name)
    if len(names) < 2:
        raise HawkdoveError(
            f"A vote needs two labels or more, not [{listing(names)}]. List all with labels=."
        )
    return tuple(names)


def stated_labels(categories: Sequence[str], ordered: bool) -> tuple[str, ...] | None:
    """The labels that an ordered categorical states, unless its order may be an accident of the alphabet."""
    keys = list(map(name_key, categories))
    if set(keys) <= set(map(name_key, DEFAULT_LABELS)):
        return None
    words = len(keys) > 2 and all(len(key) > 1 and number(key) is None for key in keys)
    # Stata's encode sorts its labels, and pandas reads them as ordered.
    alphabetical = keys == sorted(keys) or list(categories) == sorted(categories)
    return None if ordered and words and alphabetical else label_names(categories)


def recoded(cells: pd.Series, recode: Recode | None) -> pd.Series:
    """Replace what cells say by a mapping or a function. None or an empty text makes a missing vote."""
    if recode is None:
        return cells
    if callable(recode):
        return each(cells, lambda cell: cell_text(recode(cell)) or None)
    by_key = {name_key(old): new for old, new in recode.items()}
    return each(cells, lambda cell: cell_text(by_key.get(name_key(cell), cell)) or None)


def infer_labels(votes: pd.DataFrame, ordered: bool, where: str) -> tuple[str, ...]:
    """The labels of a log that lists none. No order is guessed that their own words or numbers lack."""
    cells = votes["label"]
    spellings = cells.value_counts().index
    if len(spellings) > 10 * MOST_LABELS:
        raise HawkdoveError(
            f"{where} has {len(spellings):,} different labels, and the limit is {MOST_LABELS}. "
            "See that 'label' is the column of votes, or pass rate_before= if they are rates."
        )
    found = {name_key(name): tidy(name) for name in reversed(spellings)}
    keys = set(found) - NOT_AVAILABLE
    if not keys:
        raise HawkdoveError(f"{where} has no votes: the column 'label' is empty.")
    values = {value for key in keys if (value := number(key)) is not None}
    if all(number(key) is not None for key in keys):
        return _number_labels(votes, values, ordered, where)
    if ordered:
        return _word_labels(votes, [found[key] for key in sorted(keys)], where)
    doubt = "may be a label or a missing vote. List the labels with labels= (--labels)."
    refuse(each(cells, name_key).isin(NOT_AVAILABLE), cells, where, doubt)
    for cell in votes["options"].dropna().unique() if "options" in votes else ():
        if not _is_count(cell):
            found = {name_key(name): name for name in list_items(cell, found)} | found
        elif keys <= set(string.ascii_lowercase):  # a count of options names letters that nobody chose
            found = {
                letter.lower(): letter for letter in string.ascii_uppercase[: int(name_key(cell))]
            } | found
    return label_names(found[key] for key in sorted(found))


def _number_labels(votes: pd.DataFrame, values: set[Fraction], ordered: bool, where: str) -> tuple[str, ...]:
    labels = label_names(int(x) if x.denominator == 1 else float(x) for x in sorted(values))
    if ordered and not (is_scale(values) and _shared_by_cases(votes, values)):
        raise HawkdoveError(
            f"{where} has the labels {listing(labels)}, which do not look like the points of one scale. "
            "If they are answers without an order, pass ordered=False (--unordered). If they are a scale, "
            "list its points with labels= (--labels). If they are interest rates, pass rate_before= "
            "(--rate-before)."
        )
    return labels


def _shared_by_cases(votes: pd.DataFrame, values: set[Fraction]) -> bool:
    """A scale's points recur from case to case, where a quiz's answers mostly belong to one question.

    In a short log they may not, so a few points pass if they are evenly spaced or moves either way.
    """
    short = len(values) <= SHORT_SCALE
    if short and (min(values) < 0 or len({high - low for low, high in pairwise(sorted(values))}) == 1):
        return True
    cases = votes["case"].fillna(votes["meeting"]) if "case" in votes else votes["meeting"]
    if cases.nunique() <= (2 if short else 1):
        return True
    spread = cases.groupby(votes["label"].array).nunique()
    return bool((spread.max() if short else spread.median()) > 1)


def _word_labels(votes: pd.DataFrame, found: list[str], where: str) -> tuple[str, ...]:
    """The scale of the usual words. A stray cell among them is left for `to_labels` to name."""
    usual = [name for name in found if direction(name) is not None]
    if 2 * len(usual) <= len(found) and not set(map(name_key, usual)) & set(map(name_key, DEFAULT_LABELS)):
        raise HawkdoveError(
            f"{where} has the labels {listing(found)}, in an unknown order. "
            "List them from dovish to hawkish with labels= (--labels), or pass ordered=False (--unordered). "
            "If they are interest rates, pass rate_before= (--rate-before)."
        )
    decided = votes["truth"].dropna().unique() if "truth" in votes else ()
    voted = set(map(direction, usual))
    usual += [name for name in decided if direction(name) not in voted]
    return word_scale([name.strip("*.\0") for name in usual])


def label_codes(cells: Iterable[str], labels: Sequence[str]) -> list[int]:
    """Each cell's place among the labels: -1 for ``NA`` and its like, and -2 for anything else.

    A cell may spell a label's number in another way. Where the labels are usual words, so may its word be.
    """
    known = dict.fromkeys(NOT_AVAILABLE | {""}, -1) | {name_key(name): i for i, name in enumerate(labels)}
    numbers, signs = list(map(number, labels)), list(map(direction, labels))

    def code(key: str) -> int:
        if (exact := known.get(key, known.get(key := key.strip("*").rstrip(".")))) is not None:
            return exact
        if (value := number(key)) is not None and numbers.count(value) == 1:
            return numbers.index(value)
        sign = direction(key)
        return signs.index(sign) if None not in signs and signs.count(sign) == 1 else -2

    return [code(name_key(cell)) for cell in cells]


def to_labels(cells: pd.Series, labels: Sequence[str], ordered: bool, where: str) -> pd.Series:
    """Cells as a categorical over ``labels``. ``NA`` and its like are missing, unless they are labels."""
    positions, distinct = pd.factorize(cells)
    codes = np.array([*label_codes(distinct, labels), -1])[positions]
    problem = (
        f"is not one of the labels {listing(labels, 15)}. Correct it, list them with labels= (--labels), "
        "or translate it with recode= (--recode)."
    )
    refuse(codes == -2, cells, where, problem)
    return pd.Series(
        pd.Categorical.from_codes(codes, list(labels), ordered), index=cells.index, name=cells.name
    )


def _is_count(cell: str) -> bool:
    return re.fullmatch("[0-9]{1,9}", name_key(cell)) is not None


def to_options(cells: pd.Series, labels: Sequence[str], where: str, listed: Sequence[str] = ()) -> pd.Series:
    """Each cell's allowed labels, in the scale's order and joined by ``|``, from a list or a count.

    A count takes the leading labels, as the user ``listed`` them.
    """
    for label in labels:
        if "|" in label:
            raise HawkdoveError(f"The label {label!r} cannot hold '|' in a log with options. Use recode=.")
    known = set(map(name_key, labels))
    counted = all(map(_is_count, cells.dropna().unique()))

    def joined(cell: str) -> str | None:
        items = [*(listed or labels), ""][: int(name_key(cell))] if counted else list_items(cell, known)
        chosen = set(label_codes(items, labels))
        return "|".join(labels[i] for i in sorted(chosen)) if chosen and min(chosen) >= 0 else None

    options = each(cells, joined)
    problem = (
        f"is neither a list nor a count of the labels {listing(labels, 15)}. List them all with labels= "
        "(--labels), or pass columns={'options': None} (--column options=) to ignore the column."
    )
    refuse(cells.notna() & options.isna(), cells, where, problem)
    return options


def check_options(votes: pd.DataFrame, where: str) -> None:
    """Refuse a vote or a decision that its case does not allow."""
    for name in votes.columns.intersection(["label", "truth"]):
        pairs = votes[[name, "options"]].dropna().drop_duplicates()
        outside = [label not in options.split("|") for label, options in pairs.itertuples(index=False)]
        if any(outside):
            allowed = listing(pairs["options"].iloc[outside.index(True)].split("|"), 15)
            problem = f"is not among its case's options, {allowed}. Correct either, or empty the cell."
            refuse(outside, pairs[name], where, problem)
