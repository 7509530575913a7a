"""The agent's own copies of blobs, so that a repeated input is fetched once."""

import contextlib
import shutil
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator
from pathlib import Path

from kernelfarm_protos import pb
from kernelfarm_protos.blobs import blob_of, blob_of_file


class BlobCache:
    """A folder that one agent owns. The least recently used blobs go when it is too large."""

    def __init__(self, folder: Path, limit_bytes: int = 8 << 30) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._lock = threading.Lock()
        self._sizes: OrderedDict[str, int] = OrderedDict()
        self._total_bytes = 0
        self._pins: Counter[str] = Counter()
        self._held = threading.local()

    def path(self, blob: pb.Blob) -> Path:
        return self._folder / blob.sha256

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Keeps every blob that this thread asks for or adds, until the block ends."""
        self._held.names = []
        try:
            yield
        finally:
            with self._lock:
                self._pins -= Counter(self._held.names)
                self._evict()
            del self._held.names

    def has(self, blob: pb.Blob) -> bool:
        with self._lock:
            self._pin(blob)
            if blob.sha256 not in self._sizes:
                return False
            self._sizes.move_to_end(blob.sha256)
            return True

    def add(self, content: Path | bytes) -> pb.Blob:
        """Keeps some bytes, or a copy of a file."""
        if isinstance(content, bytes):
            blob = blob_of(content)
            if not self.has(blob):
                self.receive(blob, [content])
            return blob
        blob = blob_of_file(content)
        if not self.has(blob):
            # A copy, since a job's next process could still write to the original.
            with self._writing(blob) as temporary:
                shutil.copyfile(content, temporary)
        return blob

    def receive(self, blob: pb.Blob, chunks: Iterable[bytes]) -> None:
        """Keeps a blob whose chunks the caller has checked."""
        with self._writing(blob) as temporary, temporary.open("wb") as file:
            file.writelines(chunks)

    @contextlib.contextmanager
    def _writing(self, blob: pb.Blob) -> Iterator[Path]:
        temporary = self._folder / f"{blob.sha256}.{threading.get_ident()}"
        try:
            yield temporary
            temporary.chmod(0o444)
            temporary.replace(self.path(blob))
        finally:
            temporary.unlink(missing_ok=True)
        with self._lock:
            self._total_bytes += blob.size_bytes - self._sizes.get(blob.sha256, 0)
            self._sizes[blob.sha256] = blob.size_bytes

    def _pin(self, blob: pb.Blob) -> None:
        if hasattr(self._held, "names"):
            self._held.names.append(blob.sha256)
            self._pins[blob.sha256] += 1

    def _evict(self) -> None:
        if self._total_bytes <= self._limit_bytes:
            return
        for name in [name for name in self._sizes if name not in self._pins]:
            (self._folder / name).unlink(missing_ok=True)
            self._total_bytes -= self._sizes.pop(name)
            if self._total_bytes <= self._limit_bytes:
                return
