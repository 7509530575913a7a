"""Checks a call's arguments against a signature, and packs those that are passed by value."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelfarm_agent.errors import JobError
from kernelfarm_agent.toolchain.c_types import CType
from kernelfarm_agent.toolchain.signature import Signature
from kernelfarm_protos import pb, tensors

_UNTYPED = {"void", "char", "byte"}
"""Pointers to these take an array of any dtype."""

_PARTS = {"complex64": "float32", "complex128": "float64"}
_ALIGN = "np.dtype(..., align=True) lays fields out as C does"
_GIVEN = {
    "input": "an array",
    "output": "kf.out(...)",
    "inout": "kf.inout(...)",
    "scratch": "kf.scratch(...)",
    "number": "a number",
    "structure": "a struct",
    "null": "None",
}


@dataclass(frozen=True)
class Bound:
    """One checked argument."""

    label: str
    """`argument 2 (y)`."""
    type: CType
    argument: pb.Argument
    value: bytes | None
    """The bytes of a number, of a null pointer or of a struct by value. None means that the
    parameter points to memory: the argument's array, scratch or struct."""


class _Unfit(Exception):
    """Says why an argument does not fit its parameter."""


def bind(
    signature: Signature, arguments: Sequence[pb.Argument], untyped: Collection[str] = ()
) -> list[Bound]:
    """Raises an `invalid` error that names the first argument that does not fit.

    Pointers to a dtype in `untyped` take anything, as `void *` does.
    """
    expected = len(signature.parameters)
    if len(arguments) != expected:
        missing = [signature.label(index) for index in range(len(arguments), expected)]
        raise JobError(
            pb.ERROR_KIND_INVALID,
            f"{signature} takes {expected} argument{'s' * (expected != 1)}, "
            f"but the call gives {len(arguments)}"
            + (f": add {', '.join(missing)}" if missing else ""),
        )
    bound = []
    for index, (parameter, argument) in enumerate(
        zip(signature.parameters, arguments, strict=True)
    ):
        label = signature.label(index)
        try:
            value = _pack(parameter.type, argument, untyped)
        except (_Unfit, ValueError) as why:
            raise JobError(
                pb.ERROR_KIND_INVALID,
                f"{label} of {signature.entry} is `{parameter.type.spelling}`, but {why}",
            ) from None
        bound.append(Bound(label, parameter.type, argument, value))
    return bound


def returned(signature: Signature, data: bytes) -> pb.Outputs:
    """`Outputs` with the return value that `data` starts with, if that is a real number."""
    dtype = signature.returns.dtype
    if not dtype or dtype.startswith("complex"):
        return pb.Outputs()
    value = np.frombuffer(data, dtype, count=1)[0]
    number = int(value) if _is_integer(dtype) else float(value)
    return pb.Outputs(value=tensors.encode_number(number), value_dtype=dtype)


def _pack(c_type: CType, argument: pb.Argument, untyped: Collection[str]) -> bytes | None:
    kind = argument.WhichOneof("kind")
    given = f"the call gives {_GIVEN.get(kind or '', 'nothing')}"
    if c_type.kind == "pointer" and c_type.target:
        if kind == "null":
            return bytes(c_type.size_bytes)
        if kind is None or kind == "number":
            raise _Unfit(f"{given}: pass an array, kf.out(...), kf.scratch(...) or None")
        _check_memory(c_type.target, argument, kind, untyped)
        return None
    if c_type.kind == "number":
        number = tensors.decode_number(argument.number)
        if number is None:
            raise _Unfit(f"{given}: pass a number")
        return _pack_number(c_type.dtype, number)
    if c_type.kind == "struct" and c_type.by_value:
        if kind != "structure":
            raise _Unfit(f"{given}: pass a NumPy structured value")
        _check_struct(c_type, _struct_dtype(argument.structure), "")
        return argument.structure.data
    raise _Unfit("such a type cannot be passed by value: take it by pointer")


def _is_integer(dtype: str) -> bool:
    return dtype.startswith(("int", "uint", "bool"))


