"""Running one attempt, from fetching its blobs to reporting its end."""

import contextlib
import errno
import tempfile
import threading
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import structlog

from kernelfarm_agent.backend import Backend, Cancelled, JobError, Task
from kernelfarm_agent.blob_cache import BlobCache
from kernelfarm_agent.launcher import Launcher
from kernelfarm_agent.reporter import Reporter
from kernelfarm_agent.sandbox import Sandbox
from kernelfarm_agent.uplink import Uplink
from kernelfarm_agent.verdict import Verdict, failed
from kernelfarm_protos import enums, pb
from kernelfarm_protos.logs import get_logger

log = get_logger("attempt")

_TOO_LONG = {
    errno.E2BIG: "the job's arguments, flags or scripts are",
    errno.ENAMETOOLONG: "the name of one of the job's files is",
}


@dataclass(frozen=True)
class Workshop:
    """What every attempt on one agent shares."""

    uplink: Uplink
    blobs: BlobCache
    jobs_dir: Path
    sandbox: Sandbox | None


@dataclass
class Attempt:
    workshop: Workshop
    assignment: pb.Assignment
    backend: Backend | None
    device_lock: threading.Lock
    """A cancelled attempt may still be clearing the device when the next one is assigned."""
    stopped: threading.Event = field(default_factory=threading.Event)
    """Ends the run."""
    withdrawn: threading.Event = field(default_factory=threading.Event)
    """Ends the reporting."""

    def withdraw(self) -> None:
        self.withdrawn.set()
        self.stopped.set()

    def run(self) -> None:
        id = self.assignment.attempt
        structlog.contextvars.bind_contextvars(
            job=id.job, attempt=id.number, device=self.assignment.device
        )
        reporter = Reporter(self.workshop.uplink, id, self.withdrawn, self.stopped)
        with self.workshop.blobs.holding(), contextlib.ExitStack() as cleanup:
            try:
                with self.device_lock:
                    finished = self._execute(reporter, cleanup)
            except JobError as error:
                finished = failed(error.error)
            except Exception as error:
                finished = failed(self._lost(error).error)
            if self.withdrawn.is_set():
                log.info("attempt abandoned")
                reporter.close(None)
            else:
                reporter.close(finished)
                log.info("attempt ended", state=enums.state_word(finished.state))

    def _execute(self, reporter: Reporter, cleanup: contextlib.ExitStack) -> pb.Finished:
        workshop = self.workshop
        if self.stopped.is_set():
            raise Cancelled
        if self.backend is None:
            raise JobError(pb.ERROR_KIND_INFRASTRUCTURE, "the device is gone")
        workshop.uplink.fetch(self.assignment, self.stopped)
        # The folder goes after the last report, so that removing it does not delay the result.
        private = tempfile.TemporaryDirectory(dir=workshop.jobs_dir, ignore_cleanup_errors=True)
        folder = Path(cleanup.enter_context(private))
        launcher = Launcher(workshop.sandbox, folder, self.stopped)
        task = Task(self.assignment.spec, folder, launcher, workshop.blobs)
        verdict = Verdict(task)
        events = self.backend.run(self.assignment.device, task)
        try:
            for made in events:
                for event in verdict.review(made):
                    reporter.add(event)
                if self.stopped.is_set():
                    raise Cancelled
        finally:
            if isinstance(events, Generator):
                events.close()
        failures, finished = verdict.conclude()
        for event in failures:
            reporter.add(event)
        return finished

    def _lost(self, error: Exception) -> JobError:
        if isinstance(error, OSError) and error.errno in _TOO_LONG:
            return JobError(pb.ERROR_KIND_INVALID, f"{_TOO_LONG[error.errno]} too long for Linux")
        if self.stopped.is_set():
            message = "its agent was stopped"
        elif isinstance(error, grpc.RpcError):
            message = f"its inputs could not be fetched: {error.details()}"
        else:
            log.error("attempt failed", exc_info=error)
            message = f"the agent failed: {type(error).__name__}: {error}"
        return JobError(pb.ERROR_KIND_INFRASTRUCTURE, message)
