"""How samples are taken and judged. Whether the times are right is the benchmarks' business."""

import errno
import random

import numpy as np
import pytest
from arm_cases import SCALE, failure, findings, run

import kernelfarm as kf
from kernelfarm_agent.arm.description import Cluster, Description
from kernelfarm_agent.arm.measurement import Measurement, median_interval
from kernelfarm_agent.arm.runner import Ending, Report
from kernelfarm_protos import pb

PHONE = Description(
    ("arm64-v8a",),
    frozenset(),
    (Cluster((0, 1), "little", 1_000_000), Cluster((2, 3), "big", 2_000_000)),
    details={"perf_harden": "1"},
)


def measured(times_us, extra=(), **fields):
    """Each field is a value for every sample, or a list with one for each."""
    fields = {"core": 2, "first_core": 2, "khz": 2_000_000, "limit_khz": 2_000_000} | fields
    fields.setdefault("waited_percent", 0)
    records = [
        {"record": "sample", "ns": 10_000 * us, "calls": 10}
        | {name: value[i] if isinstance(value, list) else value for name, value in fields.items()}
        for i, us in enumerate(times_us)
    ]
    measurement = Measurement([2, 3])
    measurement.add(Report(Ending(0, 0, False, 0, 0, 0), [*records, *extra]))
    return measurement


def test_the_figures_of_known_samples():
    timing = measured([5, 1, 2, 3, 4, 6, 7, 8, 9]).timing(pb.Work(bytes=10_000, flops=500), PHONE)
    assert (timing.median_us, timing.min_us, timing.spread) == (5, 1, 0.8)
    assert (timing.ci_low_us, timing.ci_high_us) == (2, 8)
    assert (timing.gb_per_s, timing.gflop_per_s, timing.calls_per_sample) == (2, 0.1, 10)


def test_the_interval_holds_the_median_of_a_skewed_distribution_95_times_in_100():
    rng = random.Random(1)
    intervals = [
        median_interval([rng.lognormvariate(0, 1) for _ in range(40)]) for _ in range(10_000)
    ]
    assert 0.95 <= sum(low <= 1 <= high for low, high in intervals) / 10_000 <= 0.98
    assert median_interval([1, 2, 3, 4, 5]) is None


@pytest.mark.parametrize(
    ("measurement", "kinds"),
    [
        (measured([10] * 29 + [90]), []),
        (measured([10] * 30, khz=1_500_000), []),
        (measured([10] * 30, limit_khz=1_200_000), ["throttled"]),
        (measured([10] * 30, khz=[2_000_000] * 15 + [1_400_000] * 15), ["throttled"]),
        (measured([10] * 20 + [12] * 10, khz=0, limit_khz=0), ["throttled", "noisy"]),
        (measured([10, 13] * 15), ["noisy"]),
        (measured([10] * 30, waited_percent=50), ["noisy"]),
        (measured([10] * 30, core=[2] * 29 + [0]), ["migrated"]),
        (measured([10] * 30, core=3), ["migrated"]),
        (measured([10] * 30, [{"record": "unpinned", "reason": "no"}], core=0), ["unpinned"]),
    ],
)
def test_doubts_are_named_and_cost_no_sample(measurement, kinds):
    assert list(measurement.doubts(PHONE)) == kinds
    assert len(measurement.timing(pb.Work(), PHONE).samples_us) == 30


def test_counters_are_for_one_call_and_missing_ones_are_explained():
    def counter(name, total, error=0):
        fields = {"enabled_ns": 100, "running_ns": 0 if error else 50, "calls": 10}
        return {"record": "counter", "name": name, "total": total, "errno": error, **fields}

    readings = [
        counter("cycles", 500),
        counter("instructions", 0),
        counter("cache_misses", 0, errno.EACCES),
    ]
    counts, why = measured([1], readings).counters(PHONE)
    assert counts == {"cycles": 100}
    assert "no instructions: the counter stayed at zero" in why
    assert "no cache_misses" in why and "security.perf_harden 0" in why


@pytest.mark.parametrize("cold_cache", [False, True])
def test_the_host_reports_its_samples_and_where_they_ran(farm, cold_cache):
    x = np.ones(1024, np.float32)
    call = kf.Kernel({"scale.c": SCALE})(x, kf.out(1024, "f4"), 1024, 2, work=kf.Work(8192, 1024))
    core = farm.inspect("host").cores[0].core
    result = run(farm, call, "host", cores=[core], cold_cache=cold_cache)
    timing = result.timing
    assert timing.origin == "measured" and len(timing.samples_us) >= 6
    assert 0 < timing.min_us <= timing.ci_low_us <= timing.median_us <= timing.ci_high_us
    assert timing.gb_per_s == pytest.approx(8.192 / timing.median_us)
    assert timing.sample_cores == [core] * len(timing.samples_us) and timing.cores == [core]
    assert bool(timing.missing_counters) != (len(result.counters) == 3)


WATCHFUL = """#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>
static void *count_cores(void *count) {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  return *(int *)count = CPU_COUNT(&set), NULL;
}
int watchful(int *value, int sleep_us, int most_calls) {
  static int calls, cores;
  if (++*value != 1 || ++calls > most_calls) abort();
  pthread_t thread;
  if (!cores) pthread_create(&thread, NULL, count_cores, &cores), pthread_join(thread, NULL);
  if (sleep_us) usleep(sleep_us);
  return cores;
}"""


def watchful(sleep_us=0, most_calls=2**31 - 1):
    return kf.Kernel({"watchful.c": WATCHFUL})(kf.inout(np.zeros(16, "i4")), sleep_us, most_calls)


def test_inouts_are_restored_and_threads_get_every_pinned_core(farm):
    result = run(farm, watchful(), "host", cores="all")
    assert result.error is None and result.timing.calls_per_sample > 1
    assert result.value == int(result.device.attributes["cores"])


def test_a_kernel_that_shares_its_core_is_called_noisy_however_steady(farm):
    source = """#include <unistd.h>
void crowded(void) {
  static int rival;
  if (!rival++ && !fork()) for (;;) __asm__ volatile("");
  for (int i = 0; i < 30000000; i++) __asm__ volatile("");
}"""
    result = run(farm, kf.Kernel({"crowded.c": source})(), "host", cores=0)
    assert "waited for a core" in findings(result)["noisy"] and result.timing.attempts == 3


def test_once_means_one_call(farm):
    assert len(run(farm, watchful(most_calls=1), "host", once=True).timing.samples_us) == 1
    assert "called again for timing" in failure(run(farm, watchful(most_calls=1), "host"), "crash")


def test_measuring_never_times_out_a_kernel_that_fits_its_limit(farm):
    result = run(farm, watchful(sleep_us=1_300_000), "host", timeout=3)
    assert result.error is None and result.timing.median_us >= 1_300_000
    assert "only 1 sample" in findings(result)["unsteady"]
