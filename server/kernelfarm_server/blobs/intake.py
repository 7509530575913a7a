"""Taking blobs in: checked against their hashes, and resumed where they broke off."""

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from grpc import StatusCode
from sqlalchemy import Text, bindparam, select, text

from kernelfarm_protos import pb
from kernelfarm_protos.blobs import INLINE_BLOB_BYTES, blob_of, worth_inlining
from kernelfarm_protos.logs import get_logger
from kernelfarm_server.blobs import access
from kernelfarm_server.blobs.storage import Storage
from kernelfarm_server.refusal import Refused, invalid
from kernelfarm_server.store.database import Database, Transaction
from kernelfarm_server.store.tables import blobs
from kernelfarm_server.store.tokens import Caller

log = get_logger("blobs")

_RECORD = text(
    "INSERT INTO blobs (sha256, size_bytes, stored_s, data) "
    "VALUES (:sha256, :size_bytes, :stored_s, :data) "
    "ON CONFLICT (sha256) DO UPDATE SET stored_s = excluded.stored_s, data = excluded.data"
)
_IN_ROWS = select(blobs.c.sha256, blobs.c.data).where(
    blobs.c.sha256.in_(bindparam("names", type_=Text, expanding=True)), blobs.c.data.is_not(None)
)


class Intake:
    def __init__(self, database: Database, storage: Storage) -> None:
        self.storage = storage
        self.partial_dir = database.settings.state_dir / "uploads"
        self.partial_dir.mkdir(exist_ok=True)
        self._database = database

    def check_room(self, size_bytes: int, new_work: bool) -> None:
        """Only the results of running jobs may use the last of the disk."""
        reserve_bytes = self._database.settings.min_free_bytes // (1 if new_work else 8)
        free_bytes = shutil.disk_usage(self.partial_dir).free
        if free_bytes - size_bytes < reserve_bytes:
            raise Refused(
                StatusCode.RESOURCE_EXHAUSTED,
                f"the coordinator's disk is full ({free_bytes >> 20} MiB free, "
                f"{(size_bytes + reserve_bytes) >> 20} MiB needed): its operator must make room",
            )

    def _partial(self, token: str, blob: pb.Blob) -> Path:
        return self.partial_dir / f"{blob.sha256}.{hashlib.sha256(token.encode()).hexdigest()[:16]}"

    def missing(
        self, tx: Transaction, token: str, wanted: Sequence[pb.Blob]
    ) -> list[pb.MissingBlob]:
        return [self._resumable(token, blob) for blob in access.lacking(tx, token, wanted)]

    def _resumable(self, token: str, blob: pb.Blob) -> pb.MissingBlob:
        try:
            received_bytes = self._partial(token, blob).stat().st_size
        except FileNotFoundError:
            received_bytes = 0
        # More than the whole can only be left by an upload that claimed another size.
        resume_bytes = received_bytes if received_bytes <= blob.size_bytes else 0
        return pb.MissingBlob(blob=blob, received_bytes=resume_bytes)

    def upload(
        self, caller: Caller, blob: pb.Blob, offset_bytes: int, chunks: Iterable[bytes]
    ) -> None:
        self.check_room(blob.size_bytes - offset_bytes, new_work=caller.role != "agent")
        path = self._partial(caller.name, blob)
        with path.open("a+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The upload that held the lock may have stored this very file.
                current = os.path.samestat(os.fstat(file.fileno()), path.stat())
            except (BlockingIOError, FileNotFoundError):
                current = False
            if not current or offset_bytes > file.seek(0, os.SEEK_END):
                raise Refused(StatusCode.ABORTED, "the upload has moved on: ask where it stands")
            file.truncate(offset_bytes)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256")
            try:
                for chunk in chunks:
                    if file.tell() + len(chunk) > blob.size_bytes:
                        raise invalid(f"blob {blob.sha256} is longer than its stated size")
                    digest.update(chunk)
                    file.write(chunk)
                file.flush()
                if file.tell() < blob.size_bytes:
                    raise EOFError
                if digest.hexdigest() != blob.sha256:
                    raise Refused(StatusCode.DATA_LOSS, f"the bytes are not blob {blob.sha256}")
            except EOFError:
                raise Refused(StatusCode.ABORTED, "the upload broke off: resume it") from None
            except (Refused, OSError):
                path.unlink()
                raise
            self.storage.put(blob.sha256, path)
        with self._database.write() as tx:
            self.record(tx, caller.name, blob)

    def record(self, tx: Transaction, token: str, stored: pb.Blob) -> None:
        # Collection deletes bytes only inside a transaction, so this answer holds.
        if not self.storage.has(stored.sha256):
            raise Refused(StatusCode.UNAVAILABLE, "the blob was collected: send it again")
        tx.execute(_RECORD, _row(tx, stored, None))
        access.grant(tx, token, [stored])

    def admit(
        self, tx: Transaction, token: str, inline: Iterable[pb.InlineBlob], named: Sequence[pb.Blob]
    ) -> list[pb.MissingBlob]:
        """Keeps the blobs that came with a request, and returns those that it still lacks.

        They go in their rows, so that the request's one commit makes them durable too.
        """
        lacking = access.lacking(tx, token, named)
        if not lacking:
            return []
        small = (blob.data for blob in inline if len(blob.data) <= INLINE_BLOB_BYTES)
        offered = {(blob_of(data).sha256, len(data)): data for data in small}
        new = [blob for blob in lacking if (blob.sha256, blob.size_bytes) in offered]
        if new:
            tx.execute(_RECORD, [_row(tx, b, offered[b.sha256, b.size_bytes]) for b in new])
            access.grant(tx, token, new)
        absent = (blob for blob in lacking if (blob.sha256, blob.size_bytes) not in offered)
        return [self._resumable(token, blob) for blob in absent]

    def chunks(self, sha256: str, offset_bytes: int = 0) -> Iterator[bytes]:
        """Raises `FileNotFoundError` if the blob is not there."""
        if found := self._in_rows([sha256]):
            return iter([found[sha256][offset_bytes:]])
        return self.storage.chunks(sha256, offset_bytes)

    def _in_rows(self, names: Sequence[str]) -> dict[str, bytes]:
        if not names:
            return {}
        with self._database.read() as tx:
            return {row.sha256: row.data for row in tx.execute(_IN_ROWS, {"names": names})}

    def verify(self, sha256: str) -> bool:
        """Forgets a blob whose bytes are lost or damaged, so that its next user uploads it."""
        digest = hashlib.sha256()
        with contextlib.suppress(FileNotFoundError):
            for chunk in self.chunks(sha256):
                digest.update(chunk)
            if digest.hexdigest() == sha256:
                return True
        with self._database.write() as tx:
            if tx.execute(blobs.delete().where(blobs.c.sha256 == sha256)).rowcount:
                log.error("a stored blob is lost or damaged", sha256=sha256)
        return False

    def inline(self, named: Iterable[pb.Blob]) -> list[pb.InlineBlob]:
        """The small blobs, to send along. One that is lost shows when it is downloaded."""
        names = [blob.sha256 for blob in worth_inlining(named)]
        found = self._in_rows(names)
        for name in set(names) - found.keys():
            with contextlib.suppress(FileNotFoundError):
                found[name] = b"".join(self.storage.chunks(name))
        return [pb.InlineBlob(data=data) for data in found.values()]


def _row(tx: Transaction, blob: pb.Blob, data: bytes | None) -> dict[str, object]:
    return {
        "sha256": blob.sha256,
        "size_bytes": blob.size_bytes,
        "stored_s": tx.now_s,
        "data": data,
    }
