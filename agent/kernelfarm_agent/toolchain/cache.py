"""The build cache: folders named by what went into them, shared between processes."""

import contextlib
import hashlib
import os
import shutil
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock

from kernelfarm_agent.errors import Cancelled

_IN_USE_S = 3600
"""An entry used this recently may belong to a running job, so only an overfull cache drops it."""

_TRIM_EVERY_S = 60


def key_of(*parts: str | bytes) -> str:
    """A name for everything that decides a build's result."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else os.fsencode(part)
        digest.update(b"%d:%b" % (len(data), data))
    return digest.hexdigest()[:40]


@dataclass(frozen=True)
class Entry:
    folder: Path
    cached: bool
    """False means that the folder is empty, and that the caller must fill it."""


class BuildCache:
    def __init__(self, folder: Path, limit_bytes: int = 4 << 30) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._next_trim_s = 0.0

    def find(self, key: str) -> Path | None:
        """The finished entry, if there is one."""
        try:
            os.utime(self._folder / f"{key}.size")
        except FileNotFoundError:
            return None
        return self._folder / key

    @contextlib.contextmanager
    def entry(self, key: str, cancelled: threading.Event | None = None) -> Iterator[Entry]:
        """The entry for a key. It is kept only if the block ends without an exception.

        One process builds while the others wait. The folder never moves, so paths into it hold.
        """
        if found := self.find(key):
            yield Entry(found, cached=True)
            return
        with self._locked(key, cancelled):
            if found := self.find(key):
                yield Entry(found, cached=True)
                return
            folder = self._folder / key
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                yield Entry(folder, cached=False)
                size_bytes = sum(path.lstat().st_size for path in folder.rglob("*"))
                (self._folder / f"{key}.size").write_text(str(size_bytes))
            except BaseException:
                self._remove(key)
                raise
        if time.monotonic() >= self._next_trim_s:
            self._next_trim_s = time.monotonic() + _TRIM_EVERY_S
            self.trim()

    def trim(self) -> None:
        """Removes the least recently used entries until the cache is within its limit."""
        entries = []
        for marker in self._folder.glob("*.size"):
            with contextlib.suppress(FileNotFoundError):
                entries.append((marker.stat().st_mtime, int(marker.read_text() or 0), marker.stem))
        total_bytes = sum(size_bytes for _, size_bytes, _ in entries)
        for used_s, size_bytes, key in sorted(entries):
            in_use = time.time() - used_s < _IN_USE_S
            if total_bytes <= self._limit_bytes * (2 if in_use else 1):
                break
            with contextlib.suppress(filelock.Timeout), self._lock(key).acquire(blocking=False):
                self._remove(key)
                total_bytes -= size_bytes

    def _remove(self, key: str) -> None:
        (self._folder / f"{key}.size").unlink(missing_ok=True)
        shutil.rmtree(self._folder / key, ignore_errors=True)
        (self._folder / f"{key}.lock").unlink(missing_ok=True)

    def _lock(self, key: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self._folder / f"{key}.lock", thread_local=False)

    @contextlib.contextmanager
    def _locked(self, key: str, cancelled: threading.Event | None) -> Iterator[None]:
        lock = self._lock(key)
        try:
            held = lock.acquire(cancel_check=cancelled.is_set if cancelled else None)
        except filelock.Timeout:
            raise Cancelled from None
        with held:
            yield
