"""Calls that take part of their input from special registers, and those on complex numbers."""

import numpy as np
import pytest
from vector_bench import Bench, Case, Trial, assert_same, raw, rng_for, sample, untouched

BITS = "c.ReinterpretCast<uint8_t>()"
PAIR = (
    "RegTensor<T, RegTraitNumTwo> x, y; "
    "MaskReg m = CreateMask<T, MaskPattern::ALL, RegTraitNumTwo>();"
)
CASES = {
    "operators": Case("d = a >= b; d[256] = a == b; d[512] = a != b;", "float", "uint8_t"),
    "select scalar": Case(f"SetCmpMask(b); Select(d, {BITS}, a, 2, {{}});"),
    "select by address": Case(
        "auto at = spare.ReinterpretCast<uint32_t>(); Duplicate(at, uint32_t(c.GetPhyAddr()), 8);"
        "SetCmpMask(at); Select<T, SELMODE::VSEL_TENSOR_TENSOR_MODE>(d, a, b, 2, {});"
    ),
    "dequantise": Case(
        "SetDeqScale(half(0.125)); Cast(d, a, RoundMode::CAST_NONE, 99);", "int32_t", "half"
    ),
    "quantise by lane": Case(
        "VdeqInfo info; for (int i = 0; i < 16; ++i) info.vdeqScale[i] = i, info.vdeqOffset[i] = 2;"
        "SetDeqScale(spare.ReinterpretCast<uint64_t>(), info);"
        "CastDequant<R, T, true, false>(d, a, 32);",
        "int16_t",
        "uint8_t",
    ),
    "control": Case(
        "SetSaturationFlag<SaturationMode::CAST>(false); d.SetValue(0, GetCtrlSpr<59, 60>());"
        "SetCtrlSpr<60, 60>(0); ResetCtrlSpr<59, 60>(); d.SetValue(1, GetCtrlSpr<59, 60>());",
        "int32_t",
    ),
    "move mask": Case(
        "SetVectorMask<T>(0, 0b1001); __VEC_SCOPE__ {"
        "Reg::RegTensor<T> x; Reg::MaskReg m = Reg::MoveMask<T>(); "
        "Reg::ClearSpr<SpecialPurposeReg::AR>();"
        "Reg::UnalignReg u; Reg::LoadAlign(x, a.data());"
        "Reg::Squeeze<T, Reg::GatherMaskMode::STORE_REG>(x, x, m);"
        "Reg::StoreUnAlign(d.data(), x, u); Reg::StoreUnAlignPost(d.data(), u); }"
        "d.SetValue(2, GetSpr<SpecialPurposeReg::AR>());"
    ),
    "complex": Case(
        "Mul(d, a, b, 64); Div(d[64], a, b, 64); Abs(d[128].ReinterpretCast<float>(), a, 128);",
        "complex64",
    ),
    "complex pair": Case(
        f"using namespace Reg; {PAIR} RegTensor<float> size; LoadAlign(x, a); LoadAlign(y, b);"
        "Mul(y, x, y, m); StoreAlign(d, y, m); Abs(size, x, m); "
        "StoreAlign((float*)(d + 64), size, m);",
        "complex64",
        registers=True,
    ),
    "integer pair": Case(
        f"using namespace Reg; {PAIR} RegTensor<int32_t> low; LoadAlign(x, a); Cast(low, x, m);"
        "Cast(y, low, m); Adds(y, y, 1ll << 40, m); StoreAlign(d, y, m);"
        "Reduce(x, y, m); Store(d + 64, x, 1);",
        "int64_t",
        registers=True,
    ),
}


@pytest.fixture(scope="module")
def bench(farm):
    return Bench(farm, CASES)


def run(bench, name, dtype):
    """The case's result, and its three random inputs."""
    rng = rng_for(name)
    inputs = [sample(rng, dtype, edges=False) for _ in "abc"]
    return bench.run(name, [Trial(inputs)])[0], *inputs


def test_comparison_operators_cover_whole_tensors(bench):
    a, b = rng_for("operators").integers(0, 3, (2, 2048)).astype(np.float32)
    wanted = np.packbits(np.r_[a >= b, a == b, a != b], bitorder="little")
    assert_same(bench.run("operators", [Trial([a, b])])[0, :768], wanted)


@pytest.mark.parametrize("name", ["select scalar", "select by address"])
def test_selection_takes_an_operand_from_the_compare_register(bench, name):
    d, a, b, c = run(bench, name, np.float32)
    chosen = np.unpackbits(raw(c), bitorder="little")[:128]
    assert_same(d[:128], np.where(chosen, a[:128], b[0] if name == "select scalar" else b[:128]))


def test_integers_become_halves_by_the_scale(bench):
    d, a, _, _ = run(bench, "dequantise", np.int32)
    assert_same(d[:99], (a[:99] / 8).astype(np.float16))


def test_each_lane_of_a_block_has_its_own_quantisation(bench):
    d, a, _, _ = run(bench, "quantise by lane", np.int16)
    wanted = untouched(np.uint8)
    wanted[:64].reshape(2, 32)[:, :16] = np.clip(a[:32].reshape(2, 16) * np.arange(16) + 2, 0, 255)
    assert_same(d, wanted)


def test_control_bits_are_set_and_reset(bench):
    assert run(bench, "control", np.int32)[0][:2].tolist() == [0b11, 0b10]


def test_the_vector_mask_reaches_a_register_and_squeezing_counts_bytes(bench):
    d, a, _, _ = run(bench, "move mask", np.float32)
    assert d[:3].tolist() == [a[0], a[3], 8]


def test_complex_arithmetic(bench):
    d, a, b, _ = run(bench, "complex", np.complex64)
    np.testing.assert_allclose(d[:128], np.r_[a[:64] * b[:64], a[:64] / b[:64]], rtol=1e-6)
    np.testing.assert_allclose(d[128:192].view(np.float32), abs(a[:128]), rtol=1e-6)
    d, a, b, _ = run(bench, "complex pair", np.complex64)
    np.testing.assert_allclose(d[:64], a[:64] * b[:64], rtol=1e-6)
    np.testing.assert_allclose(d[64:96].view(np.float32), abs(a[:64]), rtol=1e-6)


def test_a_register_pair_converts_to_and_from_one_register(bench):
    d, a, _, _ = run(bench, "integer pair", np.int64)
    wanted = a[:64] + 2**40
    assert_same(d[:65], np.r_[wanted, wanted.sum()])
