"""A repeated job against doing it by hand, on the tests' rig: python benchmarks/phone_overhead.py

The job has 4 MB of input and makes one call. It should take no longer than `adb push`,
`adb shell` and `adb pull` of the same executable, input and output.
"""

import os
import statistics
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import kernelfarm as kf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/arm"))
from phone_rig import ADB, Rig

SOURCE = """#include <stddef.h>
void scale(const float *x, float *y, size_t n, float k) {
  for (size_t i = 0; i < n; i++) y[i] = k * x[i];
}"""
COUNT = 1_000_000
ROUNDS = 21


def by_hand(outputs):
    """The same runner on the same core as the job's, so that the work on the phone is the same."""
    there = "/data/local/tmp"
    words = f"buffer=i:{4 * COUNT}:0:input buffer=o:{4 * outputs}:255: "
    words += "timeout_ms=60000 cores=1 kernel=b0 kernel=b1 "
    words += f"kernel=v{struct.pack('<Q', outputs).hex()} kernel=v{struct.pack('<f', 2).hex()}"
    for command in (
        ["push", "scale", "input", there],
        ["shell", f"cd {there} && ./scale {words}"],
        ["pull", f"{there}/output-1", "output"],
    ):
        subprocess.run([ADB, *command], check=True, capture_output=True)
    return np.fromfile("output", np.float32)


def compare(farm, phone_cache, outputs):
    x = np.random.default_rng(0).random(COUNT, np.float32)
    kernel = kf.Kernel({"scale.c": SOURCE})

    def job():
        call = kernel(x, kf.out(outputs, x.dtype), outputs, 2)
        return farm.run(call, "android", options=kf.Options(once=True)).outputs[0]

    job()
    x.tofile("input")
    executable = next(p for p in phone_cache.iterdir() if p.read_bytes().startswith(b"\x7fELF"))
    Path("scale").write_bytes(executable.read_bytes())
    Path("scale").chmod(0o755)
    ways = {"kernelfarm": job, "adb": lambda: by_hand(outputs)}
    times_ms = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            started_s = time.perf_counter()
            output = way()
            times_ms[name].append(1e3 * (time.perf_counter() - started_s))
            assert np.array_equal(output, 2 * x[:outputs])
    ours_ms, bare_ms = map(statistics.median, times_ms.values())
    print(
        f"{4 * outputs:,} bytes of output: kernelfarm {ours_ms:.0f} ms, adb {bare_ms:.0f} ms, "
        f"ratio {ours_ms / bare_ms:.2f}"
    )
    return ours_ms <= bare_ms


def main():
    if sys.argv[1:]:  # inside the rig's network namespace
        with kf.local() as farm:
            return sum(not compare(farm, Path(sys.argv[1]), count) for count in (16, COUNT))
    with Rig() as rig:
        done = rig.run([sys.executable, Path(__file__).resolve(), rig.phone().home / "cache"])
    print(f"{done.stdout}{done.stderr}load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
