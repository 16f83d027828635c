"""The scale of labels, and the cells that name them: votes, decisions and options."""

import re
import string
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import NOT_AVAILABLE, cell_text, each, list_items, name_key, refuse, tidy
from beliefs.log import DEFAULT_LABELS

type Recode = Mapping[object, object] | Callable[[str], object]

MOST_LABELS = 100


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


def stated_labels(dtype: object) -> tuple[str, ...] | None:
    """The scale of an ordered categorical. The default labels keep their own order."""
    if not isinstance(dtype, pd.CategoricalDtype) or not dtype.ordered:
        return None
    default = set(map(name_key, dtype.categories)) <= set(map(name_key, DEFAULT_LABELS))
    return None if default else label_names(dtype.categories)


def recoded(cells: pd.Series, recode: Recode | None) -> pd.Series:
    """Replace what cells say by a mapping or a function. None or an empty text makes a missing vote."""
    if recode is None:
        return cells
    if callable(recode):
        return each(cells, lambda cell: cell_text(recode(cell)) or None)
    by_key = {name_key(old): new for old, new in recode.items()}
    return each(cells, lambda cell: cell_text(by_key.get(name_key(cell), cell)) or None)


def infer_labels(votes: pd.DataFrame, ordered: bool, where: str) -> tuple[str, ...]:
    """The labels of a log that lists none. The order of words is never guessed."""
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
    if all(re.fullmatch("-?[0-9]{1,9}", key) for key in keys):
        return label_names(sorted(set(map(int, keys))))
    if ordered and keys & set(map(name_key, DEFAULT_LABELS)):
        return DEFAULT_LABELS
    if ordered:
        raise HawkdoveError(
            f"{where} has the labels {listing(sorted(found[key] for key in keys))}, in an unknown order. "
            "List them from dovish to hawkish with labels= (--labels), or pass ordered=False (--unordered). "
            "If they are interest rates, pass rate_before= (--rate-before)."
        )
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


def to_labels(cells: pd.Series, labels: Sequence[str], ordered: bool, where: str) -> pd.Series:
    """Cells as a categorical over ``labels``. ``NA`` and its like are missing, unless they are labels."""
    known = dict.fromkeys(NOT_AVAILABLE | {""}, -1) | {name_key(name): i for i, name in enumerate(labels)}
    positions, distinct = pd.factorize(cells)
    keys = map(name_key, distinct)
    codes = np.array([known.get(key, known.get(key.strip("*").rstrip("."), -2)) for key in keys] + [-1])[
        positions
    ]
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


def to_options(cells: pd.Series, labels: Sequence[str], where: str) -> pd.Series:
    """Each cell's allowed labels, in the scale's order and joined by ``|``, from a list or a count."""
    for label in labels:
        if "|" in label:
            raise HawkdoveError(f"The label {label!r} cannot hold '|' in a log with options. Use recode=.")
    known = {name_key(name): i for i, name in enumerate(labels)}
    counted = all(map(_is_count, cells.dropna().unique()))

    def joined(cell: str) -> str | None:
        if counted:
            chosen = set(range(min(int(name_key(cell)), len(labels) + 1)))
        else:
            chosen = {known.get(name_key(item), len(labels)) for item in list_items(cell, known)}
        return "|".join(labels[i] for i in sorted(chosen)) if chosen and len(labels) not in chosen else None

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
