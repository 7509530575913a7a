"""Running one attempt, from fetching its blobs to reporting its end."""

import errno
import threading
from collections.abc import Generator
from dataclasses import dataclass, field

import grpc
import structlog

from kernelfarm_agent.backend import Backend, Cancelled, JobError, Task
from kernelfarm_agent.cells import Cell, Cells
from kernelfarm_agent.reporter import Reporter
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
    cells: Cells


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
    _cell: Cell | None = None

    def withdraw(self) -> None:
        self.withdrawn.set()
        self.stopped.set()

    def run(self) -> None:
        id = self.assignment.attempt
        structlog.contextvars.bind_contextvars(
            job=id.job, attempt=id.number, device=self.assignment.device
        )
        reporter = Reporter(self._report, id, self.withdrawn, self.stopped)
        try:
            with self.device_lock:
                finished = self._execute(reporter)
        except JobError as error:
            finished = failed(error.error)
        except Exception as error:
            finished = failed(self._lost(error).error)
        self.workshop.cells.prepare()
        if self.withdrawn.is_set():
            log.info("attempt abandoned")
            reporter.close(None)
        else:
            reporter.close(finished)
            log.info("attempt ended", state=enums.state_word(finished.state))
        # After the last report, so that removing its files does not delay the result.
        if self._cell:
            self._cell.close()

    def _report(self, request: pb.ReportRequest) -> None:
        self.workshop.uplink.report(request, self._view, self.withdrawn)

    def _view(self, blob: pb.Blob) -> memoryview:
        assert self._cell, "only a run makes blobs"
        return self._cell.blobs.view(blob)

    def _execute(self, reporter: Reporter) -> pb.Finished:
        if self.stopped.is_set():
            raise Cancelled
        if self.backend is None:
            raise JobError(pb.ERROR_KIND_INFRASTRUCTURE, "the device is gone")
        cell = self._cell = self.workshop.cells.claim()
        self.workshop.uplink.fetch(self.assignment, cell.blobs, self.stopped)
        task = Task(self.assignment.spec, cell.folder, cell.launcher(self.stopped), cell.blobs)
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
