"""How a job's run ends early."""

from kernelfarm_protos import pb


class JobError(Exception):
    """Fails a job, with a message for its user."""

    def __init__(self, kind: "pb.ErrorKind.ValueType", message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message

    @property
    def error(self) -> pb.Error:
        # A file name that is not UTF-8 must not stop the error from being sent.
        return pb.Error(kind=self.kind, message=self.message.encode(errors="replace").decode())

    def event(self, call: int) -> pb.Event:
        """Fails one call, so that the job's other calls can go on."""
        return pb.Event(call=call, failure=self.error)


class Cancelled(Exception):
    """The attempt is no longer wanted. Let it pass: the worker catches it."""
