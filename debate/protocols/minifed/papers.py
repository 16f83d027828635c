"""One meeting's papers, ready to be searched and to be compared with an agent's answer."""

from functools import lru_cache

from debate.briefing import Briefing
from debate.protocols.minifed.documents import DISTRICTS
from debate.protocols.minifed.passages import Passage, PassageIndex

TEALBOOK = "Tealbook A"
BEIGE_BOOK = "Beige Book, "
"""A case's fields hold the Tealbook under the first name, and each Beige Book section after the second."""

_PLACES = {word for name in DISTRICTS for word in name.casefold().replace(".", "").split()}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth district"
_LEAST_OVERLAP, _LEAST_WORDS = 0.5, 5
"""Higher values fail honest paraphrases, and lower ones pass invented detail."""


def districts(case: Briefing) -> dict[str, str]:
    """The districts' reports."""
    return {name: text for name in DISTRICTS if (text := case.fields.get(BEIGE_BOOK + name, "").strip())}


class Papers:
    """The Beige Book and Tealbook A."""

    def __init__(self, case: Briefing) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer  # slow to load

        self.districts = districts(case)
        self.search = lru_cache(maxsize=64)(self._search)
        self._tealbook = PassageIndex({TEALBOOK: case.fields[TEALBOOK]})
        self._beige_book = PassageIndex(
            {key: text for key, text in case.fields.items() if key.startswith(BEIGE_BOOK)}
        )
        # Naming the district shows nothing, since the question names it.
        ignored = sorted(ENGLISH_STOP_WORDS | _PLACES | set(_ORDINALS.split()))
        self._words = TfidfVectorizer(stop_words=ignored, ngram_range=(1, 2), sublinear_tf=True)
        self._reports = self._words.fit_transform(self.districts.values()) if self.districts else None

    def _search(self, query: str, tokens: int) -> list[Passage]:
        """Passages from both, half of the budget each."""
        return self._tealbook.search(query, tokens // 2) + self._beige_book.search(query, tokens // 2)

    def compare(self, district: str, answer: str) -> dict[str, object]:
        """How an answer matches a district's report, word for word.

        ``overlap`` is the share of its content words that the report has, and ``nearest`` the district whose
        report it resembles most. It has ``passed`` if that is the right one, and half or more of
        at least five words overlap.
        """
        terms = self._words.build_analyzer()
        words = {term for term in terms(answer) if " " not in term}
        overlap = len(words & set(terms(self.districts[district]))) / max(len(words), 1)
        scores = (self._reports @ self._words.transform([answer]).T).toarray().ravel()
        nearest = list(self.districts)[scores.argmax()] if scores.any() else None
        passed = nearest == district and overlap >= _LEAST_OVERLAP and len(words) >= _LEAST_WORDS
        return {"overlap": round(overlap, 3), "nearest": nearest, "passed": passed}


@lru_cache(maxsize=8)
def _papers(fields: tuple[tuple[str, str], ...]) -> Papers:
    return Papers(Briefing("", dict(fields)))


def papers(case: Briefing) -> Papers:
    """A case's papers, indexed once for all its arms and repeats."""
    return _papers(tuple(case.fields.items()))
