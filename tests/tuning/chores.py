"""Calls whose cost and faults are arguments, so that each device builds them once."""

from pathlib import Path

import numpy as np

import kernelfarm as kf

ROOT = Path(__file__).parents[2]
CHORE = Path(__file__).parent / "kernels" / "chore.c"
SILU = ROOT / "examples" / "tutorial_ascend" / "silu.asc"
SOUND, WRONG, CRASH, HANG, ROUNDING, NAN = range(6)
X = np.arange(256, dtype=np.float32)


def chore(passes=1, fault=SOUND, x=X, checked=True, source=CHORE, **defines):
    kernel = kf.Kernel(source, "chore", defines=defines)
    work = kf.Work(bytes=8 * x.size, flops=x.size)
    call = kernel(x, kf.out(x.shape, x.dtype), x.size, passes, fault, work=work)
    return call.expect(2 * x) if checked else call


def silu(blocks=1, tile=512, buffers=1, in_registers=False, count=1 << 16):
    x = np.linspace(-4, 4, count, dtype=np.float32)
    y = kf.out(count, np.float32)
    call = kf.Kernel(SILU)(x, y, count, tile, buffers, in_registers, blocks=blocks)
    return call.expect(x / (1 + np.exp(-x)), rtol=1e-5, atol=1e-6)
