"""The bytes behind the blobs that a call names."""

import sys
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfarm_protos import pb, tensors
from kernelfarm_protos.blobs import blob_of
from kernelfarm_protos.limits import MAX_BLOB_BYTES

_snapshots: dict[int, pb.Blob | None] = {}
"""The live arrays that `snapshot` made, by id, with their hashes once known."""


def snapshot(value: Any) -> NDArray[Any]:
    """A dense, read-only copy of an array or a CPU torch tensor. A snapshot is its own."""
    if id(value) in _snapshots:
        known: NDArray[Any] = value
        return known
    source = _from_torch(value) if is_torch(value) else np.asarray(value)
    _check_size(source.nbytes, "an array")
    array = np.array(source, dtype=source.dtype.newbyteorder("="), order="C")
    if array.dtype.names is not None:
        # Padding must not carry stray memory, or equal values would hash differently.
        array = np.zeros(source.shape, array.dtype)
        for name in array.dtype.names or ():
            array[name] = source[name]
    array.flags.writeable = False
    _snapshots[id(array)] = None
    weakref.finalize(array, _snapshots.pop, id(array))
    return array


def is_torch(value: object) -> bool:
    return any(
        cls.__module__ == "torch" and cls.__name__ == "Tensor" for cls in type(value).__mro__
    )


def torch_dtype(dtype: object) -> np.dtype[Any]:
    return tensors.named_dtype(str(dtype).removeprefix("torch."))


def _from_torch(tensor: Any) -> NDArray[Any]:
    if tensor.device.type != "cpu":
        raise TypeError(f"a tensor on {tensor.device} cannot be sent: call .cpu() on it first")
    dtype = torch_dtype(tensor.dtype)
    if dtype.type.__module__ == "ml_dtypes":  # torch will not hand NumPy these types
        tensor = tensor.detach().view(getattr(sys.modules["torch"], f"int{8 * dtype.itemsize}"))
    array: NDArray[Any] = tensor.numpy(force=True).view(dtype)
    return array


def _check_size(size_bytes: int, what: str) -> None:
    if size_bytes > MAX_BLOB_BYTES:
        raise ValueError(
            f"{what} of {size_bytes:,} bytes is past the limit of {MAX_BLOB_BYTES >> 30} GiB"
        )


def read_file(path: Path) -> bytes:
    _check_size(path.stat().st_size, str(path))
    return path.read_bytes()


class Contents(dict[str, memoryview]):
    """Bytes by their SHA-256."""

    def add(self, data: bytes) -> pb.Blob:
        blob = blob_of(data)
        self[blob.sha256] = memoryview(data)
        return blob

    def add_array(self, value: Any) -> pb.Tensor:
        array = snapshot(value)
        tensor = tensors.describe(array.dtype, array.shape)
        data = array.reshape(-1).view(np.uint8).data
        blob = _snapshots[id(array)] = _snapshots[id(array)] or blob_of(data)
        self[blob.sha256] = data
        tensor.data.CopyFrom(blob)
        return tensor
