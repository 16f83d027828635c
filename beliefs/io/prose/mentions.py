"""Where a text names a label, as opposed to using the same letter, word or number for something else."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from beliefs.io.cells import cell_text, name_key
from beliefs.io.prose import phrases

_LETTER = r"0-9A-Za-z_\u00c0-\u024f\u0400-\u04ff"  # scripts that put spaces between words
_NUMBER = r"[+-]?\d{1,15}(?:,\d{3}){0,4}(?:\.\d{1,15})?"
_TAG = rf"(?:final[_ ]?)?(?:{phrases.NOUN})"
_MARKUP = [
    (re.compile(pattern, re.I | re.M), replacement)
    for pattern, replacement in [
        (r"\r\n?", "\n"),
        (r"[^\S\n]+", " "),
        (r"~~[^~\n]{1,200}~~|^ ?>.*|<\|(?!begin_of_box)\w{1,30}\|>|</?(?:b|i|em|strong|p|s)>|^ ?```\w*", ""),
        (rf"\\(?:boxed|fbox) ?\{{|<{_TAG}>|\[{_TAG}\](?=[^\[]{{1,80}}\[/)|<\|begin_of_box\|>", phrases.BOX),
        (rf"</{_TAG}>|\[/{_TAG}\]|\}}", "⟧"),
        (
            r"\\(?:text|math)[a-z]{0,6}|\\(?:left|right|displaystyle)|\\[()\[\]]|[{$]|[✅✔👉\ufe0f\u200b\ufeff]",
            "",
        ),
        (r"\\[ ,;!]|\\q?quad", " "),
        (r"\*\*((?-i:[A-Z]))\*\*", r"[\1]"),
        (r"(?<![\d*] )\*++|\*++(?! \d)|`|(?<!\w)_++|(?<!_)_++(?!\w)|^ ?#++|^ ?[-•] ", ""),
        (r" ++", " "),
        (r" ?\n\s*+", "\n"),
    ]
]
_SIGNS = str.maketrans("’‘“”−。、", "''\"\"-.,")
_CLOSERS = re.compile(r"[)\]⟧\"']{0,4}")
_FOLLOWS = re.compile(rf" ?(?:$|[\n.,;:!?|(—–/&]|- |-> |→|[^\x00-\u2e7f])| (?:{phrases.FOLLOWER})\b", re.I)
_ARITHMETIC = re.compile(r" ?[+*^×=\\…]| ?/ ?\d|[.,:]\d|\.\.\.| ?- ?\d+(?![\d ]*[a-z])| to the power")
_OTHER_OBJECT = re.compile(phrases.OTHER_OBJECT, re.I)
_ENDS_CLAUSE = re.compile(r"$|[\n,;:!]|\.(?!\w)| because")
_OPTION_TEXT = re.compile(r' [A-Z\d"]')
_WORD_AFTER_ALL = re.compile(rf"A (?:{phrases.RATE}|correct \w|steady|given)|I (?:was|would|now|too)")
_UNIT = re.compile(r" ?(?:%|percent\b|bps?\b|basis points?\b)")
_SIZE = re.compile(r" \+?[\d.]{1,5} ?(?:%|bps?\b|basis)")


def plain(text: str) -> str:
    """Text without Markdown, LaTeX, quoted blocks or struck-out words, and with single spaces."""
    text = unicodedata.normalize("NFKC", text.replace("…", "\0")).replace("\0", "…").translate(_SIGNS)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text.strip()


def _key(name: str) -> str | float:
    return float(name.replace(",", "")) if re.fullmatch(_NUMBER, name) else name_key(name).replace("_", " ")


class Vocabulary:
    """A case's labels, and how text may spell them.

    `pattern` also matches answers that the case does not allow, such as another letter or "none of these",
    so that a reply which ends on one does not fall back on an earlier draft.
    """

    def __init__(self, labels: tuple[str, ...]) -> None:
        spelt = {plain(label) or label: label for label in labels}
        self._labels = {_key(name): label for name, label in spelt.items()}
        self._moves = {
            move: [label for name, label in spelt.items() if re.fullmatch(move, name, re.I)]
            for move in phrases.MOVES
        }
        self._amounts = not all(name.isdigit() and len(name) == 1 for name in spelt)
        words = sorted((name for name in spelt if isinstance(_key(name), str)), key=len, reverse=True)
        forms = [re.sub(r"\\ |_", "[ _]", re.escape(name)) for name in words]
        moves = list(phrases.MOVES) * any(self._moves.values())
        forms = [form for form in forms if not any(re.fullmatch(move, form, re.I) for move in moves)] + moves
        forms += [_NUMBER] * (len(words) < len(spelt)) + [phrases.NO_VOTE]
        forms += ["(?-i:[A-HJ-WYZ])"] * all(len(name) == 1 and name.isalpha() for name in spelt)
        self.pattern = rf"(?<![{_LETTER}+-])(?<!\w[.'])(?:{'|'.join(forms)})(?![{_LETTER}]|['-][^\W\d])"

    def exactly(self, name: str) -> str | None:
        """The label that a name spells, or that is the only one for the same move of a rate."""
        if (label := self._labels.get(_key(name))) is not None:
            return label
        same = next((labels for move, labels in self._moves.items() if re.fullmatch(move, name, re.I)), [])
        return same[0] if len(same) == 1 else None

    def stands_alone(self, text: str, start: int, end: int) -> bool:
        """Whether a match of `pattern` is a label, and not the start of "A catalyst", "2/3" or "no longer"."""
        name, after = text[start:end], past_closers(text, end)
        if _ARITHMETIC.match(text, after) or _OTHER_OBJECT.match(text, start):
            return False
        if len(name) == 1 and name.isalpha():
            return after > end or _is_letter(text, start, end)
        if name[-1].isdigit():
            return bool(_FOLLOWS.match(text, after) or (self._amounts and _UNIT.match(text, end)))
        return bool(_FOLLOWS.match(text, after) or _SIZE.match(text, end))

    def may_be_longer(self, label: str, following: str) -> bool:
        """Whether the next words complete a longer label, as "by 50" does for "Raise" beside "Raise 50"."""
        own, said = _words(label), _words(following)
        return any(own < (words := _words(other)) and words - own <= said for other in self._labels.values())


def _is_letter(text: str, start: int, end: int) -> bool:
    """Whether a letter without brackets is an option's, and neither an article nor "I"."""
    if text[max(start - 7, 0) : start].lower() in ("option ", "choice "):
        return True
    if text[start].islower():
        return bool(_ENDS_CLAUSE.match(text, end))
    before_its_text = text[start] not in "AI" and _OPTION_TEXT.match(text, end)
    return bool(before_its_text or _FOLLOWS.match(text, end)) and not _WORD_AFTER_ALL.match(text, start)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", text.lower()))


def past_closers(text: str, position: int) -> int:
    """The position after any brackets and quotation marks that close at this one."""
    closers = _CLOSERS.match(text, position)
    return closers.end() if closers else position


_vocabulary = lru_cache(256)(Vocabulary)


def vocabulary_of(labels: Iterable[object]) -> Vocabulary:
    """The scale of these labels, compiled once."""
    return _vocabulary(tuple(filter(None, map(cell_text, labels))))
