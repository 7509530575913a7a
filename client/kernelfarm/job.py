"""A submitted job, and waiting for one or many."""

import contextlib
import queue
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfarm.connection import Connection
from kernelfarm.errors import FarmError, JobFailed
from kernelfarm.results.convert import from_message
from kernelfarm.results.events import Event, present
from kernelfarm.results.records import JobInfo
from kernelfarm.results.result import Result, events_of_call, fold
from kernelfarm_protos import pb
from kernelfarm_protos.blobs import blob_of

_SHOWN_SOURCE_BYTES = 1 << 20


def shown_sources(call: pb.Call) -> list[pb.File]:
    """The files that a result keeps, so that it can show findings in place."""
    sources = call.program.sources if call.HasField("program") else call.kernel.sources
    return [
        file
        for file in sources.files
        if file.blob.size_bytes <= _SHOWN_SOURCE_BYTES and file.path not in sources.libs
    ]


class Job:
    """A job on a farm. `await job` gives its result."""

    def __init__(
        self,
        connection: Connection,
        id: str,
        spec: pb.JobSpec,
        known: Mapping[str, memoryview] | None = None,
    ) -> None:
        self.id = id
        self._connection = connection
        self._spec = spec
        self._known = dict(known or {})
        self._log: list[pb.Event] = []
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"<job {self.id}>"

    def events(self, offset: int = 0) -> Iterator[Event]:
        """The job's events from `offset` on, as they happen, until it ends."""
        return present(self._follow(offset))

    def info(self) -> JobInfo:
        """The job's state now; while it waits, also why and in which place."""
        response = self._connection.call(
            self._connection.stub.GetJob, pb.GetJobRequest(job=self.id)
        )
        return from_message(JobInfo, response.job)

    def result(self, timeout: float | None = None, check: bool = False) -> Result:
        """Waits for the job to end. `check` raises `JobFailed` unless it succeeded.

        After `timeout` seconds it raises `TimeoutError`, and the job goes on.
        """
        result = self._results(timeout)[0]
        if check and result.state != "succeeded":
            raise JobFailed(result)
        return result

    def cancel(self) -> bool:
        """Ends the job. Returns False if it had already ended in another way."""
        response = self._connection.call(
            self._connection.stub.Cancel, pb.CancelRequest(job=self.id)
        )
        return response.state == pb.JOB_STATE_CANCELLED

    def __await__(self) -> Generator[Any, None, Result]:
        import asyncio

        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()

        def wait() -> None:
            try:
                future.set_result(self.result())
            except Exception as error:
                future.set_exception(error)

        # Not the loop's executor: its few threads would cap the jobs awaited at once.
        threading.Thread(target=wait, daemon=True).start()
        return asyncio.wrap_future(future).__await__()

    @contextlib.contextmanager
    def _cancelled_on_interrupt(self) -> Iterator[None]:
        """Whoever presses Ctrl-C while waiting does not want the job to hold a device."""
        try:
            yield
        except KeyboardInterrupt:
            canceller = threading.Thread(target=self._cancel_quietly, daemon=True)
            canceller.start()
            canceller.join(2)  # an absent coordinator must not hold up the interrupt
            raise

    def _cancel_quietly(self) -> None:
        with contextlib.suppress(FarmError):
            self.cancel()

    def _results(self, timeout: float | None = None) -> list[Result]:
        """One result for each call."""
        try:
            for event in self._follow(len(self._log), timeout):
                if event.queued.stalled and event is self._log[-1]:
                    warnings.warn(f"job {self.id} waits: {event.queued.reason}", stacklevel=3)
        except FarmError as error:
            if error.code != "DEADLINE_EXCEEDED":
                raise
            raise TimeoutError(f"job {self.id} has not ended after {timeout:g} s") from None
        return [
            fold(
                self.id,
                call.name,
                events_of_call(self._log, index),
                self._read,
                {file.path: self._read(file.blob).tobytes() for file in shown_sources(call)},
                alone=len(self._spec.calls) == 1,
            )
            for index, call in enumerate(self._spec.calls)
        ]

    def _follow(self, offset: int, timeout_s: float | None = None) -> Iterator[pb.Event]:
        log = self._log
        responses = self._connection.stream(
            self._connection.stub.Watch,
            lambda: pb.WatchRequest(job=self.id, offset=len(log)),
            None if timeout_s is None else time.monotonic() + timeout_s,
        )
        while True:
            while offset < len(log):
                yield log[offset]
                offset += 1
            if log and log[-1].HasField("finished"):
                return
            response = next(responses)
            with self._lock:  # another thread may be following this job too
                for blob in response.blobs:
                    self._known[blob_of(blob.data).sha256] = memoryview(blob.data)
                log += [event for event in response.events if event.offset >= len(log)]

    def _read(self, blob: pb.Blob) -> NDArray[np.uint8]:
        if blob.sha256 in self._known:
            return np.frombuffer(self._known[blob.sha256], np.uint8).copy()
        return self._connection.download(blob)


def as_completed(jobs: Iterable[Job], timeout: float | None = None) -> Iterator[Job]:
    """Yields each job as it ends. After `timeout` seconds in all it raises `TimeoutError`."""
    by_farm: dict[Connection, dict[str, Job]] = defaultdict(dict)
    for job in jobs:
        by_farm[job._connection][job.id] = job
    count = sum(map(len, by_farm.values()))
    deadline_s = None if timeout is None else time.monotonic() + timeout
    ended: queue.SimpleQueue[Job | Exception] = queue.SimpleQueue()

    def wait(connection: Connection, waiting: dict[str, Job]) -> None:
        try:
            for response in connection.stream(
                connection.stub.Wait, lambda: pb.WaitRequest(jobs=waiting), deadline_s
            ):
                for id in response.jobs:
                    ended.put(waiting.pop(id))
        except Exception as error:
            ended.put(error)

    for farm in by_farm.items():
        threading.Thread(target=wait, args=farm, daemon=True).start()
    for done in range(count):
        item = ended.get()
        if isinstance(item, FarmError) and item.code == "DEADLINE_EXCEEDED":
            raise TimeoutError(f"{count - done} of {count} jobs have not ended after {timeout:g} s")
        if isinstance(item, Exception):
            raise item
        yield item
