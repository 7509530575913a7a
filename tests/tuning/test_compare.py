import json
from dataclasses import replace

import numpy as np
import pytest
from chores import CHORE, CRASH, NAN, ROUNDING, SILU, WRONG, X, chore

import kernelfarm as kf
from kernelfarm.tuning import comparing


def verdicts(comparison):
    return {name: variant.verdict for name, variant in comparison.items()}


def test_hardware_variants_share_a_job_and_get_intervals(measured):
    assert verdicts(measured) == {
        "four": "same",
        "one": "faster",
        "sixteen": "slower",
        "wrong": "failed",
    }
    assert len({variant.result.job for variant in measured.values()}) == 1
    one = measured["one"]
    assert 1 < one.interval[0] < one.speedup < one.interval[1]
    assert one.rounds >= 8
    assert one.result.timing.origin == "measured"
    np.testing.assert_array_equal(one.result.outputs[0], 2 * X)


def test_a_wrong_variant_has_no_speedup_and_never_wins(measured):
    assert measured["wrong"].result.error.kind == "mismatch"
    assert measured["wrong"].speedup is None
    assert measured.best.name == "one"


def test_simulated_times_compare_exactly(simulated):
    assert verdicts(simulated) == {"naive": "same", "again": "same", "tuned": "faster"}
    naive, tuned = (simulated[name].result.timing.median_us for name in ("naive", "tuned"))
    assert simulated["tuned"].interval == (naive / tuned, naive / tuned)
    assert simulated["again"].speedup == 1


def test_instruction_counts_compare_exactly_and_are_never_shown_as_times(farm):
    comparison = farm.compare({"a": chore(100), "b": chore(100), "c": chore(101)}, device="qemu")
    assert verdicts(comparison) == {"a": "same", "b": "same", "c": "slower"}
    a, c = (comparison[name].result.counters["instructions"] for name in "ac")
    assert comparison["c"].speedup == a / c > 0.98
    assert f"{c:,} instructions" in str(comparison)
    assert "emulated" in str(comparison)
    assert " us" not in str(comparison)


def test_when_the_first_fails_the_next_is_the_baseline(farm):
    comparison = farm.compare({"a": chore(1, CRASH), "b": chore(2), "c": chore(1)}, device="qemu")
    assert verdicts(comparison) == {"a": "failed", "b": "same", "c": "faster"}
    assert "the baseline is b" in str(comparison)
    assert json.loads(json.dumps(comparison.to_json()))["baseline"] == "b"


def test_variants_without_expect_must_agree_with_the_first(farm):
    calls = {
        "first": chore(9, checked=False),
        "rounds": chore(5, ROUNDING, checked=False),
        "wrong": chore(1, WRONG, checked=False),
        "other input": chore(7, x=X + 1, checked=False),
    }
    comparison = farm.compare(calls, device="qemu")
    assert [v.checked_by for v in comparison.values()] == [None, "baseline", "baseline", None]
    assert "output 0[255] is 511.0, not 510.0" in comparison["wrong"].result.error.message
    assert comparison.best.name == "rounds"
    assert "Not checked, for want of expect(): first, other input" in str(comparison)
    assert farm.compare(calls, device="qemu", cross_check=False).best.name == "wrong"


def test_a_checked_variant_outranks_an_unchecked_first(farm):
    comparison = farm.compare({"a": chore(1, WRONG, checked=False), "b": chore(2)}, device="qemu")
    assert verdicts(comparison) == {"a": "failed", "b": "same"}


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_a_first_variant_that_drops_its_tail_is_not_the_reference(farm, dtype):
    x = np.arange(7, dtype=dtype)
    source = "void copy(const char* x, char* y, int n) { while (n--) y[n] = x[n]; }"
    copy = kf.Kernel({"copy.c": source})
    calls = {n: copy(x, kf.out(7, dtype), n * x.itemsize) for n in (4, 7)}
    assert verdicts(farm.compare(calls, device="qemu")) == {"4": "failed", "7": "same"}


def test_nor_is_one_that_drops_its_tail_on_the_simulator(farm):
    x, silu = np.ones(1024, np.float32), kf.Kernel(SILU)
    calls = {n: silu(x, kf.out(1024, x.dtype), n, 512, 1, False, blocks=1) for n in (512, 1024)}
    assert verdicts(farm.compare(calls)) == {"512": "failed", "1024": "same"}


def test_a_variant_that_loses_the_firsts_nan_does_not_become_the_reference(farm):
    calls = {"nan": chore(2, NAN, checked=False), "lost": chore(1, checked=False)}
    assert verdicts(farm.compare(calls, device="qemu")) == {"nan": "same", "lost": "failed"}


def test_neither_discarded_outputs_nor_another_shape_or_input_let_a_wrong_variant_win(farm):
    calls = {
        "right": chore(9),
        "wrong": chore(1, WRONG, checked=False),
        "reshaped": kf.Kernel(CHORE)(X, kf.out((1, X.size), X.dtype), X.size, 1, WRONG),
        "unchecked": chore(1, WRONG, x=X + 1, checked=False),
    }
    comparison = farm.compare(calls, device="qemu", options=kf.Options(outputs=False))
    assert list(verdicts(comparison).values()) == ["same", "failed", "failed", "faster"]
    assert comparison.best.name == "right"


def test_names_of_any_kind_are_saved_and_shown_as_text(farm, tmp_path):
    calls = {(4, 8): chore(2), np.int64(4): chore(1), "\x1b[2J": chore(1, WRONG)}
    loaded = kf.load(farm.compare(calls, device="qemu").save(tmp_path / "c.kf"))
    assert (loaded[4, 8].name, loaded[4].verdict) == ("(4, 8)", "faster")
    assert "\x1b" not in str(loaded)


def test_an_open_verdict_gets_more_rounds_up_to_a_limit(farm, measured, monkeypatch):
    base, jobs = measured["four"].result, []

    def scripted(farm, calls, *_):
        jobs.append(list(calls))
        times = {"a": [1.0] * 12, "clear": np.linspace(2, 3, 12), "noisy": np.geomspace(0.5, 2, 12)}
        timings = {
            name: replace(base.timing, samples_us=list(times[name]), sample_rounds=[*range(12)])
            for name in calls
        }
        sent = {name: call._encode(None).message for name, call in calls.items()}
        return {name: replace(base, timing=timing) for name, timing in timings.items()}, sent

    monkeypatch.setattr(comparing, "_run", scripted)
    comparison = farm.compare(dict.fromkeys(["a", "clear", "noisy"], chore()))
    assert jobs[:3] == [["a", "clear", "noisy"], ["noisy", "a"], ["a", "noisy"]]
    assert (comparison["clear"].verdict, comparison["clear"].rounds) == ("slower", 12)
    assert comparison["noisy"].verdict == "same"
    assert comparison["noisy"].rounds == comparing.MOST_ROUNDS


def test_bad_requests_say_what_is_wrong(farm):
    with pytest.raises(kf.JobFailed, match=r"(?s)no_device.*qemu"):
        farm.compare({"a": chore()}, device="qmeu")
    with pytest.raises(TypeError, match="mapping"):
        farm.compare([chore()])
    with pytest.raises(ValueError, match="1 to 256 variants"):
        farm.compare({})
