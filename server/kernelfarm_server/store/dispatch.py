"""Giving idle devices their next jobs. Every transaction that frees or queues one ends here."""

import functools

from sqlalchemy import bindparam, select

from kernelfarm_protos import pb, selectors
from kernelfarm_protos.logs import get_logger
from kernelfarm_server.store import devices, journal, shares, wakeups
from kernelfarm_server.store.database import Transaction
from kernelfarm_server.store.tables import agents, attempts, jobs, lanes

log = get_logger("dispatch")

_LANES = select(lanes.c.owner, lanes.c.selector)
_HEAD = (
    journal.SELECT.add_columns(jobs.c.rank, jobs.c.serial)
    .where(
        jobs.c.state == pb.JOB_STATE_QUEUED,
        jobs.c.selector == bindparam("selector"),
        jobs.c.owner == bindparam("owner"),
    )
    .order_by(jobs.c.rank, jobs.c.serial)
    .limit(1)
)
_HEAD_ELSEWHERE = _HEAD.where(jobs.c.device != bindparam("device"))
_BEGIN = attempts.insert().values(
    session=select(agents.c.session).where(agents.c.name == bindparam("of")).scalar_subquery()
)


def dispatch(tx: Transaction) -> None:
    """The cost follows the number of lanes and idle devices, not the length of the queue."""
    waiting = {(owner, selector) for owner, selector in tx.execute(_LANES)}
    if not waiting:
        return
    known = functools.cache(lambda: devices.listing(tx))
    for device in devices.idle(tx):
        heads: list[tuple[int, int, journal.Job]] = []
        for owner, selector in list(waiting):
            if not devices.open_to(device, owner) or not selectors.parse(selector)[0].matches(
                device
            ):
                continue
            lane = {"owner": owner, "selector": selector, "device": device.id}
            row = tx.execute(_HEAD, lane).first()
            if row is None:
                waiting.remove((owner, selector))
            elif row.device == device.id and any(
                other.id != device.id and devices.open_to(other, owner)
                for other in devices.matching(selector, known())
            ):
                row = tx.execute(_HEAD_ELSEWHERE, lane).first()
            if row is not None:
                heads.append((row.rank, row.serial, journal.Job(*row[:-2])))
        if heads:
            _claim(tx, _next(tx, heads), device)


def _next(tx: Transaction, heads: list[tuple[int, int, journal.Job]]) -> journal.Job:
    """By priority, then by fair share, then by age."""
    heads.sort(key=lambda head: head[:2])
    urgent = [job for rank, _, job in heads if rank == heads[0][0]]
    owner = shares.neediest(tx, {job.owner for job in urgent})
    return next(job for job in urgent if job.owner == owner)


def _claim(tx: Transaction, job: journal.Job, device: pb.Device) -> None:
    number = job.attempts + 1
    device.state, device.job = pb.DEVICE_STATE_BUSY, job.id
    journal.record(
        tx,
        job,
        [pb.Event(assigned=pb.Assigned(attempt=number, device=device))],
        state=pb.JOB_STATE_RUNNING,
        attempts=number,
        device=device.id,
        expires_s=None,
    )
    where = {"device": device.id, "agent": device.agent, "of": device.agent}
    attempt = {"job": job.id, "number": number, "owner": job.owner}
    tx.execute(_BEGIN, attempt | where | {"sequence": 0, "started_s": tx.now_s})
    tx.topics.add(wakeups.agent_has_orders(device.agent))
    log.debug("job assigned", job=job.id, attempt=number, device=device.id)
