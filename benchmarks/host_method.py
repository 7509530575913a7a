"""Checks the timing method where the clock is real: python benchmarks/host_method.py [TRIALS]

A kernel with twice the work should measure 2x within 5%, as separate jobs on `host`.
"""

import os
import statistics
import sys

import numpy as np

import kernelfarm as kf

# Each step waits for the last, so time follows the number of steps.
SOURCE = """
float chain(float *x, int steps) {
  float sum = 0;
  for (int i = 0; i < steps; ++i) sum = sum * 0.5f + x[i & 1023];
  return sum;
}
float walk(const float *x, int count) {
  float sum = 0;
  for (int i = 0; i < count; ++i) sum += x[(i * 1031 + (int)sum) % count * 16];
  return sum;
}
"""
TOLERANCE = 0.05


def main(trials):
    chain, x = kf.Kernel({"k.c": SOURCE}, "chain"), np.ones(1024, np.float32)
    # Restoring these 4 MiB takes several times as long as the call.
    restored = kf.inout(np.ones(1 << 20, np.float32))
    cases = {
        "5,000 steps": (x, 5_000),
        "100,000 steps": (x, 100_000),
        "5,000,000 steps": (x, 5_000_000),
        "20,000 steps, with a 4 MiB inout": (restored, 20_000),
    }
    missed = False
    with kf.local() as farm:

        def median_us(call, **options):
            return farm.run(call, "host", options=kf.Options(**options)).timing.median_us

        for name, (array, steps) in cases.items():
            ratios = [
                median_us(chain(array, 2 * steps)) / median_us(chain(array, steps))
                for _ in range(trials)
            ]
            within = sum(abs(ratio / 2 - 1) <= TOLERANCE for ratio in ratios)
            missed |= abs(statistics.median(ratios) / 2 - 1) > TOLERANCE
            print(
                f"twice {name}: {statistics.median(ratios):.3f}x "
                f"({min(ratios):.3f} to {max(ratios):.3f}; {within} of {trials} within 5%)"
            )
        walk = kf.Kernel({"k.c": SOURCE}, "walk")(np.zeros(16 * 4096, np.float32), 4096)
        slowdown = median_us(walk, cold_cache=True) / median_us(walk)
        print(f"a walk over 256 KiB: {slowdown:.1f}x as long with a cold cache")
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return missed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10))
