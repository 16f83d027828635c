"""Whether the words around a label hold it at a distance: denied, supposed, asked or someone else's."""

import re

from beliefs.io.prose import phrases
from beliefs.io.prose.patterns import first, has, last, without

REACH = 300
"""How many characters on either side of a label can bear on it."""

_PART_END = (
    r",(?! (?:only )?if| according| which is| but (?:only|that is|that's))|[;(—–]"
    r"|\b(?:because|since|as|and|given|to|so)\b|(?<!,) but\b"
)


def sentence_before(text: str, position: int) -> str:
    """The sentence up to this position, with any line before it that ends in a colon."""
    return last(phrases.SENTENCE_END, text[max(position - REACH, 0) : position])


def distanced(lead: str, first_person: bool = False) -> bool:
    """Whether the start of a sentence denies, supposes or reports what comes next.

    Args:
        lead: The sentence up to a statement.
        first_person: Whether that statement opens with "I" or "my".
    """
    clause = last(phrases.NEW_CLAUSE, lead)
    part = last(phrases.NEW_PART, re.sub(r",[^,]{1,30}, that", " that", clause))
    if has(phrases.SUPPOSITION, clause) or has(phrases.NEGATION, part) or _not_now(clause, part):
        return True
    if has(r"\bthat\W*\Z", part) and not has(phrases.AFFIRMS, part):
        return True
    if has(phrases.REPORTS, without(phrases.OWN_REPORT, part)):
        return True
    if first_person or has(r"\bI\b", part):
        return has(rf"{phrases.PEER}[^,]*:\s*\Z", without(phrases.DRAWS_ON, part))
    return _someone_elses(clause, part)


def _not_now(clause: str, part: str) -> bool:
    opens_with_time = has(rf"\A\W*(?:\w+ ){{0,2}}{phrases.ANOTHER_TIME}", clause)
    return has(phrases.ANOTHER_TIME, part) or (opens_with_time and not has(r"\bnow\b", clause))


def _someone_elses(clause: str, part: str) -> bool:
    conceded = has(r"\A\W*(?:while|although|though|as|since|despite)\b", clause)
    clause = without(phrases.DRAWS_ON, clause)
    return (
        (has(rf"{phrases.PEER}.*{phrases.REPORTS}", without(phrases.OWN_REPORT, clause)) and not conceded)
        or has(phrases.PEER, without(phrases.DRAWS_ON, part))
        or has(phrases.IN_THEIR_VIEW, clause)
    )


def in_peers_line(text: str, position: int) -> bool:
    """Whether the line opens with "Agent 2:" or the like, and its writer has not since spoken as "I"."""
    line = text[max(position - 2 * REACH, 0) : position].rpartition("\n")[2]
    return has(rf"\A{phrases.PEER}(?: \w+){{1,2}}(?:'s \w+)? ?:", line) and not has(r"\b(?:I|my)\b", line)


def under_peers_name(text: str, position: int) -> bool:
    """Whether one of the two lines above is only "Agent 2" or "Agent 2 wrote:", with no "I" since."""
    above = "\n".join(text[max(position - REACH, 0) : position].split("\n")[-3:])
    heading = rf"^{phrases.PEER} (?:\d+|[A-Z])(?:(?:'s)? \w+)? ?:?\n"
    return has(heading, above) and not has(r"\b(?:I|my)\b", last(heading, above))


def names_speaker(lead: str) -> bool:
    """Whether a line opens as in a list of other people's votes: "Ann: ", "Bo - "."""
    named = re.fullmatch(r"(?:[A-Z][\w.]*(?: [A-Z\d][\w.]*)?) ?[:|—–-]\s?", lead)
    return bool(named) and not has(rf"{phrases.NOUN}|final|summary|result|output|response|solution", lead)


def qualified(rest: str, headed: bool, modal: bool) -> bool:
    """Whether the words after a label make it a question, a condition, someone else's or a wrong answer."""
    sentence = first(phrases.SENTENCE_END, rest)
    part = first(_PART_END, sentence)
    return (
        has(r"\A[^.!\n,;:(]{0,80}\?", rest)
        or has(rf"(?<!even )\bif\b|\b(?:only when|provided|according to (?:\w+ )?{phrases.PEER})", part)
        or has(rf"\A(?:, (?:says|said|claims|argues)\b| \({phrases.PEER}(?: \w+)?\))", rest)
        or has(rf"\A(?:, which|, but that)? ?(?:{phrases.DISMISSED})", part)
        or (not headed and has(phrases.ANOTHER_TIME, part))
        or (modal and has(r"\b(?:but|if|when|once|were|had|should|except)\b", sentence))
    )
