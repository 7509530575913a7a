import numpy as np
import pytest
from scipy import stats

from kernelfarm.results.timing import Timing
from kernelfarm.tuning.statistics import CONFIDENCE, estimate, round_ratios


@pytest.mark.parametrize("rounds", [8, 9, 12, 25, 48])
def test_the_interval_ends_where_scipys_signed_rank_test_starts_to_reject(rounds):
    logs = np.random.default_rng(rounds).normal(0.1, 0.2, rounds)
    low, high = np.log(estimate(np.exp(logs)).interval)

    def rejects(centre):
        return stats.wilcoxon(logs - centre, method="exact").pvalue <= 1 - CONFIDENCE

    ends = [low - 1e-9, low + 1e-9, high - 1e-9, high + 1e-9]
    assert [rejects(end) for end in ends] == [True, False, False, True]


def test_seven_rounds_prove_nothing():
    found = estimate([2.0 + n / 100 for n in range(7)])
    assert (found.interval, found.verdict, found.settled) == (None, "same", False)


@pytest.mark.parametrize(
    ("centre", "verdict"), [(1.1, "faster"), (0.9, "slower"), (1.01, "same"), (0.99, "same")]
)
def test_a_sure_difference_counts_only_from_two_percent(centre, verdict):
    found = estimate(centre + np.linspace(-0.001, 0.001, 12))
    assert (found.verdict, found.settled) == (verdict, True)


def test_a_wide_interval_is_not_settled():
    assert not estimate(np.linspace(0.8, 1.25, 12)).settled


def test_drift_and_outliers_neither_make_nor_hide_a_difference():
    rng = np.random.default_rng(0)

    def timing(cost, drift):
        process = cost * drift * rng.lognormal(0, 0.02, 12)
        samples = process[:, None] * np.where(rng.random((12, 5)) < 0.4, 3, 1)
        rounds = np.repeat(range(12), 5).tolist()
        return Timing("measured", 1.0, samples.ravel().tolist(), sample_rounds=rounds)

    def verdicts(cost):
        drifts = (rng.uniform(1, 2, 12) for _ in range(200))
        return [estimate(round_ratios(timing(1, d), timing(cost, d))).verdict for d in drifts]

    assert verdicts(1).count("same") >= 190
    assert verdicts(1.1).count("slower") >= 160