def _pack_number(dtype: str, value: int | float) -> bytes:
    if _is_integer(dtype):
        if isinstance(value, float):
            raise _Unfit(f"the call gives the float {value}: pass an int")
        low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not low <= value <= high:
            raise _Unfit(f"the call gives {value}, which is outside {low} to {high}")
        return np.array(value, dtype).tobytes()
    with np.errstate(over="ignore"):
        packed = np.array(float(value)).astype(dtype)
    if math.isfinite(value) and not np.isfinite(packed):
        raise _Unfit(f"the call gives {value}, which is too large for {dtype}")
    return packed.tobytes()


def _struct_dtype(value: pb.StructValue) -> np.dtype[Any]:
    if len(value.data) != value.layout.size_bytes:
        raise _Unfit("the struct's bytes do not fill its layout")
    return tensors.struct_dtype(value.layout)


def _check_memory(
    target: CType, argument: pb.Argument, kind: str, untyped: Collection[str]
) -> None:
    if target.const and kind in ("output", "inout"):
        raise _Unfit(f"the call gives {_GIVEN[kind]}, which the kernel cannot write through it")
    element = target.element
    if (
        kind == "scratch"
        or element.kind in ("void", "opaque")
        or element.spelling.removeprefix("const ") in _UNTYPED
        or element.dtype in untyped
    ):
        return
    if kind == "structure":
        dtype = _struct_dtype(argument.structure)
    else:
        dtype = tensors.dtype_of(getattr(argument, kind))
    if dtype.names is not None and element.kind == "struct":
        _check_struct(element, dtype, "")
    elif _uniform_dtype(element) not in (dtype.name, _PARTS.get(dtype.name)):
        wanted = _uniform_dtype(element)
        advice = f"convert it with .astype('{wanted}')" if wanted else "pass structured values"
        if element.kind == "pointer":
            advice = "an array cannot hold addresses: call the kernel from a function that has them"
        raise _Unfit(f"the call gives {'a struct' if dtype.names else dtype.name}: {advice}")


def _uniform_dtype(c_type: CType) -> str:
    """The dtype of a number, or of a struct that holds nothing but numbers of one type."""
    if c_type.element.kind != "struct":
        return c_type.element.dtype
    dtypes = {_uniform_dtype(member.type) for member in c_type.element.members}
    return dtypes.pop() if len(dtypes) == 1 else ""


def _check_struct(struct: CType, dtype: np.dtype[Any], path: str) -> None:
    names = list(dtype.names or ())
    fields: Mapping[str, Any] = dtype.fields or {}
    declared = [member.name for member in struct.members]
    if len(names) != len(declared) or (names != declared and sorted(names) == sorted(declared)):
        raise _Unfit(
            f"the value{path and ' of ' + path[:-1]} has the fields ({', '.join(names)}) "
            f"where C has ({', '.join(declared)})"
        )
    for name, member in zip(names, struct.members, strict=True):
        field, offset_bytes, *_ = fields[name]
        where, element = path + name, member.type.element
        if element.kind == "struct" and field.base.names is not None:
            _check_struct(element, field.base, f"{where}.")
        fits = element.kind != "number" or element.dtype == field.base.name
        fits |= element.spelling == "char"  # signed on some CPUs only
        if not fits or field.itemsize != member.type.size_bytes:
            shape = "".join(f"[{length}]" for length in field.shape)
            raise _Unfit(
                f"the field `{where}` is {field.base.name}{shape} "
                f"where C has `{member.type.spelling}` ({member.type.size_bytes} bytes)"
            )
        if offset_bytes != member.offset_bytes:
            raise _Unfit(
                f"the field `{where}` is at offset {offset_bytes} where C has it at "
                f"{member.offset_bytes}: {_ALIGN}"
            )
    if dtype.itemsize != struct.size_bytes:
        raise _Unfit(
            f"the value{path and ' of ' + path[:-1]} has {dtype.itemsize} bytes "
            f"where C has {struct.size_bytes}: {_ALIGN}"
        )
