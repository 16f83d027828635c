"""A study as the jobs that the scheduler works through: its meetings, then its audits."""

from collections.abc import Iterator
from functools import partial

from debate.config.study import Study
from debate.config.templates import Templates
from debate.protocols.registry import protocol_named
from debate.runtime.questions import Job


def meeting_jobs(study: Study) -> Iterator[Job]:
    """One job per meeting."""
    protocol, templates = protocol_named(study.protocol), Templates(study.templates)
    for meeting in study.wanted():
        hold = partial(protocol.hold, study, templates, meeting)
        yield Job(meeting.name, meeting.case.case, meeting.arm.name, meeting.repeat, hold)


def audit_jobs(study: Study, recall: bool) -> Iterator[Job]:
    """The protocol's audits, and with ``recall`` the recall audit."""
    return protocol_named(study.protocol).audits(study, Templates(study.templates), recall)
