"""A job's state and its log of events, which change together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, select

from kernelfarm_protos import enums, pb
from kernelfarm_protos.logs import get_logger
from kernelfarm_server.store import wakeups
from kernelfarm_server.store.database import Transaction
from kernelfarm_server.store.tables import events, jobs, lanes

log = get_logger("jobs")

_COLUMNS = jobs.c["id", "owner", "state", "selector", "max_wait_s", "attempts", "device", "events"]
SELECT = select(*_COLUMNS)
"""Rows for `Job(*row)`."""

_LOAD = SELECT.where(jobs.c.id == bindparam("id"))
_UPDATE = jobs.update().where(jobs.c.id == bindparam("job"), jobs.c.state == bindparam("was"))
_APPEND = events.insert()
_LANE = (lanes.c.owner == bindparam("token"), lanes.c.selector == bindparam("wants"))
_COUNT = lanes.update().where(*_LANE).values(waiting=lanes.c.waiting + bindparam("change"))
_DROP_LANE = lanes.delete().where(*_LANE, lanes.c.waiting == 1)
_ADD_LANE = lanes.insert()


@dataclass
class Job:
    id: str
    owner: str
    state: int
    selector: str
    max_wait_s: float
    attempts: int
    device: str
    events: int


def load(tx: Transaction, id: str) -> Job | None:
    row = tx.execute(_LOAD, {"id": id}).first()
    return Job(*row) if row else None


def record(tx: Transaction, job: Job, new: Sequence[pb.Event], **changes: Any) -> None:
    """Appends events and changes the job's columns, in one update that checks its state."""
    for offset, event in enumerate(new, start=job.events):
        event.offset = offset
        event.time_s = event.time_s or tx.now_s
    changes["events"] = job.events + len(new)
    if tx.execute(_UPDATE, {"job": job.id, "was": job.state, **changes}).rowcount != 1:
        raise RuntimeError(f"job {job.id} changed outside its transaction")
    if new:
        rows = [{"job": job.id, "position": e.offset, "event": e.SerializeToString()} for e in new]
        tx.execute(_APPEND, rows)
    state = changes.get("state", job.state)
    if (state == pb.JOB_STATE_QUEUED) != (job.state == pb.JOB_STATE_QUEUED):
        _count(tx, job, +1 if state == pb.JOB_STATE_QUEUED else -1)
    for name in changes.keys() & vars(job).keys():
        setattr(job, name, changes[name])
    tx.topics.add(wakeups.job_changed(job.id))


def _count(tx: Transaction, job: Job, change: int) -> None:
    lane = {"token": job.owner, "wants": job.selector}
    if change < 0 and tx.execute(_DROP_LANE, lane).rowcount:
        return
    if not tx.execute(_COUNT, lane | {"change": change}).rowcount:
        tx.execute(_ADD_LANE, {"owner": job.owner, "selector": job.selector, "waiting": 1})


def enqueue(tx: Transaction, job: Job, reason: str, stalled: bool = False) -> None:
    expires_s = tx.now_s + job.max_wait_s if job.max_wait_s else None
    if expires_s is not None:
        tx.topics.add(wakeups.TIMERS)
    queued = pb.Event(queued=pb.Queued(reason=reason, stalled=stalled))
    record(tx, job, [queued], state=pb.JOB_STATE_QUEUED, expires_s=expires_s)


def finish(tx: Transaction, job: Job, finished: pb.Finished, last: Sequence[pb.Event] = ()) -> None:
    """Ends a job that has no live attempt."""
    record(
        tx,
        job,
        [*last, pb.Event(finished=finished)],
        state=finished.state,
        finished_s=tx.now_s,
        expires_s=None,
        error=finished.error.SerializeToString() if finished.HasField("error") else None,
    )
    tx.topics.add(wakeups.job_ended(job.id))
    log.info(
        "job ended",
        job=job.id,
        attempt=job.attempts,
        device=job.device,
        state=enums.state_word(finished.state),
    )


def failure(kind: "pb.ErrorKind.ValueType", message: str) -> pb.Finished:
    return pb.Finished(state=pb.JOB_STATE_FAILED, error=pb.Error(kind=kind, message=message))
