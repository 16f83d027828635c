"""The vote in free text.

A label counts where the writer states it as their own, present and unconditional answer. Each is judged from
a bounded stretch of text around it, so time grows in proportion to the reply's length.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from beliefs.io import phrases
from beliefs.io.mentions import Scale, past_closers, plain

_REACH = 300
_SENTENCE_END = r"[.!?][\"')]?(?: |$)|(?<!:)\n"


@dataclass(frozen=True)
class _Claim:
    """A place where the writer answers. The label is None for several labels, or for one not allowed."""

    label: str | None
    start: int
    end: int
    headed: bool = False


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I | re.M)


def _has(pattern: str, text: str) -> bool:
    return _compiled(pattern).search(text) is not None


def _last(boundary: str, text: str) -> str:
    return _compiled(boundary).split(text)[-1]


def _first(boundary: str, text: str) -> str:
    return _compiled(boundary).split(text, maxsplit=1)[0]


def prose_vote(text: str, scale: Scale) -> str | None:
    """The label that the text states last, or else the only one that it sets apart."""
    text = plain(text)
    if (label := scale.exactly(text.rstrip("."))) is not None:
        return label
    text = _unquoted(text)
    claims = sorted(_statements(text, scale), key=lambda claim: claim.end)
    if not claims:
        claims = sorted(_hints(text, scale), key=lambda claim: claim.end)
        if len({claim.label for claim in claims}) != 1:
            return None
    last = claims[-1]
    if last.label is None or not _prevails(claims, text) or _retracted(text[last.end :], last.label, scale):
        return None
    return last.label


def contradicts(text: str, label: str, scale: Scale) -> bool:
    """Whether the text that follows a vote states another one, or takes it back."""
    text = _unquoted(plain(text))
    return any(claim.label != label for claim in _statements(text, scale)) or _retracted(text, label, scale)


def introduces_own(text: str) -> bool:
    """Whether what comes right after this text is the writer's own, and neither a quotation nor an example."""
    lead = _last(_SENTENCE_END, plain(text[-_REACH:]))
    return not _distanced(re.sub(r"(?i)\b(?:json|requested|required) format|\byour?\b", "", lead))


def _unquoted(text: str) -> str:
    """Text without quotations that hold a vote of their own."""

    def kept(quote: re.Match[str]) -> str:
        return '"…"' if " " in quote[0] and _has(rf"\b(?:I|{phrases.NOUN})\b", quote[0]) else quote[0]

    return re.sub(
        r"\"[^\"\n]{1,600}\"|(?<!\w)'\w[^'\n]{1,200}'(?!\w)",
        kept,
        text.strip('"') if text.count('"') == 2 and text[0] == text[-1] else text,
    )


@lru_cache(256)
def _patterns(scale: Scale) -> dict[str, re.Pattern[str]]:
    label = rf"(?P<label>{scale.pattern})"
    opens, closes = r"(?:(?:option|choice) )?[(\[\"']{0,2}", r"[)\]⟧\"']{0,3}"
    patterns = {
        "headed": rf"(?:{phrases.FIELD}){phrases.FILLER}{label}",
        "stated": rf"(?:{phrases.STATEMENT}){phrases.FILLER}{label}",
        "endorsed": rf"{opens}{label}{closes}{phrases.ENDORSED}",
        "signed": rf"(?:^|(?<=[.!?] )){opens}{label}{closes}[.!]?\Z",
        "opening": rf"\A{opens}{label}(?=[)\]]|[.,:;!\n]| [—–(-]|[—–]|\Z)",
        "listed": rf"^{opens}{label}(?=[)\]]|[.:](?: |$)|$)",
        "concluded": rf"(?:{phrases.CONCLUDES}){opens}{label}(?={closes}(?: correct)?(?:[.!](?: |$)|$))",
        "bracketed": rf"(?:(?P<is>(?<=\bis )\(?)|\(){label}\)(?(is)|(?=[.,!\n]|\Z))",
        "another": rf"{closes}(?: ?(?:[,/&→]|->|\b(?:and|or|to)\b)){{1,2}} ?(?:also )?{opens}{label}"
        rf"(?!{closes} (?:is|are|was|would|does|fails|has|cannot|can't)\b)"
        rf"|[^.;\n]{{0,60}}?\bor (?:\w+ )?{opens}{scale.pattern}",
        "after another": rf"{scale.pattern}{closes} ?(?:[,/&]|and|or|nor) ?{opens}\Z",
    }
    return {name: re.compile(pattern, re.I | re.M) for name, pattern in patterns.items()}


def _statements(text: str, scale: Scale) -> Iterator[_Claim]:
    for kind in ("headed", "stated", "endorsed", "signed"):
        yield from _claims(kind, text, scale)


def _hints(text: str, scale: Scale) -> Iterator[_Claim]:
    for kind in ("opening", "listed", "concluded", "bracketed"):
        yield from _claims(kind, text, scale)


def _claims(kind: str, text: str, scale: Scale) -> Iterator[_Claim]:
    patterns = _patterns(scale)
    for match in patterns[kind].finditer(text):
        start, end = match.span("label")
        if not scale.stands_alone(text, start, end):
            continue
        lead = _last(_SENTENCE_END, text[max(match.start() - _REACH, 0) : match.start()])
        rest = text[past_closers(text, end) : end + _REACH]
        if not _is_own(kind, match, lead) or _qualified(kind, rest):
            continue
        label = scale.exactly(match["label"])
        another = patterns["another"].match(text, end)
        if another and another["label"]:
            second = another.span("label")
            another = (
                another
                if scale.stands_alone(text, *second) and scale.exactly(another["label"]) != label
                else None
            )
        several = another or patterns["after another"].search(text[max(start - 60, 0) : start])
        unsure = several or (label and scale.may_be_longer(label, _first(_SENTENCE_END, rest)[:30]))
        yield _Claim(None if unsure else label, match.start(), end, kind == "headed")


