"""Protocols played without a server: on placeholders for a dry run, or on a journal for its prompts."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError, listing
from debate.jobs import audit_jobs, meeting_jobs
from debate.journal import Call, Totals, read_header, read_records
from debate.questions import Job, Question, count_tokens
from debate.reuse import Openings
from debate.study import Study

_REPLY_TOKENS = {"debate": 80, "minifed": 150}
"""The assumed length of each text in a reply."""
_FILLER = re.compile(r"lorem(?: lorem)+…?")
_WHERE = ["meeting", "arm", "step", "agent", "round"]


@dataclass(frozen=True)
class Estimate:
    """What a run would send and cost."""

    prompts: pd.DataFrame
    """The prompts of one repeat, up to a debate's first revision, with placeholders for quoted replies."""
    usage: pd.DataFrame
    """Calls, tokens and dollars for the ``shortest`` and the ``longest`` run."""

    def __repr__(self) -> str:
        return self.usage.to_string(float_format="{:.4f}".format, na_rep="-")


def _where(job: Job, question: Question) -> dict[str, object]:
    return dict(zip(_WHERE, [job.name, job.arm, *question.key], strict=True))


async def _pretend(study: Study, jobs: Iterable[Job], see: Callable[[Job, Question, Call], None]) -> None:
    """Hold meetings in which models never agree and fail every check, so that every question is asked."""
    words = min(_REPLY_TOKENS[study.protocol], (study.max_characters or 10**6) // 5)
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
    """The meetings of one repeat. A debate ends after its first revision, since later ones look the same."""
    arms = [arm.model_copy(update={"rounds": min(arm.rounds, 2)}) for arm in study.arms]
    short = study if study.minifed else study.model_copy(update={"arms": arms})
    return islice(meeting_jobs(short), len(arms) * len(study.cases))


async def rehearse(study: Study, openings: Openings | None) -> None:
    """Before anything is paid for, try every template in every arm, and see that there are votes to reuse."""
    await _pretend(study, islice(meeting_jobs(study), len(study.arms)), lambda *_: None)
    if openings is None:
        return
    found = []
    for job in _sample(study):
        await _pretend(study, [job], lambda job, question, _: found.append(openings.find(job, question)))
        if any(found):
            return
        found.clear()
    raise HawkdoveError(
        "The journal given to --reuse has no opening vote for these requests. "
        "Keep its cases, members' names, model, sampling and templates, and change only the committee."
    )


async def estimate(study: Study, recall: bool, openings: Openings) -> Estimate:
    """One prompt of each kind for each member and case, and the usage of the whole study."""
    rows = []
    limits = {arm.name: arm.rounds for arm in study.arms}

    def see(job: Job, question: Question, call: Call) -> None:
        if question.model is None:
            return
        sent, received = count_tokens(question.prompt), count_tokens(str(call.answer))
        price = question.model.price
        optional = question.step == "check" or (question.step == "revision" and study.stop == "unanimity")
        times = study.repeats if job.arm else 1
        times -= sum(
            openings.find(Job(job.name, job.case, job.arm, repeat + 1, job.hold), question) is not None
            for repeat in range(times if study.reuse else 0)
        )
        times *= limits[job.arm] - 1 if job.arm and question.step == "revision" else 1
        rows.append(
            _where(job, question)
            | {"prompt": _FILLER.sub("[reply]", question.prompt)}
            | {"certain": not (optional and question.round), "calls": times}
            | {"input_tokens": times * sent, "output_tokens": times * received}
            | {"cost": times * price.of(sent, received) if price else float("nan")}
        )

    await _pretend(study, chain(_sample(study), audit_jobs(study, recall)), see)
    amounts = ["calls", "input_tokens", "output_tokens", "cost"]
    table = pd.DataFrame(rows, columns=[*_WHERE, "prompt", "certain", *amounts])
    runs = {"shortest": table[table["certain"].astype(bool)], "longest": table}
    usage = pd.DataFrame(
        [{name: part[name].sum(skipna=False) for name in amounts} for part in runs.values()],
        index=pd.Index(list(runs), name="run"),
    )
    usage.attrs["notes"] = [
        f"Meetings: {study.size:,}. Tokens are estimated, with {_REPLY_TOKENS[study.protocol]} or fewer for "
        "each text of a reply, and without retries or a discount for cached prompts.",
        *(["Give --price INPUT OUTPUT to see the cost."] if usage["cost"].isna().any() else []),
        *notes(study, Totals()),
    ]
    return Estimate(table[[*_WHERE, "prompt"]], usage)


def notes(study: Study, totals: Totals) -> tuple[str, ...]:
    """What a reader of the results should know."""
    found = []
    if revised := [case for case in study.cases if case.revised]:
        series = ", ".join(sorted({name for case in revised for name in case.revised}))
        found.append(f"{len(revised):,} of {len(study.cases):,} cases show revised values of {series}.")
    for model, names in totals.served.items():
        if len(names) > 1:
            found.append(f"The replies of {model} came from more than one model: {listing(names)}.")
    if totals.reused:
        found.append(f"{totals.reused:,} opening answers come from the earlier journal.")
    if totals.missing:
        found.append("A vote is missing when no attempt could be read. Its record's 'problem' says why.")
    return tuple(found)


class _Unanswered(Exception):
    """The journal ends before this question."""


async def rebuild(path: Path) -> pd.DataFrame:
    """The prompt behind every question that a journal has a call for."""
    study = read_header(path).study
    calls = {(call.meeting, call.key): call for call in read_records(path) if isinstance(call, Call)}
    rows = []

    async def ask(job: Job, question: Question) -> Call:
        call = calls.get((job.name, question.key))
        if call is not None and call.source != "script":
            if call.prompt is None and call.request != question.digest:
                raise HawkdoveError(
                    f"{path}: the rebuilt prompt of {call.agent} in {job.name} is not the one that was sent. "
                    "The journal was edited, or written by another version of hawkdove."
                )
            rows.append(_where(job, question) | {"prompt": call.prompt or question.prompt})
        if call is None or call.status != "final":
            raise _Unanswered
        return call

    for job in chain(meeting_jobs(study), audit_jobs(study, study.fomc)):
        with suppress(_Unanswered):
            await job.hold(partial(ask, job))
    return pd.DataFrame(rows, columns=[*_WHERE, "prompt"])
