"""Starts every child process, and owns its deadline, its limits and its sandbox."""

import contextlib
import os
import selectors
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelfarm_agent.errors import Cancelled, JobError
from kernelfarm_agent.processes import kill_group, spawn
from kernelfarm_agent.sandbox import Sandbox, remove_traps
from kernelfarm_agent.standby import Standby
from kernelfarm_protos import pb

_CHECK_EVERY_S = 0.1

# bubblewrap reports death by signal 11 and exit(139) alike, so a parent inside tells them apart.
_WITNESS = """
import os, sys
report = int(sys.argv[1])
os.set_inheritable(report, False)
try:
    pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, setsigdef=(13, 25))
except OSError as error:
    print(f"{sys.argv[2]}: {error.strerror}", file=sys.stderr)
    sys.exit(127)
os.write(report, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"""


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path
    timeout_s: float
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment."""
    readable: Sequence[Path] = ()
    """What it may read in a sandbox, besides the system, Python and the native package."""
    writable: Sequence[Path] = ()
    """Folders that it may write to, besides the job's own."""
    trusted: bool = False
    """Nothing in it comes from a job, so it needs no sandbox."""
    reports_signals: bool = False
    """It names its own crashes, which saves a process in the sandbox."""


@dataclass(frozen=True)
class Exit:
    code: int | None
    """None when a signal ended it."""
    signal: int | None = None
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.code == 0

    def check(self, what: str, timeout_s: float) -> None:
        """Raises the `timeout`, `crash` or `exit` error that this ending amounts to, if any."""
        if self.timed_out:
            raise JobError(
                pb.ERROR_KIND_TIMEOUT,
                f"{what} was stopped after {timeout_s:g} s: look for an endless loop, "
                "or raise the timeout",
            )
        if self.signal is not None:
            name = next((s.name for s in signal.Signals if s == self.signal), self.signal)
            raise JobError(
                pb.ERROR_KIND_CRASH, f"{what} died of {name} ({signal.strsignal(self.signal)})"
            )
        if self.code:
            raise JobError(pb.ERROR_KIND_EXIT, f"{what} exited with status {self.code}")


@dataclass(frozen=True)
class Completed:
    exit: Exit
    stdout: bytes
    stderr: bytes


