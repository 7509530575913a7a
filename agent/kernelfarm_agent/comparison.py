"""Checking a call's outputs against what its user expects."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfarm_agent.errors import JobError
from kernelfarm_protos import pb, tensors

_BLOCK = 1 << 18
"""Elements compared at a time: the float64 copies stay small, whatever the tensors' size."""


def check(expect: pb.Expectation, outputs: pb.Outputs, path: Callable[[pb.Blob], Path]) -> None:
    """Raises a `mismatch` that names the first wrong element and counts the rest."""
    if expect.outputs and len(expect.outputs) != len(outputs.tensors):
        raise _invalid(f"{len(expect.outputs)} outputs are expected of {len(outputs.tensors)}")
    problems = []
    for index, (wanted, got) in enumerate(zip(expect.outputs, outputs.tensors, strict=False)):
        if wanted.shape != got.shape:
            raise _invalid(f"output {index} and its expected array differ in shape")
        if (wanted.data, wanted.dtype) != (got.data, got.dtype):
            problems += _compare(f"output {index}", _load(got, path), _load(wanted, path), expect)
    if expect.HasField("value"):
        value = tensors.decode_number(outputs.value)
        if value is None:
            raise _invalid("a value is expected, but the kernel returns none")
        actual = np.array(value, tensors.named_dtype(outputs.value_dtype or "float64"))
        expected = np.array(tensors.decode_number(expect.value))
        problems += _compare("the return value", actual, expected, expect)
    if problems:
        raise JobError(pb.ERROR_KIND_MISMATCH, "\n".join(problems))


def _invalid(message: str) -> JobError:
    return JobError(pb.ERROR_KIND_INVALID, message)


def _load(tensor: pb.Tensor, path: Callable[[pb.Blob], Path]) -> NDArray[Any]:
    if not tensor.data.size_bytes:
        return tensors.to_array(tensor, np.empty(0, np.uint8))
    return tensors.to_array(tensor, np.asarray(np.memmap(path(tensor.data), np.uint8, "r")))


def _is_whole(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu" or "int" in dtype.name


def _tolerances(dtype: np.dtype[Any], expect: pb.Expectation) -> tuple[float, float]:
    if expect.HasField("rtol") or expect.HasField("atol") or _is_whole(dtype):
        return expect.rtol, expect.atol
    eps = tensors.epsilon(dtype)
    tolerance = 1e-12 if eps < 1e-12 else max(eps, 1e-5)
    return tolerance, tolerance


def _compare(
    what: str, actual: NDArray[Any], expected: NDArray[Any], expect: pb.Expectation
) -> list[str]:
    if actual.dtype.names or expected.dtype.names:
        if actual.dtype.names != expected.dtype.names or not actual.dtype.names:
            raise _invalid(f"{what} and its expected array have different fields")
        return [
            problem
            for name in actual.dtype.names
            for problem in _compare(f"{what}.{name}", actual[name], expected[name], expect)
        ]
    rtol, atol = _tolerances(actual.dtype, expect)
    flat_actual, flat_expected = actual.reshape(-1), expected.reshape(-1)
    wrong = unequal = 0
    first, largest = None, 0.0
    for start in range(0, actual.size, _BLOCK):
        a, e = flat_actual[start : start + _BLOCK], flat_expected[start : start + _BLOCK]
        with np.errstate(all="ignore"):
            differing, error = _differences(a, e)
            bound = atol + rtol * np.abs(_wide(e[differing]))
            bad = ~(error <= bound) | np.isinf(error)
            # Equal means equal to the expected value as the output's own type would hold it.
            rounded = e[differing] if _is_whole(a.dtype) else e[differing].astype(a.dtype)
            unequal += int(np.count_nonzero(a[differing] != rounded))
        if bad.any():
            wrong += int(np.count_nonzero(bad))
            first = start + int(differing[bad][0]) if first is None else first
            largest = float(np.fmax.reduce(error[bad], initial=largest))
    if first is not None:
        values = f"{flat_actual[first]}, expected {flat_expected[first]}"
        within = f"rtol={rtol:g}, atol={atol:g}"
        if not actual.ndim:
            return [f"{what} is {values} ({within})"]
        index = ", ".join(map(str, np.unravel_index(first, actual.shape)))
        return [
            f"{what} is wrong in {wrong} of {actual.size} elements ({within}): "
            f"the first, at index [{index}], is {values}"
            + (f"; the largest error is {largest:.6g}" if largest else "")
        ]
    if actual.size and (share := 1 - unequal / actual.size) < expect.min_exact:
        return [
            f"{what} is within its tolerance, but only {share:.2%} of its elements are exact, "
            f"and {expect.min_exact:.2%} must be"
        ]
    return []


def _wide(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _differences(a: NDArray[Any], e: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Where two blocks differ, and by how much. NaN equals NaN."""
    if a.dtype.kind in "biu" and e.dtype.kind in "biu":
        differing = np.flatnonzero(a != e)
        # float64 cannot tell large neighbours apart, but unequal integers are 1 apart at least.
        return differing, np.maximum(np.abs(_wide(a[differing]) - _wide(e[differing])), 1)
    a, e = _wide(a), _wide(e)
    differing = np.flatnonzero((a != e) & ~(np.isnan(a) & np.isnan(e)))
    return differing, np.abs(a[differing] - e[differing])
