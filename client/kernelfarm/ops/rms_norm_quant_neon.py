"""The call of RmsNormQuant's NEON kernel."""

import numpy as np
from numpy.typing import NDArray

from kernelfarm.arguments import out
from kernelfarm.calls import Call, Target, Work
from kernelfarm.ops import neon


def build(
    x: NDArray[np.float16], gamma: NDArray[np.float16], scale: float, offset: int, target: Target
) -> Call:
    """The arguments are already checked: x is rows x columns, and gamma has one value a column."""
    neon.check_device("rms_norm_quant/neon", target)
    columns = x.shape[-1]
    rows = x.size // max(columns, 1)
    weights = neon.workspace(neon.round_up(columns, 16))
    kernel = neon.kernel("rms_norm_quant.c", entry="rms_norm_quant_neon")
    work = Work(bytes=x.nbytes + gamma.nbytes + x.size)
    return kernel(x, gamma, out(x.shape, np.int8), rows, columns, scale, offset, weights, work=work)
