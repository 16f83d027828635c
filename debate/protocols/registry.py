"""The table of protocols. Nothing else outside a protocol's folder names it."""

from typing import Any

from beliefs.errors import unknown
from debate.protocols.interface import DebateProtocol
from debate.protocols.minifed.protocol import MiniFed
from debate.protocols.rounds.protocol import Rounds

PROTOCOLS: dict[str, DebateProtocol[Any]] = {"debate": Rounds(), "minifed": MiniFed()}


def protocol_named(name: object) -> DebateProtocol[Any]:
    """The protocol that a setting or a journal names."""
    if str(name) not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[str(name)]
