"""The words that users see for the protocol's enums: `JOB_STATE_FAILED` is `failed`."""

from google.protobuf.descriptor import EnumDescriptor

from kernelfarm_protos import pb


def word(enum: EnumDescriptor, number: int) -> str:
    """The word for a value. One from a newer peer reads as `unspecified`."""
    zero = enum.values_by_number[0]
    name: str = enum.values_by_number.get(number, zero).name
    return name.removeprefix(zero.name.removesuffix("UNSPECIFIED")).lower()


def state_word(state: int) -> str:
    return word(pb.JobState.DESCRIPTOR, state)


def error_word(kind: int) -> str:
    return word(pb.ErrorKind.DESCRIPTOR, kind)
