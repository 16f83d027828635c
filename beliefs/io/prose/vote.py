"""From a text's claims to its one vote."""

import re

from beliefs.io.prose import phrases
from beliefs.io.prose.claims import Claim, hints, statements
from beliefs.io.prose.context import REACH, distanced, sentence_before
from beliefs.io.prose.mentions import Vocabulary, past_closers, plain
from beliefs.io.prose.patterns import compiled, has, without

_QUOTATION = re.compile(r"\"[^\"\n]{1,600}\"|(?<!\w)'\w[^'\n]{1,200}'(?!\w)")


def prose_vote(text: str, scale: Vocabulary) -> str | None:
    """The label that the text settles on, or else the only one that it sets apart."""
    text = plain(text)
    if (label := scale.exactly(text.rstrip("."))) is not None:
        return label
    text = _unquoted(text)
    claims = _without_asides(statements(text, scale), text)
    if not claims:
        claims = hints(text, scale)
        if len({claim.label for claim in claims}) != 1:
            return None
    final = claims[-1]
    if final.label is None or not _prevails(claims, text):
        return None
    return None if _retracted(text[final.end :], final.label, scale) else final.label


def contradicts(text: str, label: str, scale: Vocabulary) -> bool:
    """Whether the text that follows a vote states another one, or takes it back."""
    text = _unquoted(plain(text))
    other = any(claim.label != label and not claim.modal for claim in statements(text, scale))
    return other or _retracted(text, label, scale)


def introduces_own(text: str) -> bool:
    """Whether what comes right after this text is the writer's own, and neither a quotation nor an example."""
    text = plain(text[-REACH:])
    return not distanced(without(phrases.AS_ASKED, sentence_before(text, len(text))))


def _unquoted(text: str) -> str:
    """The text without quotations that hold a vote of their own, unless it is all one quotation."""

    def kept(quote: re.Match[str]) -> str:
        if quote[0] == text:
            return text[1:-1]
        return '"…"' if " " in quote[0] and has(rf"\b(?:I|{phrases.NOUN})\b", quote[0]) else quote[0]

    return _QUOTATION.sub(kept, text)


def _without_asides(claims: list[Claim], text: str) -> list[Claim]:
    """Once a vote is cast, what its writer "would" support is no second vote, unless they turn to it."""
    cast = next((claim.end for claim in claims if not claim.modal), len(text))
    return [
        claim
        for claim in claims
        if not claim.modal
        or claim.end <= cast
        or has(rf"{phrases.REVISES}|{phrases.NEW_CLAUSE}|{phrases.RECONSIDERS}", _sentence(claim, text))
    ]


def _sentence(claim: Claim, text: str) -> str:
    return sentence_before(text, claim.start) + text[claim.start : claim.end]


def _prevails(claims: list[Claim], text: str) -> bool:
    """Whether the last claim overrules the latest different one, by a change of mind or as the conclusion."""
    final = claims[-1]
    rival = next((claim for claim in reversed(claims) if claim.label != final.label), None)
    if rival is None:
        return True
    if has(rf"{phrases.RECONSIDERS}|{phrases.TURNS}|{phrases.DISOWNS}", text[rival.end : final.end]):
        return True
    return any(_overrules(claim, rival, text) for claim in claims if claim.end > rival.end)


def _overrules(claim: Claim, rival: Claim, text: str) -> bool:
    if claim.headed and not rival.headed:
        return True
    sentence = _sentence(claim, text)
    if claim.modal or (rival.headed and not claim.headed):
        return has(phrases.REVISES, sentence)
    return has(rf"{phrases.REVISES}|{phrases.SETTLES}", sentence)


def _retracted(rest: str, label: str, scale: Vocabulary) -> bool:
    """Whether the text after a vote takes it back, or moves on to another label."""
    next_sentence = rf"\A[^.!\n]{{0,80}}[.!\n] ?(?:\w+,? ){{0,2}}(?:{phrases.DISOWNS})"
    if has(rf"(?:^|[.!?] |\bbut )(?:\w+,? )?(?:{phrases.RECONSIDERS})", rest) or has(next_sentence, rest):
        return True
    for mention in compiled(scale.pattern).finditer(rest):
        if not scale.stands_alone(rest, *mention.span()):
            continue
        lead, end = sentence_before(rest, mention.start()), past_closers(rest, mention.end())
        dismissed = compiled(rf" (?:{phrases.DISMISSED})").match(rest, end) is not None
        if scale.exactly(mention[0]) == label:
            if dismissed and not distanced(lead):
                return True
        elif not dismissed and _moves_on(lead, rest[end : end + 1]):
            return True
    return False


def _moves_on(lead: str, next_character: str) -> bool:
    turns = has(rf"(?:{phrases.TURNS})(?!.*\b(?:from|not|than|about)\b).{{0,40}}\Z", lead)
    return turns or (next_character in ".!\n" and has(phrases.INFERS, lead))
