"""MiniFed's own settings."""

from debate.config.settings import Frozen, Place, Settings, option

ROUNDS = 6
"""A private view, a presentation, three turns of debate and the vote."""


class MiniFedParameters(Frozen):
    """The settings that a meeting follows, which the study stores."""

    passage_tokens: int = option(2000, "N", "per prompt; default: 2000", ge=100)
    transcript_tokens: int = option(2400, "N", "per prompt; default: 2400", ge=100)
    check: bool = True
    rereads: int = option(2, "N", "after a failed check; default: 2", ge=0, le=10)
    probe: bool = True
    forget: bool = option(False, None, "tell agents to forget the meeting, and audit the effect")


class MiniFedSettings(Settings, MiniFedParameters):
    """Every setting of a MiniFed run."""

    paths = (*Settings.paths, "materials", "profiles")

    materials: Place | None = option(None, "FOLDER", "Tealbooks A and Beige Books, text or PDF")
    profiles: Place | None = option(None, "FOLDER", "members' profiles in place of ours for 2018")
