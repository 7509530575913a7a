import numpy as np
import pytest
from neon_cases import both_abis, normal, run

import kernelfarm as kf
from kernelfarm.ops.neon import SOURCES


def exact(x, gamma, scale, offset):
    x = x.astype(np.float64)
    normalised = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + 1e-6)
    return np.clip(np.rint(normalised * gamma * float(np.float16(scale)) + offset), -128, 127)


def check(farm, x, gamma, scale, offset, abi):
    x, gamma = x.astype(np.float16), gamma.astype(np.float16)
    y = run(farm, kf.ops.rms_norm_quant(x, gamma, scale, offset, variant="neon"), abi).outputs[0]
    difference = np.abs(y - exact(x, gamma, scale, offset))
    assert y.dtype == np.int8
    assert difference.max() <= 1
    assert np.mean(difference == 0) > 0.999


@both_abis
@pytest.mark.parametrize(
    "shape",
    [(1, 1), (1, 5), (3, 15), (3, 16), (3, 17), (2, 31), (2, 32), (2, 33), (67, 1003), (2, 70_001)],
    ids=str,
)
def test_shapes(farm, shape, abi):
    check(farm, normal(*shape), normal(shape[1], seed=1), 30.0, -7, abi)


@both_abis
@pytest.mark.parametrize(("scale", "offset"), [(60_000.0, 127), (-60_000.0, -128), (0.0, 5)])
def test_saturation(farm, scale, offset, abi):
    gamma = normal(203, seed=1) * 10.0 ** np.linspace(-5, 4, 203)
    check(farm, normal(5, 203), gamma, scale, offset, abi)


def every_finite_half():
    """In rows of like size, so that the smallest values reach the output too."""
    values = np.arange(0x7C00, dtype=np.uint16).view(np.float16).reshape(-1, 64)
    return np.vstack([values, -values, np.zeros((1, 64), np.float16)])


@both_abis
def test_every_finite_half(farm, abi):
    check(farm, every_finite_half(), np.linspace(0.5, 30, 64), 4.0, 0, abi)


@pytest.mark.parametrize("fpu", ["neon", "neon-vfpv4"])
def test_armv7_with_and_without_half_conversion(farm, fpu):
    x, gamma = every_finite_half(), np.linspace(0.5, 30, 64).astype(np.float16)
    flags = ["-march=armv7-a", f"-mfpu={fpu}"]
    kernel = kf.Kernel(SOURCES / "rms_norm_quant.c", "rms_norm_quant_neon", flags=flags)
    call = kernel(x, gamma, kf.out(x.shape, np.int8), *x.shape, 4.0, 0, kf.scratch(64 * 4))
    expected = exact(x, gamma, 4.0, 0).astype(np.int8)
    run(farm, call.expect(expected, atol=1, min_exact=0.999), "armeabi-v7a")


def test_it_is_the_default_on_arm(farm):
    x, gamma = normal(2, 40).astype(np.float16), np.ones(40, np.float16)
    y = run(farm, kf.ops.rms_norm_quant(x, gamma, 20.0, 3)).outputs[0]
    np.testing.assert_array_equal(y, exact(x, gamma, 20.0, 3))
