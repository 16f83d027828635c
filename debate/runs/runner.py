"""Run a study into a journal, or resume it."""

import os
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from beliefs.errors import HawkdoveError
from debate.config.settings import Config, Settings
from debate.protocols.registry import protocol_named
from debate.runs import replay
from debate.runs.jobs import audit_jobs, meeting_jobs
from debate.runs.preparation import make_study, read_settings
from debate.runs.summary import Run, journal_notes, study_notes, usage_in_words
from debate.runtime.client import Client
from debate.runtime.event_loop import wait_for
from debate.runtime.journal import Call, End
from debate.runtime.reuse import Openings
from debate.runtime.scheduler import Scheduler
from debate.runtime.writer import JournalWriter


def _openings(settings: Settings) -> Openings:
    return Openings(settings.reuse, protocol_named(settings.protocol).opening_steps)


async def run_async(
    config: Config = None, *, out: str | os.PathLike[str], progress: bool = True, **settings: Any
) -> Run:
    """`run`, to be awaited."""
    chosen = read_settings(config, settings)
    path = Path(out).expanduser()
    study, openings = make_study(chosen, path), _openings(chosen)
    await replay.preflight(study, openings if chosen.reuse else None)
    client = Client(study.models(), chosen.timeout, chosen.retries)

    def finished() -> int:
        return sum(meeting.name in journal.ended for meeting in study.wanted())

    def show(record: Call | End | None = None) -> None:
        retries = f", {client.retried:,} retries" if client.retried else ""
        bar.set_postfix_str(usage_in_words(journal.totals) + retries, refresh=False)
        bar.update(isinstance(record, End) and record.meeting not in audits)

    client.on_retry = show
    audits = {job.name: job for job in audit_jobs(study, chosen.recall)}
    with (
        JournalWriter(path, study) as journal,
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
        try:
            async with client:
                scheduler = Scheduler(study, chosen, journal, client, openings, show)
                stopped = await scheduler.work(chain(meeting_jobs(study), audits.values()))
        except HawkdoveError as error:
            if journal.totals.calls == 0 and not journal.ended:
                journal.discard()
                raise
            raise HawkdoveError(f"{error} Every reply so far is kept in {path}, to resume from.") from None
        notes = (*study_notes(study), *journal_notes(journal))
        return Run(path, study.size, finished(), journal.totals, stopped, notes)


def run(config: Config = None, *, out: str | os.PathLike[str], progress: bool = True, **settings: Any) -> Run:
    """Run debates into the journal ``out``, or resume it.

    ``config`` is a TOML file or a mapping, and keywords override it: ``data``, ``model``, ``base_url``,
    ``budget`` and so on. This blocks until the run ends, also inside a notebook's running event loop.
    """
    return wait_for(run_async(config, out=out, progress=progress, **settings))


def dry_run(config: Config = None, **settings: Any) -> replay.CostEstimate:
    """The prompts that `run` would send, with an estimate of tokens and cost. Nothing is sent or written."""
    out = settings.pop("out", None)
    chosen = read_settings(config, settings)
    study = make_study(chosen, None if out is None else Path(out).expanduser())
    return wait_for(replay.estimate(study, chosen.recall, _openings(chosen)))


def prompts(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Every prompt that a journal answers, rebuilt from the journal alone and checked against its digest."""
    return wait_for(replay.rebuild(Path(path)))
