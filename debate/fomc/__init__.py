"""FOMC meetings, Beige Books, indicators and real votes."""

from debate.fomc.building import build
from debate.fomc.tables import Tables, load

__all__ = ["Tables", "build", "load"]
