"""Protocols played without a server: on placeholders for a dry run, or on a journal for its prompts."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError
from debate.config.study import Study
from debate.protocols.registry import protocol_named
from debate.runs.jobs import audit_jobs, meeting_jobs
from debate.runs.summary import study_notes
from debate.runtime import prices
from debate.runtime.dialect import sent_prompt
from debate.runtime.journal import Call, read_header, read_records
from debate.runtime.questions import Job, Question, count_tokens
from debate.runtime.reuse import Openings

_FILLER = re.compile(r"lorem(?: lorem)+…?")
_WHERE = ["meeting", "arm", "step", "agent", "round"]


@dataclass(frozen=True)
class CostEstimate:
    """What a run would send and cost."""

    prompts: pd.DataFrame
    """The prompts of one repeat, up to a debate's first revision, with placeholders for quoted replies."""
    usage: pd.DataFrame
    """Calls, tokens and dollars for the ``shortest`` and the ``longest`` run."""

    def __repr__(self) -> str:
        return self.usage.to_string(float_format="{:.4f}".format, na_rep="-")


def _where(job: Job, question: Question) -> dict[str, object]:
    return dict(zip(_WHERE, [job.name, job.arm, *question.key], strict=True))


async def _simulate(study: Study, jobs: Iterable[Job], see: Callable[[Job, Question, Call], None]) -> None:
    """Hold meetings in which models never agree and fail every check, so that every question is asked."""
    words = min(protocol_named(study.protocol).reply_tokens, (study.max_characters or 10**6) // 5)
    filler = " ".join(["lorem"] * words)

    async def ask(job: Job, question: Question) -> Call:
        pick = next(picks)
        answer = question.scripted or {
            key: filler if values is None else values[pick % len(values)]
            for key, values in question.form.items()
        }
        call = job.record(question, answer)
        see(job, question, call)
        return call

    for job in jobs:
        picks = count()
        await job.hold(partial(ask, job))


def _sample(study: Study) -> Iterable[Job]:
    """The meetings of one repeat, abridged."""
    arms = list(map(protocol_named(study.protocol).abridged, study.arms))
    return islice(meeting_jobs(study.model_copy(update={"arms": arms})), len(arms) * len(study.cases))


async def preflight(study: Study, openings: Openings | None) -> None:
    """Before anything is paid for, try every template in every arm, and see that there are votes to reuse."""
    await _simulate(study, islice(meeting_jobs(study), len(study.arms)), lambda *_: None)
    if openings is None:
        return
    found = []
    for job in _sample(study):
        await _simulate(study, [job], lambda job, question, _: found.append(openings.find(job, question)))
        if any(found):
            return
        found.clear()
    raise HawkdoveError(
        "The journal given to --reuse has no opening vote for these requests. "
        "Keep its cases, members' names, model, sampling and templates, and change only the committee."
    )


async def estimate(study: Study, recall: bool, openings: Openings) -> CostEstimate:
    """One prompt of each kind for each member and case, and the usage of the whole study."""
    protocol, arms = protocol_named(study.protocol), {arm.name: arm for arm in study.arms}
    rows = []

    def see(job: Job, question: Question, call: Call) -> None:
        if question.model is None:
            return
        usage = prices.Usage(count_tokens(question.prompt), count_tokens(str(call.answer)))
        least, most = protocol.times_asked(study, arms[job.arm], question) if job.arm else (1, 1)
        repeats = study.repeats if job.arm else 1
        repeats -= sum(
            openings.find(replace(job, repeat=repeat + 1), question) is not None
            for repeat in range(repeats if study.reuse else 0)
        )
        rows.append(
            _where(job, question)
            | {"prompt": _FILLER.sub("[reply]", question.prompt)}
            | {"shortest": repeats * least, "longest": repeats * most, "calls": 1}
            | {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
            | {"cost": math.nan if (cost := prices.cost(question.model, usage)) is None else cost}
        )

    await _simulate(study, chain(_sample(study), audit_jobs(study, recall)), see)
    amounts, runs = ["calls", "input_tokens", "output_tokens", "cost"], ["shortest", "longest"]
    table = pd.DataFrame(rows, columns=[*_WHERE, "prompt", *runs, *amounts])
    usage = pd.DataFrame(
        [{name: (table[name] * table[run]).sum(skipna=False) for name in amounts} for run in runs],
        index=pd.Index(runs, name="run"),
    )
    usage.attrs["notes"] = [
        f"Meetings: {study.size:,}. Tokens are estimated, with {protocol.reply_tokens} or fewer for "
        "each text of a reply, and without retries or a discount for cached prompts.",
        *(["Give --price INPUT OUTPUT to see the cost."] if usage["cost"].isna().any() else []),
        *study_notes(study),
    ]
    return CostEstimate(table[[*_WHERE, "prompt"]], usage)


class _Unanswered(Exception):
    """The journal ends before this question."""


def _digest(question: Question, call: Call) -> str:
    """The question's digest under the limit that the call was made with."""
    if question.model is None or call.max_tokens in (None, question.model.max_tokens):
        return question.digest
    return replace(question, model=question.model.model_copy(update={"max_tokens": call.max_tokens})).digest


async def rebuild(path: Path) -> pd.DataFrame:
    """The prompt behind every question that a journal has a call for."""
    study = read_header(path).study
    calls = {(call.meeting, call.key): call for call in read_records(path) if isinstance(call, Call)}
    rows = []

    async def ask(job: Job, question: Question) -> Call:
        call = calls.get((job.name, question.key))
        if call is not None and call.source != "script":
            if call.prompt is None and call.request != _digest(question, call):
                raise HawkdoveError(
                    f"{path}: the rebuilt prompt of {call.agent} in {job.name} is not the one that was sent. "
                    "The journal was edited, or written by another version of hawkdove."
                )
            rows.append(
                _where(job, question)
                | {"prompt": sent_prompt(call.prompt or question.prompt, question, call.changes)}
            )
        if call is None or call.status != "final":
            raise _Unanswered
        return call

    for job in chain(meeting_jobs(study), audit_jobs(study, study.fomc)):
        with suppress(_Unanswered):
            await job.hold(partial(ask, job))
    return pd.DataFrame(rows, columns=[*_WHERE, "prompt"])
