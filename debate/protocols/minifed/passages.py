"""Choosing the passages of long documents that a prompt has room for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from beliefs.errors import HawkdoveError, listing
from debate.runtime.questions import clip, count_tokens

_WORDS = 90
"""Shorter passages match a query more closely, and longer ones keep more of their context."""
_LEAD = 15
"""About how many passages make a document's opening summary."""
_SHORTEST = 20
"""Tokens below which the rest of a budget is not worth a passage."""


@dataclass(frozen=True)
class Passage:
    """A few sentences, and the document or section that they come from."""

    source: str
    text: str


def _split(text: str) -> Iterator[str]:
    """Runs of whole sentences, without lines that are mostly figures: the remains of tables and charts."""
    lines = [
        line for line in text.splitlines() if 2 * sum(map(str.isalpha, line)) > len("".join(line.split()))
    ]
    words: list[str] = []
    for word in " ".join(lines).split():
        words.append(word)
        if len(words) >= 2 * _WORDS or (len(words) >= _WORDS and re.search(r"[a-z]{2}[.?!]$", word)):
            yield " ".join(words)
            words = []
    if words:
        yield " ".join(words)


class PassageIndex:
    """Passages, ranked against a query by the cosine of their TF-IDF vectors.

    Reports open with their conclusions, so the score counts up to three times over the first pages.
    """

    def __init__(self, documents: Mapping[str, str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer  # slow, and every run loads this module

        self._passages = [
            Passage(source, part) for source, text in documents.items() for part in _split(text)
        ]
        self._words = TfidfVectorizer(stop_words="english", sublinear_tf=True)
        try:
            self._vectors = self._words.fit_transform(f"{each.source} {each.text}" for each in self._passages)
        except ValueError:
            raise HawkdoveError(f"There is no prose to read in {listing(documents)}.") from None

    def search(self, query: str, tokens: int) -> list[Passage]:
        """The best passages that fit in ``tokens`` with their sources' names, in the documents' order."""
        scores = (self._vectors @ self._words.transform([query]).T).toarray().ravel()
        scores *= 1 + 2 * np.exp(-np.arange(len(scores)) / _LEAD)
        chosen = {}
        for place in np.argsort(-scores.round(9), kind="stable"):
            passage = self._passages[place]
            tokens -= count_tokens(f"[{passage.source}]")
            if tokens < _SHORTEST:
                break
            chosen[place] = Passage(passage.source, clip(passage.text, tokens))
            tokens -= count_tokens(chosen[place].text)
        return [chosen[place] for place in sorted(chosen)]
