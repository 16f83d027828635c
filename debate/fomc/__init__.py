"""FOMC meetings, Beige Books, indicators and real votes."""

from debate.fomc.download.build import build
from debate.fomc.tables import Tables, load

__all__ = ["Tables", "build", "load"]
