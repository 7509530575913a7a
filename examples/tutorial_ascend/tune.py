from pathlib import Path

import numpy as np

import kernelfarm as kf

kernel = kf.Kernel(Path(__file__).with_name("silu.asc"))
x = np.random.default_rng(0).standard_normal(1 << 21, np.float32)
expected = x / (1 + np.exp(-x))


def silu(blocks=1, tile=512, buffers=1, in_registers=False):
    y = kf.out(x.shape, x.dtype)
    call = kernel(x, y, x.size, tile, buffers, in_registers, blocks=blocks)
    return call.expect(expected, rtol=1e-5, atol=1e-6)


with kf.local() as farm:
    print(farm.run(silu()))

    sweep = farm.sweep(
        lambda tile, buffers: silu(64, tile, buffers, in_registers=True),
        {"tile": [2048, 8192, 32768], "buffers": [1, 2]},
    )
    print(sweep)

    ladder = farm.compare(
        {
            "naive": silu(),
            "all cores": silu(64),
            "registers": silu(64, in_registers=True),
            "two buffers": silu(64, buffers=2, in_registers=True),
            "swept": silu(64, in_registers=True, **sweep.best.params),
        }
    )
    print(ladder)
    ladder.report("silu.html")
