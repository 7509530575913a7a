import numpy as np
import pytest
from neon_cases import both_abis, instructions, normal, run, run_altered, sweep_kernel

import kernelfarm as kf

VARIANTS = kf.ops.VARIANTS["sum"]


@both_abis
def test_every_length_through_three_unrolled_steps(farm, abi):
    assert run(farm, sweep_kernel("sum.c")(200), abi).value == 201 * len(VARIANTS) * 2


@both_abis
@pytest.mark.parametrize("variant", VARIANTS)
def test_empty_short_and_long(farm, variant, abi):
    for size in (0, 3, 1_000_003):
        assert run(farm, kf.ops.sum(np.ones(size, np.float32), variant=variant), abi).value == size
    x = normal(70)
    value = run(farm, kf.ops.sum(x, variant=variant), abi).value
    assert value == pytest.approx(x.sum(dtype=np.float64), abs=1e-5)


@both_abis
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_check_allows_what_float32_must_lose(farm, variant, abi):
    drifting = np.full(100_003, 0.1, np.float32)
    scattered = normal(5_001) * np.float32(10) ** (5 * normal(5_001, seed=1))
    subnormal = np.full(99, 1e-39, np.float32)
    for x in (drifting, scattered, subnormal):
        run(farm, kf.ops.sum(x, variant=variant), abi)


@pytest.mark.parametrize(
    "x", [np.ones(1_000_003, np.float32), normal(10_003)], ids=["ones", "normal"]
)
def test_the_check_catches_a_dropped_tail(farm, monkeypatch, tmp_path, x):
    bug = ("sum_unrolled.c", "if (count > 0)", "if (count > 3)")
    assert run_altered(farm, kf.ops.sum(x), monkeypatch, tmp_path, *bug).error.kind == "mismatch"


def test_infinity_and_nan_are_answers(farm):
    assert run(farm, kf.ops.sum(np.float32([1, np.inf] * 40))).value == np.inf
    assert np.isnan(run(farm, kf.ops.sum(np.float32([1, np.nan] * 40))).value)


def test_any_shape_and_stride_as_it_was_at_the_call(farm):
    x = np.arange(60, dtype=np.float32).reshape(6, 10)
    call = kf.ops.sum(x[::2, ::-1])
    x[:] = 0
    assert run(farm, call).value == 735


def test_the_default_takes_under_one_and_a_half_instructions_a_vector(farm):
    assert 1 < instructions(farm, kf.ops.sum(normal(65_536))) / (65_536 / 4) < 1.5


def test_refusals(farm):
    x = np.ones(4, np.float32)
    with pytest.raises(TypeError, match="x as float32, not float64"):
        kf.ops.sum(np.ones(4))
    with pytest.raises(ValueError, match="'fast'; choose from scalar, intrinsics, asm, unrolled"):
        kf.ops.sum(x, variant="fast")
    with pytest.raises(ValueError, match="needs an ARM CPU"):
        farm.run(kf.ops.sum(x), "ascend950")


def test_plain_c_runs_on_any_host(farm):
    call = kf.ops.sum(np.ones(9, np.float32), variant="scalar")
    assert farm.run(call, "host", options=kf.Options(once=True)).value == 9
