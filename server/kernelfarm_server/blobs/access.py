"""Who may reach which blob. Knowing a hash is never enough."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Text, bindparam, exists, select

from kernelfarm_protos import pb
from kernelfarm_server.store.database import Transaction
from kernelfarm_server.store.tables import agents, attempts, blobs, grants, job_blobs
from kernelfarm_server.store.tokens import Caller

_NAMES = bindparam("names", type_=Text, expanding=True)
_GRANTED = (
    select(blobs.c.sha256, blobs.c.size_bytes)
    .join(grants, grants.c.sha256 == blobs.c.sha256)
    .where(grants.c.token == bindparam("token"), grants.c.sha256.in_(_NAMES))
)
_ATTACHED = select(job_blobs.c.sha256).where(
    job_blobs.c.job == bindparam("job"), job_blobs.c.sha256.in_(_NAMES)
)
_ATTACH, _GRANT = job_blobs.insert(), grants.insert()


def lacking(tx: Transaction, token: str, wanted: Sequence[pb.Blob]) -> list[pb.Blob]:
    """Those that the token has not uploaded, whoever else may have."""
    if not wanted:
        return []
    rows = tx.execute(_GRANTED, {"token": token, "names": [blob.sha256 for blob in wanted]})
    held = {(sha256, size_bytes) for sha256, size_bytes in rows}
    return [blob for blob in wanted if (blob.sha256, blob.size_bytes) not in held]


def grant(tx: Transaction, token: str, stored: Sequence[pb.Blob]) -> None:
    if names := {blob.sha256 for blob in lacking(tx, token, stored)}:
        tx.execute(_GRANT, [{"sha256": name, "token": token} for name in names])


def attach(tx: Transaction, job: str, named: Iterable[pb.Blob]) -> None:
    """Keeps the blobs for as long as the job is kept."""
    if names := {blob.sha256 for blob in named}:
        names -= set(tx.execute(_ATTACHED, {"job": job, "names": list(names)}).scalars())
    if names:
        tx.execute(_ATTACH, [{"job": job, "sha256": name} for name in names])


def may_read(tx: Transaction, caller: Caller, blob: pb.Blob) -> bool:
    if caller.role == "admin" or not lacking(tx, caller.name, [blob]):
        return True
    in_its_jobs = exists().where(
        agents.c.token == caller.name,
        attempts.c.agent == agents.c.name,
        attempts.c.ended_s.is_(None),
        job_blobs.c.job == attempts.c.job,
        job_blobs.c.sha256 == blob.sha256,
    )
    return caller.role == "agent" and bool(tx.scalar(select(in_its_jobs)))
