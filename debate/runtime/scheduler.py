"""A pool of workers that holds jobs, answering each question from the journal or from a server."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial

from beliefs.errors import HawkdoveError
from debate.config.models import LLM
from debate.config.settings import Limits
from debate.config.study import Study
from debate.runtime.breaker import Breaker, describe
from debate.runtime.budget import Budget, Spent
from debate.runtime.client import Client
from debate.runtime.completions import CUT_OFF_THINKING, Reply
from debate.runtime.dialect import sent_prompt
from debate.runtime.failures import Adapted, Rejected, ServerFault
from debate.runtime.journal import Call, End
from debate.runtime.questions import Job, Question
from debate.runtime.reuse import Openings
from debate.runtime.writer import JournalWriter, now


class _Stopped(Exception):
    """The run is ending, so no new call is made."""


class _Stuck(Exception):
    """One meeting cannot go on. The others can."""


class _InDoubt(_Stuck):
    """A question has no readable answer, and it is too early to tell whether the model is at fault."""


class Scheduler:
    """Works through jobs until they are done, the budget is spent or a server fails for good.

    A job whose model is in doubt is put off until the others are done, and is then tried once more.
    """

    def __init__(
        self,
        study: Study,
        limits: Limits,
        journal: JournalWriter,
        client: Client,
        openings: Openings,
        on_record: Callable[[Call | End], None],
    ) -> None:
        self._journal, self._client, self._openings = journal, client, openings
        self._attempts, self._on_record = study.attempts, on_record
        self._workers = limits.concurrency
        self._slots = asyncio.Semaphore(limits.concurrency)
        self._budget = Budget(limits, journal)
        self._breaker = Breaker(journal, len(study.cases))
        self._stop: Exception | None = None
        self._stuck: list[str] = []
        self._put_off: list[Job] = []
        self._rejected: dict[str, str] = {}
        """Why a job cannot end in this run, so that its other questions need not wait out their retries."""

    async def work(self, jobs: Iterable[Job]) -> str | None:
        """Returns why the budget stopped the run, if it did. Calls in flight are recorded first."""
        await self._drain(self._fresh(jobs))
        self._breaker.lenient = True
        await self._drain(iter(self._put_off))
        if isinstance(self._stop, Spent):
            return str(self._stop)
        if self._stop:
            raise self._stop
        if self._stuck:
            more = f" So did {len(self._stuck) - 1} more." * (len(self._stuck) > 1)
            raise HawkdoveError(self._stuck[0] + more)
        return None

    def _fresh(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """The unfinished jobs. Those that an earlier run put off go last, so that they cannot block the rest."""
        for job in jobs:
            questions = self._journal.unfinished.get(job.name, {}).values()
            if any(calls[-1].status != "final" and _used(calls) >= self._attempts for calls in questions):
                self._put_off.append(job)
            elif job.name not in self._journal.ended:
                yield job

    async def _drain(self, jobs: Iterator[Job]) -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(self._workers):
                group.create_task(self._worker(jobs))

    async def _worker(self, jobs: Iterator[Job]) -> None:
        while self._stop is None and (job := next(jobs, None)):
            try:
                await job.hold(partial(self._ask, job))
                self._write(End(type="end", meeting=job.name))
            except _Stuck as stuck:
                if isinstance(stuck, _InDoubt) and not self._breaker.lenient:
                    self._put_off.append(job)
                else:
                    self._stuck.append(f"The meeting {job.name} stopped: {stuck}")
            except Exception as error:
                self._halt(error)

    def _halt(self, error: Exception) -> None:
        if self._stop is None or (isinstance(self._stop, Spent) and not isinstance(error, _Stopped)):
            self._stop = error
        self._client.stopping.set()

    def _write[R: Call | End](self, record: R) -> R:
        self._journal.write(record)
        self._on_record(record)
        return record

    async def _ask(self, job: Job, question: Question) -> Call:
        calls = self._journal.unfinished.get(job.name, {}).get(question.key, [])
        if calls and calls[-1].status == "final":
            return calls[-1]
        if question.model is None:
            return self._write(job.record(question, question.scripted, source="script"))
        if reused := self._openings.find(job, question):
            return self._write(reused)
        # An answer that the meeting needs is never given up as missing: each run tries afresh.
        left = self._attempts if question.required else max(self._attempts - _used(calls), 1)
        for remaining in reversed(range(left)):
            call = await self._attempt(job, question, question.model, not remaining)
            if call.status == "final":
                return call
        stuck = _Stuck if _indispensable(question, call.problem) else _InDoubt
        raise stuck(
            f"{question.agent} gave no usable {question.step} in {self._attempts} attempts. {describe(call)}"
        )

    async def _attempt(self, job: Job, question: Question, model: LLM, last: bool) -> Call:
        """One try at an answer, however many requests it takes. Only a `_Stuck` lets the run go on."""
        async with self._slots:
            if job.name in self._rejected:
                raise _Stuck(self._rejected[job.name])
            try:
                return await self._watched(job, model, partial(self._call, job, question, model, last))
            except Rejected as error:
                raise _Stuck(self._rejected.setdefault(job.name, str(error))) from None
            except Exception as error:
                self._halt(error)
                raise

    async def _watched(self, job: Job, model: LLM, request: Callable[[], Awaitable[Call]]) -> Call:
        """Make a request with retries, and tell the breaker how it went."""
        try:
            with self._breaker.calling(model):
                call = await self._client.retry(model, request)
        except Rejected as error:
            self._breaker.failed(model, job.case, str(error))
            raise
        except ServerFault as error:
            if self._breaker.is_down(model, job.case):
                raise
            raise Rejected(str(error)) from None
        if call.answer:
            self._breaker.succeeded(model)
        elif job.arm is not None:  # to decline an audit is a result
            self._breaker.failed(model, job.case, describe(call))
        return call

    async def _call(self, job: Job, question: Question, model: LLM, last: bool) -> Call:
        """One request, paid for out of the budget and recorded."""
        if self._stop:
            raise _Stopped
        dialect = self._client.dialect(model)
        prompt = sent_prompt(question.prompt, question, dialect.changes)
        async with self._budget.reserve(model, prompt, dialect.limit):
            if self._stop:
                raise _Stopped
            if self._client.dialect(model) is not dialect:
                raise Adapted("changed while this call waited")
            reply = await self._client.send(question, dialect)
            call = self._write(_record(job, question, reply, last and not self._breaker.doubts(model)))
        if reply.halt:
            raise reply.halt
        return call


def _used(calls: list[Call]) -> int:
    return sum(call.status == "retried" for call in calls)


def _indispensable(question: Question, problem: str | None) -> bool:
    """Whether to leave the meeting unfinished rather than log a missing answer.

    Long thinking marks the hard cases, so dropping those votes would bias a study, and a larger limit mends it.
    """
    return question.required or problem == CUT_OFF_THINKING


def _record(job: Job, question: Question, reply: Reply, give_up: bool) -> Call:
    answer, problem = reply.read(question)
    final = answer or (give_up and not _indispensable(question, problem))
    return job.record(
        question,
        answer,
        reply=reply.text,
        problem=problem,
        status="void" if reply.halt else "final" if final else "retried",
        served=reply.served,
        changes=list(reply.changes),
        cost=reply.cost,
        time=now(),
        **asdict(reply.usage),
    )
