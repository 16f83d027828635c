"""From a table of evidence to the standardised features that the model regresses on."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing

MOST_INDICATORS = 32
"""More numeric columns than this, such as an embedding's, are reduced to principal components.

A higher limit keeps more indicators readable by name, and costs a coefficient for each."""
COMPONENTS = 8
"""The most components kept of one text column, or of an embedding. More would fit noise in a short log."""
VOCABULARY = 5000
"""The most words of one text column in its TF-IDF. Rarer ones add little, and enlarge every saved fit."""


def _words(**options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(sublinear_tf=True, token_pattern=r"(?u)\b\w+\b", **options)


def _components(matrix: Any, cases: int) -> np.ndarray:
    """The leading principal axes, ``[column, component]``, without those that have no variance."""
    from sklearn.decomposition import PCA

    size = min(COMPONENTS, matrix.shape[1], cases - 1)
    if size < min(matrix.shape) - 1:
        pca = PCA(size, svd_solver="arpack", random_state=0).fit(matrix)
    else:
        pca = PCA(size).fit(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    return pca.components_[pca.explained_variance_ > 1e-10].T


@dataclass(frozen=True, eq=False)
class Features:
    """A fitted map from evidence to features, as plain arrays."""

    indicators: tuple[str, ...] = ()
    """The numeric columns that varied."""
    texts: tuple[str, ...] = ()
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """``mean`` and ``sd`` of the indicators; ``axes`` where they are reduced; ``words_i``, ``idf_i`` and
    ``axes_i`` for text i; ``centre`` and ``spread`` of the features."""

    @classmethod
    def learn(cls, evidence: pd.DataFrame | None) -> Self:
        """Fit the map to these cases alone."""
        if evidence is None:
            return cls()
        varied = evidence.loc[:, evidence.nunique() > 1]
        numbers = varied.select_dtypes("number")
        arrays = {"mean": numbers.mean().to_numpy(float), "sd": numbers.std(ddof=0).to_numpy(float)}
        if numbers.shape[1] > MOST_INDICATORS:
            scaled = np.nan_to_num((numbers.to_numpy() - arrays["mean"]) / arrays["sd"])
            arrays["axes"] = _components(scaled, len(varied))
        texts = tuple(
            name for name in varied.columns.drop(numbers.columns) if varied[name].str.contains(r"\w").any()
        )
        for i, name in enumerate(texts):
            words = _words(max_features=VOCABULARY)
            arrays[f"axes_{i}"] = _components(words.fit_transform(varied[name].fillna("")), len(varied))
            arrays[f"words_{i}"], arrays[f"idf_{i}"] = words.get_feature_names_out().astype(str), words.idf_
        raw = cls(tuple(numbers.columns), texts, arrays)._unscaled(evidence)
        return cls(tuple(numbers.columns), texts, {**arrays, "centre": raw.mean(0), "spread": raw.std(0)})

    @property
    def names(self) -> list[str]:
        """One per feature."""
        names = list(self.indicators)
        if "axes" in self.arrays:
            names = [f"indicators[{j}]" for j in range(self.arrays["axes"].shape[1])]
        for i, text in enumerate(self.texts):
            names += [f"{text}[{j}]" for j in range(self.arrays[f"axes_{i}"].shape[1])]
        return names

    def _unscaled(self, evidence: pd.DataFrame) -> np.ndarray:
        numbers = evidence[list(self.indicators)].to_numpy(float)
        parts = [np.nan_to_num((numbers - self.arrays["mean"]) / self.arrays["sd"])]
        if "axes" in self.arrays:
            parts = [parts[0] @ self.arrays["axes"]]
        for i, name in enumerate(self.texts):
            words = _words(vocabulary=list(self.arrays[f"words_{i}"]))
            words.idf_ = self.arrays[f"idf_{i}"]
            parts.append(words.transform(evidence[name].fillna("").astype(str)) @ self.arrays[f"axes_{i}"])
        return np.hstack(parts)

    def of(self, evidence: pd.DataFrame | None, cases: int) -> np.ndarray:
        """Features, ``[case, feature]``. An empty indicator counts as the fitted cases' mean."""
        if evidence is None or not self.names:
            return np.zeros((cases, len(self.names)))
        if lacking := [name for name in self.indicators + self.texts if name not in evidence]:
            raise HawkdoveError(f"The evidence lacks {listing(lacking)}, which the fit uses. Add the column.")
        if words := [name for name in self.indicators if not pd.api.types.is_numeric_dtype(evidence[name])]:
            raise HawkdoveError(f"The evidence must give numbers for {listing(words)}.")
        return (self._unscaled(evidence) - self.arrays["centre"]) / self.arrays["spread"]
