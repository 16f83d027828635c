"""MiniFed's part of a study: seats from profiles, and cases with their documents."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError, unknown
from debate import fomc
from debate.briefing import Briefing
from debate.config import cases
from debate.config.arms import Seating, cross
from debate.config.models import LLM, Defaults
from debate.config.settings import MemberSettings
from debate.config.study import Arm, Seat
from debate.protocols.interface import Setup
from debate.protocols.minifed import documents, papers, profiles
from debate.protocols.minifed.settings import ROUNDS, MiniFedParameters, MiniFedSettings

STEPS = ["check", "probe", "alternatives", "private", "presentation", "debate", "legal", "vote"]


def set_up(settings: MiniFedSettings, defaults: Defaults) -> Setup:
    """The templates, cases and arms. Every document is read now, before any call is paid for."""
    if settings.data is None:
        raise HawkdoveError("MiniFed holds FOMC meetings. Give the folder of their tables with --data.")
    if settings.grid.ablations:
        raise HawkdoveError("MiniFed's grid crosses models and committees. It has no ablations.")
    known = profiles.read_profiles(settings.profiles)

    def seat(member: MemberSettings, model: LLM) -> Seat:
        name = member.persona or member.name or ""
        if member.script is not None:
            raise HawkdoveError("MiniFed has no scripted members. Use the debate protocol for a confederate.")
        if name not in known:
            raise unknown("profile", name, known)
        return Seat(name=member.name or name, persona=name, profile=known[name].texts(), model=model)

    arms = cross(settings, defaults, Seating([MemberSettings(name=name) for name in known], seat), ROUNDS)
    tables = fomc.load(settings.data)
    briefings = cases.fomc_cases(tables, settings)
    for arm in arms:
        for case in briefings:
            _check_seats(arm, case.case)
    briefings = [_with_documents(case, tables, settings) for case in briefings]
    return Setup(
        STEPS, briefings, arms, parameters=settings.model_dump(include=set(MiniFedParameters.model_fields))
    )


def _check_seats(arm: Arm, case: str) -> None:
    if not profiles.present(arm.seats, case, "voter"):
        raise HawkdoveError(
            f"No voter's profile covers the meeting of {case}. The bundled ones are for 2018: "
            "choose meetings with --since and --until, or give other profiles with --profiles."
        )
    for kind in ("economist", "legal"):
        if (count := len(profiles.present(arm.seats, case, kind))) != 1:
            raise HawkdoveError(
                f"The meeting of {case} needs one member with seat = {kind!r}, and has {count}."
            )


def _folders(tables: fomc.Tables, materials: Path | None) -> list[Path]:
    if materials is None:
        return [tables.folder / "tealbook", tables.folder / "raw" / "tealbook"]
    if not materials.is_dir():
        raise HawkdoveError(
            f"{materials} is not a folder. --materials takes the folder that holds the documents."
        )
    return [materials]


def _with_documents(case: Briefing, tables: fomc.Tables, settings: MiniFedSettings) -> Briefing:
    day, folders = pd.Timestamp(case.case), _folders(tables, settings.materials)
    meetings = tables.meetings.dropna(subset="decision")
    earlier = meetings[meetings["date"] < day]
    if earlier.empty:
        raise HawkdoveError(f"{tables.folder} has no decision before {case.case}, so the rate is unknown.")
    lower, upper = earlier.iloc[-1][["rate_after_lower", "rate_after_upper"]]
    released = meetings.loc[meetings["date"] == day, "beige_book_date"].dropna().dt.strftime("%Y-%m-%d")
    path = documents.find(folders, "beigebook", case.case, *released)
    book = documents.sections(documents.read_document(path)) if path else tables.beige_book(case.case)
    fields = {
        "date": f"{day:%B %Y}",
        "rate": str(lower),
        "target": f"{lower:.2f}%" + f" to {upper:.2f}%" * bool(upper > lower),
        papers.TEALBOOK: documents.tealbook(folders, case.case),
        **{papers.BEIGE_BOOK + section: text for section, text in book.items()},
    }
    case = replace(case, fields=fields, revised=())
    if (settings.check or settings.probe) and len(papers.districts(case)) < 2:
        raise HawkdoveError(
            f"{path or f'The Beige Book for {case.case}'} has no district reports under headings such as "
            "'Federal Reserve Bank of Boston'. Supply the whole book, or set check and probe to false."
        )
    return case
