"""What time alone brings about: lapsed leases, and jobs that have waited too long."""

from sqlalchemy import func, select

from kernelfarm_protos import pb
from kernelfarm_protos.logs import get_logger
from kernelfarm_server.store import attempts, devices, journal, wakeups
from kernelfarm_server.store.database import Transaction
from kernelfarm_server.store.dispatch import dispatch
from kernelfarm_server.store.tables import agents, jobs

log = get_logger("deadlines")


def earliest_s(tx: Transaction) -> float | None:
    lease_s = tx.scalar(select(func.min(agents.c.lease_until_s)))
    wait_s = tx.scalar(select(func.min(jobs.c.expires_s)).where(jobs.c.expires_s.is_not(None)))
    return min((time_s for time_s in (lease_s, wait_s) if time_s is not None), default=None)


def extend_leases(tx: Transaction) -> None:
    """For when the coordinator itself was away: agents could not renew, through no fault."""
    held = agents.update().where(agents.c.lease_until_s.is_not(None))
    tx.execute(held.values(lease_until_s=tx.now_s + tx.settings.lease_s))


def expire(tx: Transaction) -> None:
    lapsed = agents.c.lease_until_s <= tx.now_s
    for name in tx.execute(select(agents.c.name).where(lapsed)).scalars().all():
        log.warning("agent's lease ran out", agent=name)
        tx.topics.add(wakeups.agent_has_orders(name))
        for attempt in attempts.live_on(tx, name):
            attempts.lose(tx, attempt, f"its agent was silent for {tx.settings.lease_s:g} s")
    tx.execute(agents.update().where(lapsed).values(stream=None, lease_until_s=None))
    known = devices.listing(tx)
    for row in tx.execute(journal.SELECT.where(jobs.c.expires_s <= tx.now_s)).all():
        job = journal.Job(*row)
        reason = devices.why_waiting(job.selector, job.owner, known)
        message = f"no device came free within {job.max_wait_s:g} s: {reason}"
        journal.finish(tx, job, journal.failure(pb.ERROR_KIND_NO_DEVICE, message))
    dispatch(tx)
