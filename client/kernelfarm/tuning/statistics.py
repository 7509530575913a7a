"""Whether one measured call is faster than another.

Samples of one process share its memory layout and its moment, so they are not independent: a test
on them calls identical builds different. The unit here is the round, which is a new process for
each call. Equal rounds of two calls are adjacent in time, so their ratio cancels slow drift.

A round counts by its fastest sample, since interference only adds time. On a busy machine it
can reach most of a long kernel's samples, and so the median too.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelfarm.results.timing import Timing

CONFIDENCE = 0.99
"""Stricter than the 5% of false alarms allowed, since an open verdict is looked at again."""
SMALLEST_DIFFERENCE = 1.02
"""Where the linker puts a loop can be worth this much."""
SETTLED_WITHIN = 1.05


@dataclass(frozen=True)
class Estimate:
    speedup: float
    interval: tuple[float, float] | None
    """None with too few rounds."""
    exact: bool = False

    @property
    def verdict(self) -> str:
        if self.interval is None:
            return "same"
        low, high = self.interval
        margin = 1.0 if self.exact else SMALLEST_DIFFERENCE
        if low > 1 and self.speedup >= margin:
            return "faster"
        return "slower" if high < 1 and self.speedup <= 1 / margin else "same"

    @property
    def settled(self) -> bool:
        """Whether it shows a difference, or rules out one that matters."""
        return self.interval is not None and (
            self.verdict != "same"
            or 1 / SETTLED_WITHIN <= self.interval[0] <= self.interval[1] <= SETTLED_WITHIN
        )


def round_ratios(baseline: Timing, variant: Timing) -> list[float]:
    """The variant's speed-up in each round that both calls of one job ran."""
    first, second = _rounds_us(baseline), _rounds_us(variant)
    return [first[r] / second[r] for r in first if r in second and first[r] > 0 and second[r] > 0]


def _rounds_us(timing: Timing) -> dict[int, float]:
    if not timing.sample_rounds:
        return {0: timing.median_us or 0.0}
    samples_us, rounds = np.array(timing.samples_us), np.array(timing.sample_rounds)
    return {r: float(samples_us[rounds == r].min()) for r in set(timing.sample_rounds)}


def estimate(ratios: Sequence[float]) -> Estimate:
    """The Hodges-Lehmann centre, with the interval that Wilcoxon's signed-rank test allows."""
    logs = np.log(ratios)
    means = np.sort(((logs[:, None] + logs) / 2)[np.triu_indices(len(logs))])
    speedup = math.exp(np.median(means))
    rank = _critical_rank(len(logs))
    if rank < 0:
        return Estimate(speedup, None)
    return Estimate(speedup, (math.exp(means[rank]), math.exp(means[-1 - rank])))


@functools.cache
def _critical_rank(rounds: int) -> int:
    """The largest rank sum that the test rejects, or -1. SciPy gives p-values, but not this."""
    chances = np.ones(1)
    for rank in range(1, rounds + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return int(np.searchsorted(np.cumsum(chances), (1 - CONFIDENCE) / 2, side="right")) - 1