def _is_own(kind: str, match: re.Match[str], lead: str) -> bool:
    if kind == "stated" and match["elided"]:  # "I disagree and stay with B"
        subject = _last(phrases.NEW_CLAUSE, lead)
        return _has(r"\bI (?!\w+ (?:that|they|why))", subject) and not _has(phrases.SUPPOSITION, subject)
    if kind in ("concluded", "bracketed") and _has(phrases.EXAMINES, lead):
        return False
    if kind in ("concluded", "bracketed") and _has(phrases.NEGATION, _last(r"[,;]", lead)):
        return (
            match[0].startswith(("so", ":"))
            and not _has(r"(?:not|n't|wrong|incorrect|false|out)\W*\w*\W*\Z", lead)
            and not _distanced(_compiled(phrases.NEGATION).sub("", lead))
        )
    if kind == "headed" and _has(r"\A(?!my\b|our\b|⟦)", match[0]) and _names_speaker(lead):
        return False
    return not _distanced(lead, first_person=_has(r"\A(?:I|my)\b", match[0]))


def _names_speaker(lead: str) -> bool:
    """Whether a line opens as in a list of votes: "Ann: ", "Bo - "."""
    return bool(re.fullmatch(r"[A-Z][\w.]*(?: [A-Z\d][\w.]*)? ?[:|—–-]\s?", lead)) and not _has(
        rf"{phrases.NOUN}|final|summary|result|output|response|solution", lead
    )


def _distanced(lead: str, first_person: bool = False) -> bool:
    """Whether the start of a sentence denies, supposes or reports what comes next."""
    clause = _last(phrases.NEW_CLAUSE, lead)
    if _has(phrases.SUPPOSITION, clause):
        return True
    part = _compiled(phrases.OWN_REPORT).sub(
        " I ", _last(phrases.NEW_PART, re.sub(r",[^,]{1,30}, that", " that", clause))
    )
    if _has(phrases.NEGATION, part) or _has(phrases.REPORTS, part) or _has(phrases.ANOTHER_TIME, part):
        return True
    if _has(rf"\A\W*(?:\w+ ){{0,2}}{phrases.ANOTHER_TIME}", clause) and not _has(r"\bnow\b", clause):
        return True
    if (first_person and not lead.rstrip().endswith((":", ","))) or _has(phrases.AGREEMENT, part):
        return False
    if first_person or _has(r"\bI\b", part):
        return _has(rf"{phrases.PEER}[^,]*:\s*\Z", part)
    reported = _has(rf"{phrases.PEER}.*{phrases.REPORTS}", clause) and not _has(
        r"\A\W*(?:while|although|though|as)\b", clause
    )
    return (
        reported
        or _has(phrases.PEER, _compiled(phrases.DRAWS_ON).sub("", part))
        or _has(phrases.IN_THEIR_VIEW, clause)
    )


def _qualified(kind: str, rest: str) -> bool:
    """Whether the words after a label make it a question, a condition, someone else's or a wrong answer."""
    if _has(r"\A[^.!\n,;:(]{0,80}\?", rest):
        return True
    sentence = _first(_SENTENCE_END, rest)
    part = _first(
        r",(?! (?:only )?if| according| which is| but (?:only|that is|that's))|[;(—–]|\b(?:because|since|as"
        r"|and|given|to|so)\b|(?<!,) but\b",
        sentence,
    )
    if _has(rf"(?<!even )\bif\b|\b(?:only when|provided|according to (?:\w+ )?{phrases.PEER})", part):
        return True
    if kind in ("opening", "listed"):
        return _has(
            rf"{phrases.DISMISSED}|\A, (?:I (?:see|agree|disagree|understand)|you|agent|that's a)", sentence
        )
    return (kind != "headed" and _has(phrases.ANOTHER_TIME, part)) or _has(
        rf"\A(?:, which|, but that)? ?(?:{phrases.DISMISSED})", part
    )


def _prevails(claims: list[_Claim], text: str) -> bool:
    """Whether the last claim overrules the latest different one, by a change of mind or as the conclusion."""
    last = claims[-1]
    rival = next((claim for claim in reversed(claims) if claim.label != last.label), None)
    if rival is None:
        return True
    later = [claim for claim in claims if claim.end > rival.end]
    between = text[rival.end : last.end]
    if _has(phrases.RETRACTS, between) or _has(phrases.TURNS, between):
        return True
    if rival.headed != any(claim.headed for claim in later):
        return not rival.headed or _has(r"\b(?:final|now|updated|revised|switch\w*)\b", between)
    return any(
        _has(
            rf"{phrases.SETTLES}|{phrases.BOX}" if not rival.headed else phrases.SETTLES,
            _last(_SENTENCE_END, text[max(claim.start - 80, rival.end) : claim.end]),
        )
        for claim in later
    )


def _retracted(rest: str, label: str, scale: Scale) -> bool:
    """Whether the text after a vote takes it back."""
    if _has(rf"(?:^|[.!?] |\bbut |\bI )(?:\w+,? )?(?:{phrases.RETRACTS})", rest):
        return True
    turn = _compiled(phrases.TURNS).search(rest)
    for mention in scale.anywhere.finditer(rest):
        if not scale.stands_alone(rest, *mention.span()):
            continue
        if scale.exactly(mention[0]) == label:
            if _compiled(rf" (?:{phrases.DISMISSED})").match(rest, past_closers(rest, mention.end())):
                return True
        elif turn and 0 <= mention.start() - turn.end() < 40:
            return True
    return False
