"""Drafting a member's profile from their speeches."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from beliefs.errors import HawkdoveError
from debate.config.models import DEFAULTS, resolve_model
from debate.config.settings import Settings, read_values, validated
from debate.config.templates import Templates
from debate.protocols.minifed.documents import read_document
from debate.protocols.minifed.passages import PassageIndex
from debate.protocols.minifed.profiles import Profile
from debate.runtime.client import Client
from debate.runtime.event_loop import wait_for
from debate.runtime.questions import Question

_QUERY = (
    "I believe my view monetary policy inflation employment interest rates risks outlook career colleagues"
)
_TOKENS = 5000
"""More passages give a fuller profile, but must fit an 8,192-token context beside the reply."""


def draft_profile(
    full_name: str,
    role: str,
    speeches: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    name: str | None = None,
    background: str | None = None,
    **settings: Any,
) -> Path:
    """Ask a model for a voter's traits, from speeches as text or PDF, and write them to the new file ``out``.

    ``name`` is the surname under which the real votes are listed; by default the last word of ``full_name``.
    ``settings`` choose the model as for `run`. Whatever the model wrote is marked as model-labelled.
    """
    chosen, path = validated(Settings, *read_values(None, settings)), Path(out).expanduser()
    if path.exists():
        raise HawkdoveError(f"{path} exists, and may hold your edits. Choose another --out.")
    files = [Path(each) for each in ([speeches] if isinstance(speeches, str | os.PathLike) else speeches)]
    index = PassageIndex(
        {f"Speech {number}": read_document(file) for number, file in enumerate(files, start=1)}
    )
    given = {"full_name": full_name, "role": role, "background": background}
    given["name"] = name or full_name.strip().rpartition(" ")[2]
    traits = ["background", "personality", "stance"][bool(background) :]
    validated(Profile, given | dict.fromkeys(traits, "to come"), "")
    prompt = Templates.load(chosen.templates).render(
        "profile", given | {"passages": index.search(_QUERY, _TOKENS)}
    )
    model = resolve_model(DEFAULTS, chosen)
    question = Question(
        "profile", full_name, model, prompt, dict.fromkeys(traits), max_characters=chosen.max_characters
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    profile = validated(Profile, given | wait_for(_ask(question, chosen)) | {"model_labelled": traits}, "")
    with path.open("x", encoding="utf-8") as file:
        file.write(f"# Drafted by {model.name!r} from {len(files)} document(s). Check it before use.\n")
        file.write(profile.toml())
    return path


async def _ask(question: Question, settings: Settings) -> dict[str, Any]:
    assert question.model is not None
    async with Client([question.model], settings.timeout, settings.retries) as client:
        for _ in range(settings.attempts):
            reply = await client.complete(question)
            answer, problem = reply.read(question)
            if answer and all(str(text).strip() for text in answer.values()):
                return answer
    raise HawkdoveError(
        f"{question.model.name} gave no usable profile in {settings.attempts} attempts "
        f"({problem or 'an empty trait'}). Try another model."
    )
