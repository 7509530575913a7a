"""Messages to dataclasses, and dataclasses to JSON, by field name."""

import dataclasses
import functools
import math
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from numpy.typing import NDArray

from kernelfarm_protos import enums, pb

T = TypeVar("T")
ReadBlob = Callable[[pb.Blob], NDArray[np.uint8]]


def from_message(cls: type[T], message: Message, read: ReadBlob | None = None) -> T:
    """Fills each field of a dataclass from the message's field of that name.

    Enums become words, repeated fields lists, maps dicts, absent fields None, and blobs bytes.
    A name that the message lacks keeps its default; a leading underscore is not part of a name.
    """
    values: dict[str, Any] = {}
    for name, nested in _nested_classes(typing.cast(Any, cls)).items():
        field: Any = message.DESCRIPTOR.fields_by_name.get(name.removeprefix("_"))
        if field is None:
            continue
        value = getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            values[name] = None
        elif isinstance(value, Mapping):
            item = field.message_type.fields_by_name["value"]
            values[name] = {key: _convert(item, value[key], nested, read) for key in sorted(value)}
        elif field.is_repeated:
            values[name] = [_convert(field, item, nested, read) for item in value]
        else:
            values[name] = _convert(field, value, nested, read)
    return cls(**values)


def _convert(field: FieldDescriptor, value: Any, cls: Any, read: ReadBlob | None) -> Any:
    if field.enum_type is not None:
        return enums.word(field.enum_type, value)
    if isinstance(value, pb.Blob):
        return read(value).tobytes() if read else None
    return from_message(cls, value, read) if isinstance(value, Message) else value


@functools.cache
def _nested_classes(cls: Any) -> dict[str, Any]:
    """For each field, the dataclass that its annotation mentions, if any."""

    def find(hint: Any) -> Any:
        if dataclasses.is_dataclass(hint):
            return hint
        return next(filter(None, map(find, typing.get_args(hint))), None)

    hints = typing.get_type_hints(cls)
    return {field.name: find(hints[field.name]) for field in dataclasses.fields(cls)}


def to_json(value: Any) -> Any:
    """Plain data for `json.dumps`. Private fields are left out, and arrays are only described."""
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: to_json(getattr(value, name)) for name in names if not name.startswith("_")}
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "shape": list(value.shape)}
    if isinstance(value, np.generic):
        return to_json(value.item())
    if isinstance(value, bytes):
        return {"size_bytes": len(value)}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no NaN or infinity
    return value