@dataclass(frozen=True)
class Launcher:
    """Both methods raise `Cancelled` once `cancelled` is set, and leave no process behind."""

    sandbox: Sandbox | None = None
    folder: Path | None = None
    """The job's own folder."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    shelf: Path | None = None
    """A folder of the job's that its commands can read and not write."""
    standby: Standby | None = None

    def run(self, command: Command, keep_bytes: int = 16 << 20) -> Completed:
        """Runs a command to its end, keeping the start of what it prints."""
        kept = {pb.STREAM_STDOUT: bytearray(), pb.STREAM_STDERR: bytearray()}
        events = self.stream(command)
        while True:
            try:
                text = next(events).text
            except StopIteration as stop:
                stdout, stderr = map(bytes, kept.values())
                return Completed(stop.value, stdout, stderr)
            kept[text.stream] += text.data[: keep_bytes - len(kept[text.stream])]

    def stream(self, command: Command, call: int = 0) -> Generator[pb.Event, None, Exit]:
        """Runs a command, yielding what it prints: `ending = yield from launcher.stream(...)`."""
        if self.cancelled.is_set():
            raise Cancelled
        if not command.cwd.is_dir():
            raise JobError(pb.ERROR_KIND_INVALID, "the job removed the folder that it runs in")
        sandbox = None if command.trusted else self.sandbox
        writable = [*([self.folder] if self.folder else []), *command.writable]
        with contextlib.ExitStack() as stack:
            if sandbox:
                stack.callback(remove_traps, writable)
            process, report = None, None
            plain = command.reports_signals and not command.readable and not command.writable
            if sandbox and self.standby and plain:
                process = self.standby.start(command.argv, command.cwd, command.env)
            if process is None:
                process, report = self._start(command, sandbox, writable, stack)
            stack.enter_context(process)
            stack.callback(kill_group, process)
            if not (yield from self._relay(process, command, call, sandbox, writable)):
                return Exit(None, signal.SIGKILL, timed_out=True)
            witness = b"" if report is None else os.read(report, 8)
            code = int(witness) if witness.removeprefix(b"-").isdigit() else process.returncode
            return Exit(code) if code >= 0 else Exit(None, -code % signal.NSIG)

    def _start(
        self,
        command: Command,
        sandbox: Sandbox | None,
        writable: Sequence[Path],
        stack: contextlib.ExitStack,
    ) -> tuple[subprocess.Popen[bytes], int | None]:
        """Also returns the pipe from its witness, if it has one."""
        argv = _with_environment([str(word) for word in command.argv], command.env)
        if sandbox is None:
            if setpriv := shutil.which("setpriv"):
                argv[:0] = [setpriv, "--pdeathsig", "KILL", "--"]
            return spawn(argv, command.cwd, confined=False), None
        readable = [*([self.shelf] if self.shelf else []), *command.readable]
        prefix = sandbox.prefix(command.cwd, readable, writable)
        if command.reports_signals:
            return spawn([*prefix, *argv], command.cwd, confined=True), None
        reader, writer = os.pipe()
        stack.callback(os.close, reader)
        with open(writer, "wb"):
            argv = [*prefix, sys.executable, "-ISc", _WITNESS, str(writer), *argv]
            return spawn(argv, command.cwd, confined=True, pass_fds=[writer]), reader

    def _relay(
        self,
        process: subprocess.Popen[bytes],
        command: Command,
        call: int,
        sandbox: Sandbox | None,
        writable: Sequence[Path],
    ) -> Generator[pb.Event, None, bool]:
        """Yields output until the process ends. Returns False if its deadline came first."""
        assert process.stdout and process.stderr
        started_s = time.monotonic()
        deadline_s, next_check_s = started_s + command.timeout_s, started_s + _CHECK_EVERY_S
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ, pb.STREAM_STDOUT)
            pipes.register(process.stderr, selectors.EVENT_READ, pb.STREAM_STDERR)
            while True:
                ended = process.poll() is not None
                if ended:
                    kill_group(process)  # what it left running may hold the pipes open
                now_s = time.monotonic()
                wait_s = 0 if ended else max(0, min(deadline_s, next_check_s) - now_s)
                ready = pipes.select(wait_s) if pipes.get_map() else []
                if ended and (not ready or now_s >= deadline_s + 1):
                    return True
                if not pipes.get_map():
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(wait_s)
                for key, _ in ready:
                    if data := os.read(key.fd, 1 << 16):
                        yielded_s = time.monotonic()
                        yield pb.Event(call=call, text=pb.Text(stream=key.data, data=data))
                        # The child may have been stuck on a full pipe while the caller worked.
                        if (away_s := time.monotonic() - yielded_s) > _CHECK_EVERY_S:
                            deadline_s += away_s
                    else:
                        pipes.unregister(key.fileobj)
                if self.cancelled.is_set():
                    raise Cancelled
                if ended:
                    continue
                if now_s >= deadline_s:
                    return False
                if now_s >= next_check_s:
                    if sandbox and (limit := sandbox.excess(process.pid, writable)):
                        name = Path(command.argv[0]).name
                        raise JobError(
                            pb.ERROR_KIND_CRASH,
                            f"{name} was stopped at the farm's limit of {limit}",
                        )
                    next_check_s = time.monotonic() + _CHECK_EVERY_S


def _with_environment(argv: list[str], env: Mapping[str, str]) -> list[str]:
    """Sets the variables last: under LD_LIBRARY_PATH, bwrap itself would load a job's files."""
    if not env:
        return argv
    exports = shlex.join(f"{name}={value}" for name, value in env.items())
    return ["/bin/sh", "-c", f'export {exports}; exec "$@"', "sh", *argv]
