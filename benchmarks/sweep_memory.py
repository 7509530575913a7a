"""A long sweep with a third of it broken: python benchmarks/sweep_memory.py [CANDIDATES]

The client, the coordinator and the agent all live in this process, whose memory should stay flat.
Each candidate moves 0.5 MiB of arrays, so keeping them would show.
"""

import collections
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import kernelfarm as kf

SOURCE = """
#include <stdlib.h>
#ifdef BROKEN
#error this candidate does not build
#endif
void twice(const float *x, volatile float *y, int n, int passes, int fault) {
  for (int pass = 0; pass < passes; ++pass)
    for (int i = 0; i < n; ++i) y[i] = 2 * x[i] + (fault == 1);
  if (fault == 2) abort();
  while (fault == 3) y[0] = 0;
}
"""
FAULTS = ("mismatch", "crash") * 7 + ("compile", "timeout")
MOST_GROWTH = 1.1


def fault_of(number):
    return FAULTS[number // 3 % len(FAULTS)] if number % 3 == 0 else None


def main(count):
    x = np.random.default_rng(0).random(1 << 16, np.float32)
    resident_mib = []

    def make_call(number):
        resident_mib.append(psutil.Process().memory_info().rss / 2**20)
        fault = fault_of(number)
        kernel = kf.Kernel(
            {"twice.c": SOURCE}, defines={"BROKEN": number} if fault == "compile" else {}
        )
        code = {"mismatch": 1, "crash": 2, "timeout": 3}.get(fault, -number)
        return kernel(x, kf.out(x.shape, x.dtype), x.size, 1 + number % 7, code).expect(2 * x)

    with tempfile.TemporaryDirectory() as folder, kf.local() as farm:
        started_s = time.monotonic()
        sweep = farm.sweep(
            make_call,
            {"number": range(count)},
            device="host",
            timeout=1,
            options=kf.Options(once=True),
            state=Path(folder, "state"),
        )
        took_s = time.monotonic() - started_s
    kinds = [trial.error and trial.error.kind for trial in sweep.trials]
    misjudged = sum(kind != fault_of(number) for number, kind in enumerate(kinds))
    fifths = [np.median(part) for part in np.array_split(resident_mib[:count], 5)]
    print(f"{len(kinds):,} candidates in {took_s:.0f} s; load {os.getloadavg()[1]:.1f}")
    print(f"failures: {dict(collections.Counter(filter(None, kinds)))}; misjudged: {misjudged}")
    print(f"resident MiB in each fifth: {', '.join(f'{mib:.0f}' for mib in fifths)}")
    print(f"last over first: {fifths[-1] / fifths[0]:.3f}; best: {sweep.best.params}")
    return bool(misjudged or fifths[-1] / fifths[0] > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
