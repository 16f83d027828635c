"""Run a study into a journal, or resume it."""

import asyncio
import os
import threading
from collections.abc import Collection, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from beliefs.errors import HawkdoveError
from debate import journal, replay
from debate.client import Client
from debate.config import make_study
from debate.jobs import audit_jobs, meeting_jobs
from debate.journal import Call, End, Totals
from debate.recorder import Recorder
from debate.reuse import Openings
from debate.settings import Config, read_settings
from debate.sitting import Sitting

if TYPE_CHECKING:
    import pandas as pd

    from beliefs.log import Log


@dataclass(frozen=True)
class Run:
    """Where a run stands. It also serves as the path of its journal."""

    path: Path
    meetings: int
    finished: int
    totals: Totals
    stopped: str | None = None
    """Why the budget stopped it, if it did."""
    notes: tuple[str, ...] = ()

    def __fspath__(self) -> str:
        return str(self.path)

    def log(self, arm: str | Collection[str] | None = None) -> "Log":
        """The finished meetings, or those of some arms."""
        return journal.journal_log(self.path, arm)

    def calls(self) -> "pd.DataFrame":
        """Every recorded reply, with its tokens and cost."""
        return journal.read_calls(self.path)

    def __str__(self) -> str:
        totals = self.totals
        state = (
            f"{self.path}: {self.finished:,} of {self.meetings:,} meetings finished; "
            f"{totals.votes:,} votes, {totals.missing:,} of them missing; {_usage(totals)}."
        )
        return "\n".join([state, *filter(None, [self.stopped]), *(f"Note: {note}" for note in self.notes)])


def _usage(totals: Totals) -> str:
    cost = "no price set" if totals.cost is None else f"${totals.cost:,.4f}"
    return f"{totals.calls:,} calls, {totals.tokens:,} tokens, {cost}"


async def run_async(
    config: Config = None, *, out: str | os.PathLike[str], progress: bool = True, **settings: Any
) -> Run:
    """`run`, to be awaited."""
    chosen = read_settings(config, settings)
    study = make_study(chosen)
    path = Path(out).expanduser()
    openings = Openings(chosen.reuse)
    await replay.rehearse(study, openings if chosen.reuse else None)
    client = Client(study.models(), chosen.timeout, chosen.retries)

    def finished() -> int:
        return sum(meeting.name in recorder.ended for meeting in study.meetings())

    def show(record: Call | End | None = None) -> None:
        retries = f", {client.retried:,} retries" if client.retried else ""
        bar.set_postfix_str(_usage(recorder.totals) + retries, refresh=False)
        bar.update(isinstance(record, End) and record.meeting not in audits)

    client.on_retry = show
    audits = {job.name: job for job in audit_jobs(study, chosen.recall)}
    with (
        Recorder(path, study) as recorder,
        tqdm(
            total=study.size,
            initial=finished(),
            unit="meeting",
            disable=not progress,
            miniters=0,
            mininterval=1,
            smoothing=0,
        ) as bar,
    ):
        sitting = Sitting(recorder, client, openings, chosen, study.attempts, show)
        try:
            async with client:
                stopped = await sitting.work(chain(meeting_jobs(study), audits.values()))
        except HawkdoveError as error:
            if recorder.totals.calls == 0 and not recorder.ended:
                recorder.discard()
                raise
            raise HawkdoveError(f"{error} Every reply so far is kept in {path}, to resume from.") from None
        return Run(
            path, study.size, finished(), recorder.totals, stopped, replay.notes(study, recorder.totals)
        )


def run(config: Config = None, *, out: str | os.PathLike[str], progress: bool = True, **settings: Any) -> Run:
    """Run debates into the journal ``out``, or resume it.

    ``config`` is a TOML file or a mapping, and keywords override it: ``data``, ``model``, ``base_url``,
    ``budget`` and so on. This blocks until the run ends, also inside a notebook's running event loop.
    """
    return wait_for(run_async(config, out=out, progress=progress, **settings))


def wait_for[T](work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a loop in a thread of its own. Ctrl-C cancels it, and waits until it has let go."""
    begun = threading.Event()
    tasks: list[asyncio.Task[Any]] = []

    async def main() -> T:
        tasks.extend(asyncio.all_tasks())
        begun.set()
        return await work

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(asyncio.run, main())
        try:
            return outcome.result()
        except KeyboardInterrupt:
            begun.wait()
            with suppress(RuntimeError):  # the loop has just closed by itself
                tasks[0].get_loop().call_soon_threadsafe(tasks[0].cancel)
            raise


def dry_run(config: Config = None, **settings: Any) -> replay.Estimate:
    """The prompts that `run` would send, with an estimate of tokens and cost. Nothing is sent or written."""
    settings.pop("out", None)
    chosen = read_settings(config, settings)
    return wait_for(replay.estimate(make_study(chosen), chosen.recall, Openings(chosen.reuse)))


def prompts(path: str | os.PathLike[str]) -> "pd.DataFrame":
    """Every prompt that a journal answers, rebuilt from the journal alone and checked against its digest."""
    return wait_for(replay.rebuild(Path(path)))
