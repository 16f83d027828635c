"""Which labels form a scale, and which way it runs: from dovish to hawkish."""

import math
import re
import warnings
from collections.abc import Collection, Sequence
from fractions import Fraction
from itertools import combinations

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import name_key
from beliefs.log import DEFAULT_LABELS

_WORDS = {
    -1: "lower lowered lowering cut cuts ease eased easing easier loosen loosening looser decrease decreased "
    "lowers decreases reduce reduced reduction down fall dove dovish accommodative expansionary",
    0: "hold holds held unchanged maintain maintained keep stay pause same steady neutral",
    1: "raise raised raising hike hiked hikes tighten tightened tightening tighter increase increased up "
    "raises increases rise higher hawk hawkish restrictive contractionary",
}
_DIRECTIONS = {word: sign for sign, words in _WORDS.items() for word in words.split()}
_NO_CHANGE = re.compile(r"no ?(?:change|move)|status quo")
_FILLERS = {"rate", "rates", "the", "interest", "on", "by", "bp", "bps"}
_NUMBER = re.compile(r"([+-]?[0-9]{0,15}(?:\.[0-9]{1,15}|,[0-9]{1,2})?) ?(?:%|bps?|pp)?")
_RANGE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,4})?)%? ?(?:[-–]|to) ?[0-9.]+ ?%?")

# Longer grids admit more scales on which some points got no vote, and more quiz answers that are no scale.
_RATING = 10  # the end of the longest usual rating scale
SHORT_SCALE = 11
_LONG_SCALE = 21
_MOVES = 41  # from -100 to 100 in steps of 5


def _words(label: str) -> list[str]:
    text = _NO_CHANGE.sub("hold", re.sub("[_-]", " ", name_key(label)))
    return [word for word in re.findall(r"[^\W\d]+|[0-9.]*[0-9]", text) if word not in _FILLERS]


def direction(label: str) -> int | None:
    """-1, 0 or 1 for a usual word for a cut, no change or a rise, such as ``Rate hike``; otherwise None."""
    signs = {_DIRECTIONS.get(word) for word in _words(label)}
    return signs.pop() if len(signs) == 1 else None


def number(label: str) -> Fraction | None:
    """The number that a label spells, as in ``5.50``, ``5,5`` or ``+25 bp``; otherwise None."""
    found = _NUMBER.fullmatch(name_key(label))
    return Fraction(found[1].replace(",", ".")) if found and found[1].strip("+-") else None


def leaning(label: str) -> int | None:
    """As `direction`, but also among other words, as in ``Cut 50`` or ``Strong hike``."""
    words = _words(label)
    signs = {_DIRECTIONS[word] for word in words if word in _DIRECTIONS}
    return signs.pop() if len(signs) == 1 and not {"no", "not", "t"} & set(words) else None


def _position(label: str) -> tuple[float, ...]:
    """Where a label lies, as far as it says: its number, or its direction and then the size of its move."""
    bounds = _RANGE.fullmatch(name_key(label))
    if (value := number(bounds[1] if bounds else label)) is not None:
        return (float(value),)
    if (sign := leaning(label)) is None:
        return ()
    words = _words(label)
    sizes = [float(size) for size in map(number, words) if size is not None]
    return (sign, sizes[0] * (1 if "to" in words else sign)) if len(sizes) == 1 else (sign,)


def word_scale(spellings: Collection[str]) -> tuple[str, ...]:
    """Three labels for the usual words: the log's own, or Lower, Hold or Raise where it has not just one."""
    scale = []
    for sign, default in enumerate(DEFAULT_LABELS, -1):
        found = {name_key(name): name for name in spellings if direction(name) == sign}
        scale.append(found.popitem()[1] if len(found) == 1 and name_key(default) not in found else default)
    return tuple(scale)


def is_scale(values: Collection[Fraction]) -> bool:
    """Whether these distinct numbers look like points of one scale, and not like answers to a quiz.

    They do if they are ratings, moves either way in small steps, or neighbours on an evenly spaced grid.
    """
    denominator = math.lcm(*(value.denominator for value in values))
    step = Fraction(math.gcd(*(int(value * denominator) for value in values)) or 1, denominator)
    low, high = min(values), max(values)
    points = (high - low) / step + 1
    if denominator == 1 and max(-low, high) <= _RATING:
        return True
    if low < 0 <= high and (step % 5 == 0 or denominator > 1):
        return points <= _MOVES
    if step in (25, Fraction(1, 4), Fraction(1, 8)):
        return points <= SHORT_SCALE
    if denominator == 1 and low > _RATING and step % 5:  # such as years, or 12, 13 and 14
        return False
    return points < 2 * len(values) and points <= (_LONG_SCALE if denominator == 1 else SHORT_SCALE)


def dovish_first(labels: Sequence[str], settled: bool = False) -> tuple[str, ...]:
    """Listed labels, checked against what their own words or numbers say about their order.

    The usual words alone are put in order. Any other list that runs against its words or numbers may be
    meant either way, so it is refused, unless its order is ``settled`` by the source, as in a stored log.
    """
    pairs = combinations(map(_position, labels), 2)
    if all(first[: len(second)] <= second[: len(first)] for first, second in pairs):
        return tuple(labels)
    signs = {direction(label): label for label in labels}
    if None not in signs and len(signs) == len(labels):
        scale = tuple(signs[sign] for sign in (-1, 0, 1) if sign in signs)
        warnings.warn(
            f"Labels run from dovish to hawkish, so they are read as {listing(scale)}.", stacklevel=3
        )
        return scale
    problem = f"Labels run from dovish to hawkish, and {listing(labels)} seem not to."
    if not settled:
        raise HawkdoveError(
            f"{problem} List them from the lowest or most dovish, or pass ordered=False (--unordered). "
            f"If {labels[0]!r} really is the most dovish, rename the votes with recode= (--recode)."
        )
    warnings.warn(f"{problem} {labels[0]!r} counts as the most dovish; labels= changes that.", stacklevel=3)
    return tuple(labels)
