"""What may differ between a journal's study and the one that resumes it."""

from pathlib import Path
from typing import Any

from beliefs.errors import HawkdoveError
from debate.config.study import Study
from debate.runtime.journal import Correction

_MAY_CHANGE = {"base_url", "price", "truth", "evidence", "only"}
"""A server may move, and a price, a decision or a number may be corrected: no prompt depends on them."""
_USERS_KEYS = (".fields", ".extra", ".script", ".parameters")


def corrections(path: Path, recorded: Study, study: Study) -> list[Correction]:
    """The truths and evidence that are new or corrected. Any change to what is asked is refused."""
    if change := _difference(recorded.model_dump(mode="json"), study.model_dump(mode="json")):
        raise HawkdoveError(
            f"{path} was started with another configuration: {change}. "
            "Resume it as it was, or choose another --out."
        )
    return [
        Correction(type="correction", case=new.case, truth=new.truth or old.truth, evidence=new.evidence)
        for old, new in zip(recorded.cases, study.cases, strict=True)
        if (new.truth or old.truth, new.evidence) != (old.truth, old.evidence)
    ]


def _difference(old: Any, new: Any, place: str = "") -> str | None:
    """Where two studies first differ, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        free = set() if place.endswith(_USERS_KEYS) else _MAY_CHANGE
        pairs = [(f"{place}.{key}", old.get(key), new.get(key)) for key in old | new if key not in free]
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            return f"the number of {place[1:]} was {len(old)} and is now {len(new)}"
        names = [item.get("name", item.get("case")) if isinstance(item, dict) else None for item in old]
        pairs = [(f"{place}[{names[i] or i + 1}]", old[i], new[i]) for i in range(len(old))]
    elif old == new or (place.endswith(".model.max_tokens") and new > old):  # more room alters no whole reply
        return None
    else:
        short = max(len(repr(old)), len(repr(new))) < 60
        return f"{place[1:]} was {old!r} and is now {new!r}" if short else f"{place[1:]} has changed"
    return next(filter(None, (_difference(before, after, at) for at, before, after in pairs)), None)
