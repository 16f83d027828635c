"""Members' profiles: one TOML file each."""

import json
from datetime import date
from pathlib import Path
from typing import Literal

from beliefs.errors import HawkdoveError
from debate.config.settings import Frozen, Name, read_toml, validated
from debate.config.study import Seat

FOLDER = Path(__file__).parent / "profiles_2018"


class Profile(Frozen):
    """Who a member is, and when they sit."""

    name: Name
    """The name in the log. For a voter, the surname under which the real votes are listed."""
    seat: Literal["voter", "economist", "legal"] = "voter"
    full_name: Name
    role: Name
    since: date | None = None
    until: date | None = None
    background: Name
    model_labelled: tuple[Literal["background", "personality", "stance"], ...] = ()
    """The traits that a model inferred."""
    personality: Name
    stance: Name

    def texts(self) -> dict[str, str]:
        """The profile as a `Seat` holds it."""
        return self.model_dump(mode="json", exclude={"model_labelled"}, exclude_none=True)

    def toml(self) -> str:
        """The profile as a file."""
        return "".join(
            f"{key} = {value if isinstance(value, date) else json.dumps(value, ensure_ascii=False)}\n"
            for key, value in self.model_dump(exclude_none=True).items()
        )


def read_profiles(folder: Path | None) -> dict[str, Profile]:
    """A folder's profiles by name; ours for 2018 by default."""
    profiles: dict[str, Profile] = {}
    for path in sorted((folder or FOLDER).glob("*.toml")):
        profile = validated(Profile, read_toml(path), f"{path}: ")
        if profiles.setdefault(profile.name, profile) is not profile:
            raise HawkdoveError(f"{path}: another profile is named {profile.name!r} too. Rename one.")
    if not profiles:
        raise HawkdoveError(
            f"{folder} is not a folder with .toml profiles. `hawkdove run --copy-files FOLDER` writes ours."
        )
    return profiles


def present(seats: list[Seat], case: str, kind: str) -> list[Seat]:
    """The seats of one kind whose profiles cover a meeting's day."""
    return [
        seat
        for seat in seats
        if seat.profile["seat"] == kind
        and seat.profile.get("since", case) <= case <= seat.profile.get("until", case)
    ]
