"""The places where a writer gives a label as their own, present and unconditional answer.

Each is judged from a bounded stretch of text around it, so time grows in proportion to the reply's length.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from beliefs.io.prose import phrases
from beliefs.io.prose.context import (
    REACH,
    distanced,
    in_peers_line,
    names_speaker,
    qualified,
    sentence_before,
    under_peers_name,
)
from beliefs.io.prose.mentions import Vocabulary, past_closers
from beliefs.io.prose.patterns import compiled, first, has, last, without

_OPENS = r"(?:(?:option|choice) )?[(\[\"']{0,2}"
_CLOSES = r"[)\]⟧\"']{0,3}"
_FULL_STOP = r"(?:[.!](?: |$)|$)"
_ARTICLE = r"(?-i:a) (?!because)\w"

# Each is the pattern before the label, and the one after it.
_HEADED = (rf"(?:{phrases.FIELD}){phrases.FILLER}", "")
_STATED = (rf"(?:{phrases.STATEMENT}){phrases.FILLER}", "")
_ENDORSED = (_OPENS, rf"{_CLOSES}(?:{phrases.ENDORSED})")
_SIGNED_OFF = (rf"(?:^|(?<=[.!?] )){_OPENS}", rf"{_CLOSES}[.!]?\Z")
_OPENING = (rf"\A{_OPENS}", r"(?!(?<=\d)[.)] )(?=[)\]]|[.,:;!\n]| [—–(-]|[—–]|\Z)")
_LISTED = (rf"^{_OPENS}", r"(?!(?<=\d)[.)] )(?=[)\]]|[.:](?: |$)|$)")
_CONCLUDED = (rf"(?:{phrases.CONCLUDES}){_OPENS}", rf"(?={_CLOSES}(?: correct)?{_FULL_STOP})")
_PREDICATE = (r"\b(?:is|are|be):?[ \n](?:(?:option|choice) )?[(\[]?", r"[)\]]")
# Neither "f(A)", nor "part (b)", nor a citation's "[1]".
_BRACKETED = (r"(?<![a-z\d])[(\[](?!\d|(?-i:[a-z])\b)", r"[)\]](?=[.,!\n]|\Z)")


@dataclass(frozen=True)
class Claim:
    """An answer in the text. Its label is None if it gives several, or one that the case does not allow."""

    label: str | None
    start: int
    end: int
    headed: bool
    """Whether it stands under a heading such as "Vote:", or in a box."""
    modal: bool
    """Whether the writer only would, or says what should be done."""


def statements(text: str, scale: Vocabulary) -> list[Claim]:
    """The answers that the text announces, in order."""
    kinds = (_HEADED, _STATED, _ENDORSED, _SIGNED_OFF)
    return sorted((claim for kind in kinds for claim in _claims(kind, text, scale)), key=lambda c: c.end)


def hints(text: str, scale: Vocabulary) -> list[Claim]:
    """The labels that the text sets apart without announcing them, in order."""
    kinds = [_OPENING, _LISTED, _CONCLUDED, _PREDICATE]
    in_brackets = {scale.exactly(found[1]) for found in compiled(rf"({scale.pattern})[)\]]").finditer(text)}
    if len(in_brackets - {None}) == 1:  # among several, one that ends a clause is no likelier to be meant
        kinds.append(_BRACKETED)
    return sorted((claim for kind in kinds for claim in _claims(kind, text, scale)), key=lambda c: c.end)


def _claims(kind: tuple[str, str], text: str, scale: Vocabulary) -> Iterator[Claim]:
    for match in compiled(rf"{kind[0]}(?!{_ARTICLE})(?P<label>{scale.pattern}){kind[1]}").finditer(text):
        start, end = match.span("label")
        label = scale.exactly(match["label"])
        if not scale.stands_alone(text, start, end) or (label is None and kind is _BRACKETED):
            continue
        rest = text[past_closers(text, end) : end + REACH]
        modal = kind is _STATED and has(phrases.MODAL, match[0])
        if _is_own(kind, match, rest) and not qualified(rest, kind is _HEADED, modal):
            single = label is not None and _is_single(label, text, start, end, scale)
            yield Claim(label if single else None, match.start(), end, kind is _HEADED, modal)


def _is_own(kind: tuple[str, str], match: re.Match[str], rest: str) -> bool:
    lead = sentence_before(match.string, match.start())
    first_person = has(r"\A(?:I|my)\b", match[0])
    if kind is _STATED and has(r"\Aand\b", match[0]):  # "I disagree and stay with B"
        clause = last(phrases.NEW_CLAUSE, lead)
        others = r"\b(?:who|that|why|they|to \w+ and)\b|(?:n't|\bnot|\bcannot) (?!agree|convinced)"
        return has(r"\bI\b", clause) and not has(rf"{phrases.SUPPOSITION}|{others}", clause)
    if not first_person and in_peers_line(match.string, match.start()):
        return False
    if has(r"\A(?:the )?current (?:\w+ )?stance", match[0]):  # the policy in force
        return False
    settles = has(rf"{phrases.REVISES}|{phrases.SETTLES}", lead + match[0])
    if not settles and under_peers_name(match.string, match.start()):
        return False
    if kind is _HEADED and not first_person and match[0][0] != phrases.BOX and names_speaker(lead):
        return False
    if kind in (_OPENING, _LISTED):
        above = match.string[max(match.start() - REACH, 0) : match.start()]
        aside = has(rf"{phrases.DISMISSED}|{phrases.ADDRESSES}", first(phrases.SENTENCE_END, rest))
        return not (aside or has(rf"{phrases.EXAMINES}|\b(?:options|choices)\b", above) or distanced(lead))
    if kind in (_CONCLUDED, _PREDICATE, _BRACKETED):
        return _concludes(lead, match[0])
    return not distanced(lead, first_person)


def _concludes(lead: str, wording: str) -> bool:
    """Whether a label that only ends a clause, after this start of its sentence, is the writer's answer."""
    if has(phrases.EXAMINES, lead) or has(r"(?:\bnot|n't|wrong|incorrect|false|out)\W*\Z", lead):
        return False
    after_colon = wording.startswith(":")
    if has(phrases.OTHER_HEADING, lead + ":" * after_colon):
        return False
    if has(r"\A(?:so|thus|therefore|hence)", wording) or (after_colon and has(r"\bno\b.* doubt", lead)):
        lead = without(phrases.NEGATION, lead)  # what was denied before is another matter
    return not distanced(lead)


def _is_single(label: str, text: str, start: int, end: int, scale: Vocabulary) -> bool:
    """Whether no other answer is offered with it, as in "A or C"."""
    following = first(phrases.SENTENCE_END, text[end : end + 80])
    joined = compiled(
        rf"{_CLOSES}(?: ?(?:[,/&|→]|->|\b(?:and|or|to)\b)){{1,2}} ?(?:also )?{_OPENS}({scale.pattern})"
        rf"(?!{_CLOSES} (?:is|are|was|would|does|fails|has|cannot|can't)\b)"
    ).match(text, end)
    if joined and scale.stands_alone(text, *joined.span(1)) and scale.exactly(joined[1]) != label:
        return False
    return not (
        has(r"\A/\w", following)
        or has(
            rf"\bor (?:\w+ ){{0,2}}{_OPENS}{scale.pattern}{_CLOSES}(?! [a-z])",
            first(phrases.NEW_REASON, following),
        )
        or has(rf"{scale.pattern}{_CLOSES} ?(?:[,/&]|and|n?or) ?{_OPENS}\Z", text[max(start - 60, 0) : start])
        or scale.may_be_longer(label, following[:30])
    )
