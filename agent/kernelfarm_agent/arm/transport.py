"""How files and commands reach a device."""

import contextlib
import uuid
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from pathlib import Path

import psutil

from kernelfarm_agent.backend import Cancelled, JobError, Task
from kernelfarm_agent.launcher import Command
from kernelfarm_protos import pb

MARK = "KERNELFARM_RUN"
"""The variable by which the runner knows a job's processes."""

GRACE_S = 10.0
"""The runner keeps the deadline. This much later, the agent stops waiting for it."""


class Transport(ABC):
    """Serves one job. A run's folder is named by a folder on the agent, which it mirrors."""

    @abstractmethod
    def put(self, file: Path) -> str:
        """Where the device can read and execute a file that never changes."""

    @abstractmethod
    def put_folder(self, folder: Path) -> None:
        """Gives the device a copy of the folder to work in."""

    @abstractmethod
    def run(
        self, argv: Sequence[str], folder: Path, timeout_s: float
    ) -> Generator[bytes, None, str]:
        """Yields the runner's output as it comes. Returns a word on how the runner itself ended.

        Raises an `infrastructure` error if the device is lost.
        """

    @abstractmethod
    def get(self, folder: Path, names: Sequence[str] | None = None) -> None:
        """Brings back the named files, or all that are new or changed: whole, or not at all."""


class LocalTransport(Transport):
    """A process on the agent's own machine."""

    def __init__(self, task: Task, emulators: Sequence[Path] = ()) -> None:
        self._task = task
        self._readable = list(emulators)
        self._places: dict[Path, Path] = {}

    def put(self, file: Path) -> str:
        """On the shelf it needs no mount of its own, so the sandbox on standby can run it."""
        shelf = self._task.launcher.shelf
        assert shelf
        if file not in self._places:
            place = shelf / f"{len(self._places)}-{file.name}"
            try:
                place.hardlink_to(file)
            except OSError:  # the build cache is on another file system
                self._readable.append(place := file)
            self._places[file] = place
        return str(self._places[file])

    def put_folder(self, folder: Path) -> None:
        pass

    def get(self, folder: Path, names: Sequence[str] | None = None) -> None:
        pass

    def run(
        self, argv: Sequence[str], folder: Path, timeout_s: float
    ) -> Generator[bytes, None, str]:
        mark = uuid.uuid4().hex
        environment = {MARK: mark, "LD_LIBRARY_PATH": "."}
        command = Command(
            argv, folder, timeout_s + GRACE_S, environment, self._readable, reports_signals=True
        )
        complaints = b""
        with contextlib.closing(self._task.launcher.stream(command)) as events:
            try:
                while True:
                    text = next(events).text
                    if text.stream == pb.STREAM_STDOUT:
                        yield text.data
                    else:
                        complaints = (complaints + text.data)[-2000:]
            except StopIteration as stop:
                ending = stop.value
            except (Cancelled, JobError, GeneratorExit):
                _kill_marked(mark)
                raise
        if not ending.ok:
            _kill_marked(mark)
        if ending.timed_out:
            ending.check("the kernel", timeout_s)
        how = f"signal {ending.signal}" if ending.signal else f"status {ending.code}"
        return f"{how} {complaints.decode(errors='replace')}".strip()


def _kill_marked(mark: str) -> None:
    """A runner that is killed cannot end the job's processes that left its process group."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == mark:
                process.kill()
