"""A request that the coordinator will not serve."""

from grpc import StatusCode


class Refused(Exception):
    """Reaches the caller as a gRPC status."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def invalid(message: str) -> Refused:
    return Refused(StatusCode.INVALID_ARGUMENT, message)
