"""Simple forecasts of a decision, each made from earlier meetings alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from beliefs.log import DEFAULT_LABELS
from debate.fomc.meetings import move_labels

ALWAYS, REPEAT, INDICATORS, TEXT = "always Hold", "repeat last", "indicators", "indicators and text"
FEWEST = 8
"""With fewer earlier meetings than this, a regression gives way to their commonest decision."""


def forecasts(
    history: pd.DataFrame, truth: pd.Series, cases: pd.Index, labels: tuple[str, ...]
) -> pd.DataFrame:
    """Each baseline that the evidence allows, as a column of labels indexed by case.

    ``history`` is the evidence of ``cases`` and of any other meetings, indexed by name. The regressions learn
    from the meetings in ``truth``, and need names of the form YYYY-MM-DD to know which came earlier.
    """
    found = pd.DataFrame(index=cases)
    if "Hold" in labels:
        found[ALWAYS] = "Hold"
    if labels == DEFAULT_LABELS and "last_change_bp" in history.select_dtypes("number"):
        found[REPEAT] = move_labels(history["last_change_bp"])
    numbers, texts = history.select_dtypes("number"), history.select_dtypes(exclude="number")
    if len(history) <= FEWEST or not history.index.str.fullmatch(r"\d{4}-\d\d-\d\d").all():
        return found
    with threadpool_limits(1):  # hundreds of tiny fits, for which threads cost more than they save
        if not numbers.empty:
            found[INDICATORS] = list(_walk_forward(numbers, None, truth, cases))
        if (words := _word_counts(texts)) is not None:
            found[TEXT] = list(_walk_forward(numbers, words, truth, cases))
    return found


def _word_counts(texts: pd.DataFrame) -> sparse.csr_matrix | None:
    documents = [" ".join(row) for row in texts.fillna("").to_numpy()]
    try:
        return CountVectorizer(token_pattern=r"\b[^\W\d]{2,}\b").fit_transform(documents)
    except ValueError:  # no words at all
        return None


def _walk_forward(
    numbers: pd.DataFrame, words: sparse.csr_matrix | None, truth: pd.Series, cases: pd.Index
) -> Iterator[str | None]:
    """Refit for each case. Scaling, vocabulary and weights all come from the meetings before it."""
    decided, values = truth.reindex(numbers.index), numbers.to_numpy(float)
    for case in cases:
        earlier = np.flatnonzero((numbers.index < case) & decided.notna())
        seen = decided.iloc[earlier]
        if len(seen) < FEWEST or seen.nunique() < 2:
            yield next(iter(seen.mode()), None)
            continue
        rows = np.append(earlier, numbers.index.get_loc(case))
        features = _standardized(values[rows])
        if words is not None:
            features = _with_words(features, words[rows])
        model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(features[:-1], seen.to_numpy())
        yield str(model.predict(features[-1:])[0])


def _standardized(values: np.ndarray) -> np.ndarray:
    """By all rows but the last. A gap, or a column that has never varied, counts as average."""
    past = np.ma.masked_invalid(values[:-1])
    spread = np.ma.masked_less(past.std(axis=0), 1e-9)
    return np.ma.filled((np.ma.masked_invalid(values) - past.mean(axis=0)) / spread, 0)


def _with_words(features: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
    """Add TF-IDF weights for the words of all rows but the last."""
    known = counts[:, np.flatnonzero(counts[:-1].getnnz(axis=0))]
    if known.shape[1] == 0:
        return np.column_stack([features, np.zeros(len(features))])
    weights = TfidfTransformer(sublinear_tf=True).fit(known[:-1]).transform(known)
    return sparse.hstack([sparse.csr_matrix(features), weights], format="csr")
