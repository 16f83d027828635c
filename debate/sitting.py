"""One sitting of a run: workers take jobs, and each question is answered from the journal or a server."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial

from beliefs.errors import HawkdoveError
from debate.budget import Budget, Spent
from debate.client import Client, Reply
from debate.journal import Call, End
from debate.questions import Job, Question
from debate.recorder import Recorder, now
from debate.reuse import Openings
from debate.settings import Limits


class _Stopped(Exception):
    """The sitting is ending, so no new call is made."""


class _Stuck(Exception):
    """One meeting cannot go on. The others can."""


class Sitting:
    """Works through jobs until they are done, the budget is spent or a server fails for good."""

    def __init__(
        self,
        recorder: Recorder,
        client: Client,
        openings: Openings,
        limits: Limits,
        attempts: int,
        on_record: Callable[[Call | End], None],
    ) -> None:
        self._recorder, self._client, self._openings = recorder, client, openings
        self._attempts, self._on_record = attempts, on_record
        self._workers = limits.concurrency
        self._slots = asyncio.Semaphore(limits.concurrency)
        self._budget = Budget(limits, recorder.totals)
        self._stop: Exception | None = None
        self._stuck: list[str] = []

    async def work(self, jobs: Iterator[Job]) -> str | None:
        """Returns why the budget stopped the sitting, if it did. Calls in flight are recorded first."""
        async with asyncio.TaskGroup() as group:
            for _ in range(self._workers):
                group.create_task(self._worker(jobs))
        if isinstance(self._stop, Spent):
            return str(self._stop)
        if self._stop:
            raise self._stop
        if self._stuck:
            more = f" So did {len(self._stuck) - 1} more." * (len(self._stuck) > 1)
            raise HawkdoveError(self._stuck[0] + more)
        return None

    async def _worker(self, jobs: Iterator[Job]) -> None:
        while self._stop is None and (job := next(jobs, None)):
            if job.name in self._recorder.ended:
                continue
            earlier: dict[tuple[str, str, int], list[Call]] = {}
            for call in self._recorder.earlier.pop(job.name, []):
                earlier.setdefault(call.key, []).append(call)
            try:
                await job.hold(partial(self._ask, job, earlier))
                self._write(End(type="end", meeting=job.name))
            except _Stuck as stuck:
                self._stuck.append(str(stuck))
            except Exception as error:
                self._halt(error)

    def _halt(self, error: Exception) -> None:
        if self._stop is None or (isinstance(self._stop, Spent) and not isinstance(error, _Stopped)):
            self._stop = error
        self._client.stopping = not isinstance(self._stop, Spent)

    def _write[R: Call | End](self, record: R) -> R:
        self._recorder.write(record)
        self._on_record(record)
        return record

    async def _ask(
        self, job: Job, earlier: dict[tuple[str, str, int], list[Call]], question: Question
    ) -> Call:
        calls = earlier.get(question.key, [])
        if calls and calls[-1].status == "final":
            return calls[-1]
        if question.model is None:
            return self._write(job.record(question, question.scripted, source="script"))
        if reused := self._openings.find(job, question):
            return self._write(reused)
        # An answer that the meeting needs is never given up as missing: each sitting tries afresh.
        used = 0 if question.required else sum(call.status == "retried" for call in calls)
        for attempt in range(used + 1, self._attempts + 1):
            async with self._slots:
                try:
                    call = await self._call(
                        job, question, attempt == self._attempts and not question.required
                    )
                except Exception as error:
                    self._halt(error)
                    raise
            if call.status == "final":
                return call
        raise _Stuck(
            f"The meeting {job.name} stopped: {question.agent} gave no usable {question.step} in "
            f"{self._attempts} attempts ({call.problem})."
        )

    async def _call(self, job: Job, question: Question, last: bool) -> Call:
        model = question.model
        assert model is not None
        if self._stop:
            raise _Stopped
        async with self._budget.reserve(model, question.prompt):
            if self._stop:
                raise _Stopped
            reply = await self._client.complete(model, question)
            call = self._write(_record(job, question, reply, last))
        if reply.fatal:
            raise HawkdoveError(reply.fatal)
        return call


def _record(job: Job, question: Question, reply: Reply, last: bool) -> Call:
    """The record of a reply. An unreadable one is final only on the ``last`` attempt."""
    answer, problem = reply.read(question)
    price = question.model and question.model.price
    return job.record(
        question,
        answer,
        reply=reply.text,
        problem=problem,
        status="void" if reply.fatal else "final" if answer or last else "retried",
        served=reply.served,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cached_tokens=reply.cached_tokens,
        cost=price.of(reply.input_tokens, reply.output_tokens, reply.cached_tokens) if price else None,
        time=now(),
    )
