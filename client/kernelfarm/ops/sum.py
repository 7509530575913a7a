"""The sum of float32 values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfarm.calls import Call, Op, Target, Work
from kernelfarm.ops import neon

# For each variant: how many running sums it keeps, and how many values its main loop takes.
_LOOPS = {"scalar": (1, 1), "intrinsics": (4, 4), "asm": (4, 4), "unrolled": (32, 64)}
VARIANTS = tuple(_LOOPS)


def sum(x: Any, *, variant: str | None = None) -> Call:
    """Adds up a float32 array of any shape. The answer is `result.value`.

    The variants are `scalar`, `intrinsics`, `asm` and `unrolled` (the default).
    """
    chosen = VARIANTS[-1] if variant is None else variant
    neon.check_variant("sum", chosen, VARIANTS)
    values = neon.operand("sum", "x", x)
    name = f"sum/{chosen}"

    def build(target: Target) -> Call:
        neon.check_device(name, target, plain_c=chosen == "scalar")
        work = Work(bytes=values.nbytes, flops=values.size)
        return neon.kernel(f"sum_{chosen}.c")(values, values.size, work=work)

    def check(call: Call) -> Call:
        exact = float(values.sum(dtype=np.float64))
        return call.expect(value=exact, rtol=0, atol=tolerance(values.reshape(-1), chosen))

    return Op(build, check, name=name)


def tolerance(x: NDArray[np.float32], variant: str) -> float:
    """How far this variant's float32 sum may be from the float64 one.

    No fixed share would do: one running sum of a million times 0.1 is 1% off, yet a sum of a
    million ones that is three short has dropped its tail. So this finds the rounding error that
    the variant's running sums gather on these very values, and bounds the few additions after.
    """
    chains, step = _LOOPS[variant]
    body, tail = np.split(x, [x.size - x.size % step])
    columns = body.reshape(-1, chains)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.cumsum(columns, axis=0, dtype=np.float32)[-1:].astype(np.float64)
        gathered = abs(sums.sum() - columns.sum(dtype=np.float64))
        joining = 7 * np.abs(sums).sum() + step * np.abs(tail).sum(dtype=np.float64)
    # ARMv7's NEON flushes subnormal numbers to zero.
    flushed = 2 * x.size * float(np.finfo(np.float32).smallest_normal)
    bound = float(gathered + neon.ROUNDING * joining + flushed)
    return bound if np.isfinite(bound) else 0.0
