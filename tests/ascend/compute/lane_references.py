"""What element-wise operations and conversions should give, worked out in NumPy."""

import functools

import ml_dtypes
import numpy as np
from vector_bench import is_integer

RINT, FLOOR, CEIL, ROUND, TRUNC, ODD, HYBRID = range(1, 8)


def exact(values):
    """As Python integers or as doubles."""
    if values.dtype.kind == "c":
        return values
    with np.errstate(invalid="ignore"):
        return values.astype(object if is_integer(values.dtype) else np.float64)


def wrap(integers, dtype):
    return (np.asarray(integers, object) % 2**64).astype(np.uint64).astype(dtype)


def round_to_grid(x, grid, mode, beyond):
    """Rounds doubles to a format's finite magnitudes, `grid`. An overflow gives `beyond`."""
    steps = np.append(grid, 2 * grid[-1] - grid[-2])
    size, negative = np.abs(x), np.signbit(x)
    below = np.minimum(np.searchsorted(steps, size, "right") - 1, len(grid) - 1)
    middle, inexact = (steps[below] + steps[below + 1]) / 2, size > steps[below]
    up = {
        RINT: (size > middle) | ((size == middle) & (below % 2 == 1)),
        ROUND: size >= middle,
        FLOOR: inexact & negative,
        CEIL: inexact & ~negative,
        TRUNC: False,
        ODD: inexact & (below % 2 == 0),
    }[mode]
    rounded = np.append(grid, beyond)[np.where(np.isinf(x), len(grid), below + up)]
    return np.where(np.isnan(x), np.nan, np.copysign(rounded, x))


@functools.cache
def grid_of(dtype):
    size = np.dtype(dtype).itemsize
    with np.errstate(invalid="ignore"):
        values = np.arange(256**size).astype(f"u{size}").view(dtype).astype(np.float64)
    return np.unique(np.abs(values[np.isfinite(values)]))


def to_small_float(x, dtype, mode=RINT, saturate=False):
    grid = grid_of(dtype)
    with np.errstate(invalid="ignore"):
        rounded = round_to_grid(x, grid, mode, grid[-1] if saturate else np.inf)
        return (np.nan_to_num(rounded) if saturate else rounded).astype(dtype)


def to_whole(x, mode):
    with np.errstate(invalid="ignore"):
        away = np.trunc(x) + np.copysign(np.abs(x - np.trunc(x)) >= 0.5, x)
        return {RINT: np.rint(x), FLOOR: np.floor(x), CEIL: np.ceil(x), TRUNC: np.trunc(x)}.get(
            mode, away
        )


def to_integer(whole, low, high, saturate):
    def one(x):
        if x != x:
            return 0
        return int(max(low, min(high, x))) if saturate or abs(x) == np.inf else int(x)

    return np.array([one(x) for x in whole.tolist()], object)


def stored(values, dtype):
    """An exact result as the chip stores it by default: integers wrap, and half saturates."""
    if is_integer(dtype):
        return wrap(values, dtype)
    if np.dtype(dtype).itemsize == 2:
        return to_small_float(values, dtype, saturate=dtype == np.float16)
    return values.astype(dtype)


def _extreme(a, b, pick, zero_sign):
    if a.dtype == object:
        return pick(a, b)
    zeros = np.where(zero_sign(np.signbit(a), np.signbit(b)), -0.0, 0.0)
    return np.where((a == 0) & (b == 0), zeros, pick(a, b))


def _divide(a, b):
    if a.dtype != object:
        return a / b
    quotients = [
        -1 if y == 0 else abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
        for x, y in zip(a, b, strict=True)
    ]
    return np.array(quotients, object)


def _fused(a, b, c):
    """a * b + c. A double that lost part of the sum is moved off any tie, towards that part."""
    product = a * b
    total = product + c
    if total.dtype == object:
        return total
    lost = np.where(abs(product) > abs(c), c - (total - product), product - (total - c))
    return np.where(np.abs(lost) > 0, np.nextafter(total, lost * np.inf), total)


def _relu(a):
    return np.where(a <= 0, 0, a)


FUNCTIONS = {
    "Abs": np.abs,
    "Neg": np.negative,
    "Relu": _relu,
    "Not": np.invert,
    "Exp": np.exp,
    "Ln": np.log,
    "Log": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda a: 1 / np.sqrt(a),
    "Reciprocal": lambda a: 1 / a,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Max": lambda a, b: _extreme(a, b, np.maximum, np.logical_and),
    "Min": lambda a, b: _extreme(a, b, np.minimum, np.logical_or),
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Xor": np.bitwise_xor,
    "Prelu": lambda a, b: np.where(a > 0, a, a * b),
    "AbsSub": lambda a, b: np.abs(a - b),
    "AddRelu": lambda a, b: _relu(a + b),
    "SubRelu": lambda a, b: _relu(a - b),
    "MulAddDst": _fused,
    "MulDstAdd": lambda a, b, d: _fused(d, a, b),
    "FusedMulAdd": lambda a, b, d: _fused(d, a, b),
    "MulAddRelu": lambda a, b, d: _relu(_fused(d, a, b)),
}
FLUSHING = {"Exp", "Ln", "Log", "Log2", "Log10", "Sqrt", "Rsqrt", "Reciprocal", "Div"}
APPROXIMATE = {"Exp", "Ln", "Log", "Log2", "Log10", "Rsqrt"}


def lanewise(name, *operands, keep_subnormals=False):
    dtype = operands[0].dtype
    flushes = name in FLUSHING and not keep_subnormals and not is_integer(dtype)

    def flush(x):
        if not flushes:
            return x
        return np.where(np.abs(x) < float(ml_dtypes.finfo(dtype).tiny), np.copysign(0, x), x)

    with np.errstate(all="ignore"):
        return stored(flush(FUNCTIONS[name](*(flush(exact(x)) for x in operands))), dtype)


def tree_sum(values, group):
    """Sums of each `group` neighbours, as a tree of pairs that rounds at every level."""
    while group > 1:
        values, group = lanewise("Add", values[0::2], values[1::2]), group // 2
    return values
