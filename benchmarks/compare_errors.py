"""How often `compare` errs on `host`: python benchmarks/compare_errors.py [TRIALS]

Identical builds should be called different in at most 5% of the trials, and 10% more work should
be found in at least 90%.
"""

import collections
import os
import statistics
import sys
import time

import numpy as np

import kernelfarm as kf

# Each step waits for the last, so time follows the number of steps.
SOURCE = """
float chain(const float *x, int steps) {
  float sum = 0;
  for (int i = 0; i < steps; ++i) sum = sum * 0.5f + x[i & 1023];
  return sum;
}
"""


def main(trials):
    kernel, x = kf.Kernel({"chain.c": SOURCE}), np.ones(1024, np.float32)
    calls = {
        name: kernel(x, steps).expect(value=2)
        for name, steps in (("baseline", 10_000), ("identical", 10_000), ("10% more", 11_000))
    }
    found = collections.defaultdict(list)
    with kf.local() as farm:
        started_s = time.monotonic()
        for _ in range(trials):
            for name, variant in farm.compare(calls, device="host").items():
                found[name].append(variant)
        each_s = (time.monotonic() - started_s) / trials
    load = f"load {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores"
    print(f"{trials} trials of {each_s:.1f} s; {load}")
    for name in list(calls)[1:]:
        verdicts = dict(collections.Counter(variant.verdict for variant in found[name]))
        speedup = statistics.median(variant.speedup for variant in found[name])
        rounds = statistics.mean(variant.rounds for variant in found[name])
        print(f"{name}: {verdicts}, median speed-up {speedup:.3f}, {rounds:.0f} rounds on average")
    false_alarms = sum(variant.verdict != "same" for variant in found["identical"])
    hits = sum(variant.verdict == "slower" for variant in found["10% more"])
    return false_alarms > 0.05 * trials or hits < 0.9 * trials


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
