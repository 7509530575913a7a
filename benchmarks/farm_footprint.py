"""The warm demo's time, and the coordinator's peak memory under large tensors.

    python -m benchmarks.farm_footprint

It exits with 1 if the demo takes 60 s or the coordinator 200 MB. It needs 12 GiB of memory.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tests.harness.deployment import KERNELFARM, Deployment, wait_for_device

import kernelfarm as kf

INVERT = kf.Kernel(
    {"invert.c": "void invert(const long *x, long *y, long n) { while (n--) y[n] = ~x[n]; }"}
)


def demo_s():
    started_s = time.perf_counter()
    subprocess.run([*KERNELFARM, "demo"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started_s


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def main():
    demo_s()
    warm_s = demo_s()
    print(f"warm demo: {warm_s:.1f} s")
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as deployment:
        coordinator = deployment.start_coordinator()
        deployment.start_agent()
        farm = deployment.connect()
        wait_for_device(farm, "rack/host")
        print(f"coordinator at rest: {peak_mb(coordinator):.0f} MB")
        for size_mib in (128, 2048):
            x = np.arange(size_mib << 17)
            call = INVERT(x, kf.out(x.shape, x.dtype), x.size)
            (y,) = farm.run(call, "host", options=kf.Options(once=True)).outputs
            assert np.array_equal(np.invert(y, out=y), x)
            print(f"after {size_mib} MiB in and as much out: {peak_mb(coordinator):.0f} MB at peak")
        sys.exit(warm_s >= 60 or peak_mb(coordinator) >= 200)


if __name__ == "__main__":
    main()
