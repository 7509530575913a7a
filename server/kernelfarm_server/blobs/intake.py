"""Taking blobs in: checked against their hashes, and resumed where they broke off."""

import contextlib
import fcntl
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from grpc import StatusCode
from sqlalchemy import text

from kernelfarm_protos import pb
from kernelfarm_protos.blobs import blob_of, worth_inlining
from kernelfarm_protos.logs import get_logger
from kernelfarm_server.blobs import access
from kernelfarm_server.blobs.storage import Storage
from kernelfarm_server.refusal import Refused, invalid
from kernelfarm_server.store.database import Database, Transaction
from kernelfarm_server.store.tables import blobs
from kernelfarm_server.store.tokens import Caller

log = get_logger("blobs")

_RECORD = text(
    "INSERT INTO blobs (sha256, size_bytes, stored_s) VALUES (:sha256, :size_bytes, :stored_s) "
    "ON CONFLICT (sha256) DO UPDATE SET stored_s = excluded.stored_s"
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
        missing = []
        for blob in access.lacking(tx, token, wanted):
            try:
                received_bytes = self._partial(token, blob).stat().st_size
            except FileNotFoundError:
                received_bytes = 0
            # More than the whole can only be left by an upload that claimed another size.
            resume_bytes = received_bytes if received_bytes <= blob.size_bytes else 0
            missing.append(pb.MissingBlob(blob=blob, received_bytes=resume_bytes))
        return missing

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
            self.record(tx, caller.name, [blob])

    def stage(
        self, token: str, inline: Iterable[pb.InlineBlob], named: Sequence[pb.Blob]
    ) -> list[pb.Blob]:
        """Stores the inline blobs that are wanted, and returns them for `record`."""
        offered = {blob_of(blob.data).sha256: blob.data for blob in inline}
        sizes = {name: len(data) for name, data in offered.items()}
        candidates = [blob for blob in named if sizes.get(blob.sha256) == blob.size_bytes]
        if not candidates:
            return []
        with self._database.read() as tx:
            new = access.lacking(tx, token, candidates)
        for blob in new:
            path = self.partial_dir / secrets.token_hex(16)
            try:
                path.write_bytes(offered[blob.sha256])
                self.storage.put(blob.sha256, path)
            finally:
                path.unlink(missing_ok=True)
        return new

    def record(self, tx: Transaction, token: str, stored: Sequence[pb.Blob]) -> None:
        for blob in stored:
            # Collection deletes bytes only inside a transaction, so this answer holds.
            if not self.storage.has(blob.sha256):
                raise Refused(StatusCode.UNAVAILABLE, "the blob was collected: send it again")
            row = {"sha256": blob.sha256, "size_bytes": blob.size_bytes, "stored_s": tx.now_s}
            tx.execute(_RECORD, row)
        access.grant(tx, token, stored)

    def verify(self, sha256: str) -> bool:
        """Forgets a blob whose bytes are lost or damaged, so that its next user uploads it."""
        digest = hashlib.sha256()
        with contextlib.suppress(FileNotFoundError):
            for chunk in self.storage.chunks(sha256):
                digest.update(chunk)
            if digest.hexdigest() == sha256:
                return True
        with self._database.write() as tx:
            if tx.execute(blobs.delete().where(blobs.c.sha256 == sha256)).rowcount:
                log.error("a stored blob is lost or damaged", sha256=sha256)
        return False

    def inline(self, named: Iterable[pb.Blob]) -> list[pb.InlineBlob]:
        """The small blobs, to send along. One that is lost shows when it is downloaded."""
        found = []
        for blob in worth_inlining(named):
            with contextlib.suppress(FileNotFoundError):
                found.append(pb.InlineBlob(data=b"".join(self.storage.chunks(blob.sha256))))
        return found
