"""The one error that bad input raises."""

import difflib
from collections.abc import Iterable
from numbers import Integral

MOST = {
    "chains": 64,
    "draws": 1_000_000,
    "warmup": 100_000,
    "retries": 10,
    "runs": 10_000,
    "n": 10_000,
    "rounds": 1000,
    "most": 200,
    "digits": 20,
}
"""The limit of each argument that sets a size, wherever `whole` checks it. Far more would not finish."""


class HawkdoveError(ValueError):
    """Input that cannot be used. The message names the place and the fix."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names for a message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[object]) -> HawkdoveError:
    """The error for a name that is not among those known."""
    names = [str(other) for other in known]
    close = difflib.get_close_matches(str(name), names[:1000], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    choices = f"Choose from {listing(names)}." if names else "There are none to choose from."
    return HawkdoveError(f"Unknown {kind} {str(name)!r}.{hint} {choices}")


def whole(least: int, **numbers: object) -> None:
    """Refuse any of these arguments that is not a whole number of at least ``least``, or is past `MOST`."""
    for name, number in numbers.items():
        if not isinstance(number, Integral) or int(number) < least:
            raise HawkdoveError(f"{name} must be a whole number of at least {least}, not {number!r}.")
        if name in MOST and int(number) > MOST[name]:
            raise HawkdoveError(f"{name} can be at most {MOST[name]:,}, not {int(number):,}.")
