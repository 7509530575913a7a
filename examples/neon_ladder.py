"""Climb the GEMM ladder on the best ARM device present: python examples/neon_ladder.py"""

import numpy as np

import kernelfarm as kf

random = np.random.default_rng(0)
a = random.standard_normal((120, 128), np.float32)
b = random.standard_normal((128, 96), np.float32)

with kf.local() as farm:
    for variant in kf.ops.VARIANTS["gemm"]:
        result = farm.run(kf.ops.gemm(a, b, variant=variant))  # raises if the product is wrong
        if result.timing.origin == "measured":
            cost = f"{result.timing.median_us:12,.1f} us"
        else:
            cost = f"{result.counters['instructions']:12,} instructions"
        print(f"{variant:8}{cost} ({result.timing.origin} on {result.device.id})")
