"""Wires the back ends and the worker into a running agent."""

import contextlib
import itertools
import os
import shutil
import socket
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import filelock
import platformdirs

from kernelfarm_agent import arm, ascend
from kernelfarm_agent.attempt import Workshop
from kernelfarm_agent.backend import Cancelled, Context
from kernelfarm_agent.blob_cache import BlobCache
from kernelfarm_agent.cells import Cells
from kernelfarm_agent.launcher import Command, Launcher
from kernelfarm_agent.sandbox import Sandbox
from kernelfarm_agent.toolchain.cache import BuildCache
from kernelfarm_agent.uplink import Uplink
from kernelfarm_agent.worker import Worker
from kernelfarm_protos.channel import Endpoint, split_address
from kernelfarm_protos.logs import get_logger

log = get_logger("agent")


def default_cache_dir() -> Path:
    return Path(os.environ.get("KERNELFARM_CACHE") or platformdirs.user_cache_dir("kernelfarm"))


def _adb_server() -> tuple[str, int] | None:
    """From KERNELFARM_ADB (HOST:PORT, or `off`), else from adb's own variable."""
    default = f"127.0.0.1:{os.environ.get('ANDROID_ADB_SERVER_PORT') or 5037}"
    address = os.environ.get("KERNELFARM_ADB") or default
    return None if address == "off" else split_address(address)


@contextlib.contextmanager
def claim_folder(parent: Path) -> Iterator[Path]:
    """The lowest-numbered folder that no live process holds, emptied of what a dead one left."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in itertools.count(1):
        lock = filelock.FileLock(parent / f"{number}.lock", thread_local=False)
        try:
            held = lock.acquire(blocking=False)
        except filelock.Timeout:
            continue
        folder = parent / str(number)
        with held:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
        return


def default_name(work_dir: Path) -> str:
    """The host's name, numbered from the second agent on one machine."""
    host = socket.gethostname().partition(".")[0][:56]
    return host if work_dir.name == "1" else f"{host}-{work_dir.name}"


def sandbox_problem(sandbox: Sandbox) -> str | None:
    """Why the sandbox does not work on this machine, if it does not."""
    if shutil.which("bwrap") is None:
        return "bwrap is not installed (Debian: apt install bubblewrap)"
    with tempfile.TemporaryDirectory() as name:
        ended = Launcher(sandbox, Path(name)).run(Command(["true"], Path(name), 30))
    if ended.exit.ok:
        return None
    return (
        f"{ended.stderr.decode(errors='replace').strip()} "
        "(it takes bubblewrap 0.8 or later, and user namespaces)"
    )


class Agent:
    """Serves from the moment it is made. `work_dir` is its own, for as long as it lives."""

    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        cache_dir: Path,
        work_dir: Path,
        sandbox: Sandbox | None = None,
    ) -> None:
        cache_dir, work_dir = cache_dir.resolve(), work_dir.resolve()
        self._cells = Cells(work_dir / "jobs", sandbox)
        uplink = Uplink(endpoint, BlobCache(work_dir / "blobs"))
        self.worker = Worker(name, Workshop(uplink, self._cells))
        self._context = Context(
            cache_dir=cache_dir,
            builds=BuildCache(cache_dir / "builds"),
            launcher=Launcher(sandbox),
            adb_server=_adb_server(),
            devices_changed=self.worker.devices_changed,
        )
        self.worker.backends = [arm.create(self._context), ascend.create(self._context)]
        self._thread = threading.Thread(target=self.worker.run, name="worker", daemon=True)
        self._thread.start()

    def warm(self) -> None:
        """Fills the back ends' caches in the background. The devices are registered meanwhile."""

        def work() -> None:
            for backend in self.worker.backends:
                try:
                    backend.warm()
                except Cancelled:
                    return
                except Exception:
                    log.exception("cannot warm a cache")
            log.info("caches are warm")

        threading.Thread(target=work, name="warm", daemon=True).start()

    def stop(self, hand_back_s: float = 0) -> None:
        self._context.launcher.cancelled.set()
        self.worker.stop(hand_back_s)
        self._thread.join()
        self._cells.close()
        for backend in self.worker.backends:
            backend.close()
