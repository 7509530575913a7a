"""Sending an attempt's events while it runs, in batches."""

import contextvars
import threading
import time
from collections.abc import Callable

import grpc

from kernelfarm_agent.verdict import failed
from kernelfarm_protos import pb
from kernelfarm_protos.logs import get_logger

log = get_logger("reporter")

_LINGER_S = 0.03
"""Events wait this long for company, so that a short job costs the coordinator one commit."""

_BATCH_BYTES = 2 << 20
_TEXT_BYTES = 64 << 10


class Reporter:
    """The run never waits for the network: a slow coordinator must not eat its deadline."""

    def __init__(
        self,
        send: Callable[[pb.ReportRequest], None],
        attempt: pb.AttemptId,
        cancelled: threading.Event,
        refused: threading.Event,
    ) -> None:
        """It stops trying once `cancelled` is set, and sets `refused` if it cannot report."""
        self._refused = refused
        self._send = send
        self._attempt = attempt
        self._cancelled = cancelled
        self._condition = threading.Condition()
        self._pending: list[pb.Event] = []
        self._finished: pb.Finished | None = None
        self._closed = False
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=[self._send_all], daemon=True
        )
        self._thread.start()

    def add(self, event: pb.Event) -> None:
        event.time_s = event.time_s or time.time()
        with self._condition:
            last = self._pending[-1] if self._pending else None
            if (
                last is not None
                and event.HasField("text")
                and (last.call, last.text.stream) == (event.call, event.text.stream)
                and len(last.text.data) < _TEXT_BYTES
            ):
                last.text.data += event.text.data
            else:
                self._pending.append(event)
            if last is None:
                self._condition.notify()

    def close(self, finished: pb.Finished | None) -> None:
        """Returns once everything is reported. With no ending, the attempt is abandoned."""
        with self._condition:
            self._finished, self._closed = finished, True
            self._condition.notify()
        self._thread.join()

    def _next_request(self, sequence: int) -> pb.ReportRequest | None:
        with self._condition:
            self._condition.wait_for(lambda: self._pending or self._closed)
            self._condition.wait_for(lambda: self._closed, _LINGER_S)
            if self._closed and self._finished is None:
                return None
            count = size_bytes = 0
            while count < len(self._pending) and size_bytes < _BATCH_BYTES:
                size_bytes += self._pending[count].ByteSize()
                count += 1
            events, self._pending = self._pending[:count], self._pending[count:]
            finished = None if self._pending else self._finished
        return pb.ReportRequest(
            attempt=self._attempt, sequence=sequence, events=events, finished=finished
        )

    def _send_all(self) -> None:
        sequence = 0
        try:
            while request := self._next_request(sequence):
                self._send(request)
                sequence += len(request.events)
                if request.HasField("finished"):
                    return
        except Exception as error:
            self._refused.set()
            self._give_up(sequence, error)

    def _give_up(self, sequence: int, error: Exception) -> None:
        """The attempt has to end somehow, or it would hold its device for good."""
        while not self._cancelled.is_set():
            if isinstance(error, grpc.RpcError):
                if error.code() == grpc.StatusCode.FAILED_PRECONDITION:
                    log.info("the attempt was taken away")
                    return
                cause = error.details()
            else:
                cause = str(error)
            log.warning("cannot report", error=cause)
            message = f"its results could not be stored: {cause}"
            ending = failed(pb.Error(kind=pb.ERROR_KIND_INFRASTRUCTURE, message=message))
            request = pb.ReportRequest(attempt=self._attempt, sequence=sequence, finished=ending)
            try:
                self._send(request)
                return
            except Exception as again:
                error = again
                self._cancelled.wait(1)
