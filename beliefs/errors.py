"""The one error that bad input raises."""

import difflib
from collections.abc import Iterable
from numbers import Integral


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
    """Refuse any of these arguments that is not a whole number of at least ``least``."""
    for name, number in numbers.items():
        if not isinstance(number, Integral) or int(number) < least:
            raise HawkdoveError(f"{name} must be a whole number of at least {least}, not {number!r}.")
