"""Where the bytes of blobs lie: a folder or an S3 bucket."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from kernelfarm_protos.blobs import CHUNK_BYTES
from kernelfarm_server.settings import Settings


class Storage(Protocol):
    """Blobs by their hashes. A blob is there whole or not at all."""

    def put(self, sha256: str, file: Path) -> None:
        """Moves a file in, durably."""

    def has(self, sha256: str) -> bool: ...

    def chunks(self, sha256: str, offset_bytes: int = 0) -> Iterator[bytes]:
        """Raises `FileNotFoundError` if the blob is not there."""

    def delete(self, sha256: str) -> None: ...

    def listing(self) -> Iterator[tuple[str, float]]:
        """Each name, and when it was stored."""


def open_storage(settings: Settings) -> Storage:
    if settings.blobs_url is None:
        return Folder(settings.state_dir / "blobs", settings.durable)
    if not settings.blobs_url.startswith("s3://"):
        raise ValueError(f"a blobs URL is s3://BUCKET/PREFIX, not {settings.blobs_url}")
    from kernelfarm_server.blobs.bucket import Bucket

    return Bucket(settings.blobs_url)


class Folder:
    def __init__(self, root: Path, durable: bool = True) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self._root = root
        self._durable = durable

    def _path(self, sha256: str) -> Path:
        return self._root / sha256[:2] / sha256

    def put(self, sha256: str, file: Path) -> None:
        target = self._path(sha256)
        if not target.parent.is_dir():
            target.parent.mkdir(exist_ok=True)
            self._sync(self._root)
        self._sync(file)
        file.replace(target)
        self._sync(target.parent)

    def _sync(self, path: Path) -> None:
        if self._durable:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def has(self, sha256: str) -> bool:
        return self._path(sha256).is_file()

    def chunks(self, sha256: str, offset_bytes: int = 0) -> Iterator[bytes]:
        with self._path(sha256).open("rb") as file:
            file.seek(offset_bytes)
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def delete(self, sha256: str) -> None:
        self._path(sha256).unlink(missing_ok=True)

    def listing(self) -> Iterator[tuple[str, float]]:
        return ((path.name, path.stat().st_mtime) for path in self._root.glob("??/*"))
