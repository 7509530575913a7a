"""Element-wise register operations, under arbitrary masks."""

import operator

import numpy as np
import pytest
from lane_references import APPROXIMATE, ROUND, exact, lanewise, stored, to_small_float, wrap
from vector_bench import (
    DEFAULT_CONTROL,
    DTYPES,
    NO_SATURATION,
    Bench,
    Case,
    Trial,
    assert_same,
    rng_for,
    sample,
)

FLOATS = "half float"
OPERATIONS = {
    ("Abs", 1): "int8_t int32_t int64_t half float",
    ("Neg", 1): "int16_t half float",
    ("Relu", 1): "int32_t half float",
    ("Not", 1): "uint8_t int64_t",
    **{(name, 1): FLOATS for name in ("Exp", "Ln", "Log", "Log2", "Log10", "Sqrt")},
    ("Add", 2): "int8_t uint16_t int32_t uint64_t half bfloat16_t float complex64",
    ("Sub", 2): "uint8_t int16_t int64_t half bfloat16_t float",
    ("Mul", 2): "uint16_t int32_t int64_t half bfloat16_t float",
    ("Div", 2): "int16_t uint32_t int64_t half float",
    ("Max", 2): "int8_t uint32_t half bfloat16_t float",
    ("Min", 2): "uint8_t int64_t half float",
    **{(name, 2): "uint8_t int32_t" for name in ("And", "Or", "Xor")},
    ("Prelu", 2): FLOATS,
    ("AbsSub", 2): FLOATS,
    ("MulAddDst", 3): "int32_t half bfloat16_t float",
    ("MulDstAdd", 3): FLOATS,
}
VECTOR = [(name, n, kind) for (name, n), kinds in OPERATIONS.items() for kind in kinds.split()]
SCALAR = {"Adds": "Add", "Muls": "Mul", "Maxs": "Max", "Mins": "Min", "LeakyRelu": "Prelu"}
PAIRED = ["Add", "Mul", "Div", "Max"]
COMPARISONS = {
    name: getattr(operator, name.lower()) for name in ("LT", "GT", "EQ", "LE", "GE", "NE")
}
CASTS = [
    ("float", "half", 2),
    ("half", "float", 2),
    ("int32_t", "uint8_t", 4),
    ("int8_t", "int32_t", 4),
    ("int32_t", "int64_t", 2),
]
LAYOUTS = ("ZERO", "ONE", "TWO", "THREE")


def loop(statement, source, result=None, registers=1):
    """Over 4 KiB: `x` and `y` from a and b, the mask `m` from c, `z` from and to d."""
    trait = f"Reg::RegTraitNum{'One' if registers == 1 else 'Two'}"
    code = f"""
      using namespace Reg;
      RegTensor<T, {trait}> x, y; RegTensor<R, {trait}> z;
      MaskReg m, flags, all = CreateMask<uint8_t>();
      for (int i = 0; i < {16 // registers}; ++i) {{
        const int at = i * {256 * registers};
        LoadAlign(x, a + at / sizeof(T)); LoadAlign(y, b + at / sizeof(T));
        LoadAlign(z, d + at / sizeof(R)); LoadAlign(m, (uint8_t*)c + 32 * i);
        {statement};
        StoreAlign(d + at / sizeof(R), z, all);
      }}"""
    return Case(code, source, result, registers=True)


@pytest.fixture(scope="module")
def bench(farm):
    cases = {
        (name, kind): loop(f"Reg::{name}(z, x, {'y, ' * (n > 1)}m)", kind)
        for name, n, kind in VECTOR
    }
    for kind in ("half", "float"):
        cases |= {
            (name, kind): loop(f"Reg::{name}(z, x, b[0], m)", kind) for name in [*SCALAR, "Axpy"]
        }
        cases["precise", kind] = loop(
            "static constexpr DivSpecificMode kMode = {.algo = DivAlgo::PRECISION_1ULP_FTZ_FALSE};"
            "Reg::Div<T, &kMode>(z, x, y, m)",
            kind,
        )
        cases["ExpSub", kind] = loop("Reg::ExpSub<R, T, RegLayout::ONE>(z, x, y, m)", kind, "float")
    cases |= {
        (name, "paired"): loop(f"Reg::{name}(z, x, y, m)", "int64_t", registers=2)
        for name in PAIRED
    }
    for kind in ("int8_t", "uint16_t", "int32_t"):
        cases |= {
            (name, kind): loop(f"Reg::{name}(z, x, y, m)", kind)
            for name in ("ShiftLeft", "ShiftRight")
        }
    for kind, registers in (("int8_t", 1), ("half", 1), ("float", 1), ("int64_t", 2)):
        choices = "".join(
            f"if (p[0] == {i}) Reg::Compare<T, CMPMODE::{name}>(flags, x, y, m);"
            for i, name in enumerate(COMPARISONS)
        )
        cases["compare", kind] = loop(
            choices + "Reg::Select(z, x, z, flags)", kind, registers=registers
        )
    for source, result, ratio in CASTS:
        choices = "".join(
            f"static constexpr CastTrait k{i} = {{RegLayout::{LAYOUTS[i]}, SatMode::NO_SAT, "
            f"MaskMergeMode::ZEROING, RoundMode::CAST_RINT}};"
            f"if (p[0] == {i}) Reg::Cast<R, T, k{i}>(z, x, m);"
            for i in range(ratio)
        )
        cases[source, result] = loop(choices, source, result)
    cases["merging"] = loop("Reg::Add<T, MaskMergeMode::MERGING>(z, x, y, m)", "float")
    cases["MulsCast"] = loop(
        "Reg::MulsCast<R, T, T, RegLayout::ONE>(z, x, b[0], m)", "float", "half"
    )
    cases["Mull"] = loop(
        "if (p[0]) Reg::Mull(x, z, x, y, m); else Reg::Mull(z, x, x, y, m)", "int32_t"
    )
    for first, second in (("Add", "AddC"), ("Sub", "SubC")):
        cases[second] = loop(
            f"{first}(flags, (RegTensor<uint32_t>&)z.reg[0], (RegTensor<uint32_t>&)x.reg[0], "
            f"(RegTensor<uint32_t>&)y.reg[0], m); {second}(flags, (RegTensor<uint32_t>&)z.reg[1], "
            "(RegTensor<uint32_t>&)x.reg[1], (RegTensor<uint32_t>&)y.reg[1], flags, m)",
            "uint64_t",
            registers=2,
        )
    return Bench(farm, cases)


class Inputs:
    """Random operands and masks; the first two registers' masks are full."""

    def __init__(self, name, source, result=None, edges=True):
        rng = rng_for(name)
        self.dtype = np.dtype(DTYPES[source])
        self.result = np.dtype(DTYPES[result or source])
        self.a, self.b = (sample(rng, self.dtype, 4096 // self.dtype.itemsize, edges) for _ in "ab")
        self.d = sample(rng, self.result, 4096 // self.result.itemsize, edges)
        self.bits = rng.random(4096) < 0.8
        self.bits[:512] = True

    def run(self, bench, name, parameters=(), control=DEFAULT_CONTROL):
        inputs = [self.a, self.b, np.packbits(self.bits, bitorder="little")]
        return bench.run(name, [Trial(inputs, parameters, self.d, control)])[0, : len(self.d)]

    def masked(self, values, registers=1, rest=None):
        active = self.bits[:: self.dtype.itemsize // registers][: len(values)]
        return np.where(active, values, np.zeros_like(values) if rest is None else rest)


@pytest.mark.parametrize(("name", "arity", "kind"), VECTOR)
def test_operation(bench, name, arity, kind):
    given = Inputs(name, kind)
    wanted = given.masked(lanewise(name, *[given.a, given.b, given.d][:arity]))
    assert_same(given.run(bench, (name, kind)), wanted, ulps=name in APPROXIMATE)


@pytest.mark.parametrize("kind", ["half", "float"])
@pytest.mark.parametrize("name", [*SCALAR, "Axpy"])
def test_operation_with_a_scalar(bench, name, kind):
    given = Inputs(name, kind)
    given.b[:] = -1.3
    operands = [given.a, given.b, given.d][: 3 if name == "Axpy" else 2]
    wanted = lanewise(SCALAR.get(name, "MulAddDst"), *operands)
    assert_same(given.run(bench, (name, kind)), given.masked(wanted))


@pytest.mark.parametrize("name", PAIRED)
def test_register_pairs_hold_64_lanes(bench, name):
    given = Inputs(name, "int64_t")
    wanted = given.masked(lanewise(name, given.a, given.b), registers=2)
    assert_same(given.run(bench, (name, "paired")), wanted)


@pytest.mark.parametrize(("name", "plain"), [("AddC", "Add"), ("SubC", "Sub")])
def test_carries_chain_into_64_bit_results(bench, name, plain):
    given = Inputs(name, "uint64_t")
    assert_same(
        given.run(bench, name), given.masked(lanewise(plain, given.a, given.b), registers=2)
    )


@pytest.mark.parametrize("high", [0, 1])
def test_wide_product(bench, high):
    given = Inputs("Mull", "int32_t")
    wanted = wrap(exact(given.a) * exact(given.b) >> 32 * high, np.int32)
    assert_same(given.run(bench, "Mull", [high]), given.masked(wanted))


@pytest.mark.parametrize("kind", ["int8_t", "uint16_t", "int32_t"])
def test_shifts(bench, kind):
    given = Inputs("shift", kind)
    bits, signed = 8 * given.dtype.itemsize, given.dtype.kind == "i"
    given.b = rng_for(kind).integers(0, bits + 4, len(given.a)).astype(given.dtype)
    a, n = exact(given.a), exact(given.b)
    assert_same(given.run(bench, ("ShiftRight", kind)), given.masked(wrap(a >> n, given.dtype)))
    left = (a << n) % 2 ** (bits - signed) + (a < 0).astype(object) * 2 ** (bits - 1)
    wanted = wrap(np.where(n < bits, left, 0), given.dtype)
    assert_same(given.run(bench, ("ShiftLeft", kind)), given.masked(wanted))


@pytest.mark.parametrize("kind", ["int8_t", "half", "float", "int64_t"])
def test_compare_and_select(bench, kind):
    given = Inputs("compare", kind)
    for index, compare in enumerate(COMPARISONS.values()):
        chosen = np.where(compare(given.a, given.b), given.a, given.d)
        wanted = given.masked(chosen, 2 if kind == "int64_t" else 1, rest=given.d)
        assert_same(given.run(bench, ("compare", kind), [index]), wanted)


def test_merging_keeps_inactive_lanes(bench):
    given = Inputs("merging", "float")
    wanted = given.masked(lanewise("Add", given.a, given.b), rest=given.d)
    assert_same(given.run(bench, "merging"), wanted)


@pytest.mark.parametrize("kind", ["half", "float"])
def test_precise_division_keeps_subnormals(bench, kind):
    given = Inputs("precise", kind)
    wanted = lanewise("Div", given.a, given.b, keep_subnormals=True)
    assert wanted.tobytes() != lanewise("Div", given.a, given.b).tobytes()
    assert_same(given.run(bench, ("precise", kind)), given.masked(wanted))


def test_control_bits_choose_saturation(bench):
    halves = Inputs("control", "half")
    with np.errstate(all="ignore"):
        wanted = halves.masked(halves.a * halves.b)
    assert_same(halves.run(bench, ("Mul", "half"), control=NO_SATURATION), wanted)
    for name, kind, function in (("Add", "int32_t", np.add), ("Sub", "uint8_t", np.subtract)):
        given, info = Inputs("control", kind), np.iinfo(DTYPES[kind])
        clipped = wrap(
            np.clip(function(exact(given.a), exact(given.b)), info.min, info.max), given.dtype
        )
        actual = given.run(bench, (name, kind), control=DEFAULT_CONTROL | 1 << 53)
        assert_same(actual, given.masked(clipped))


@pytest.mark.parametrize(("source", "result", "ratio"), CASTS)
def test_cast_layouts_are_masked_by_the_source(bench, source, result, ratio):
    given = Inputs("layout", source, result, edges=False)
    given.a = np.abs(given.a)
    converted = given.masked(given.a).astype(given.result)
    for layout in range(ratio):
        wanted = np.zeros_like(given.d)
        if len(wanted) > len(converted):
            wanted[layout::ratio] = converted
        else:
            wanted = converted[layout::ratio]
        assert_same(given.run(bench, (source, result), [layout]), wanted)


@pytest.mark.parametrize(("control", "wanted"), [(DEFAULT_CONTROL, 255), (0, 1)])
def test_a_casts_own_saturation_counts_only_once_bit_60_is_clear(bench, control, wanted):
    given = Inputs("saturation", "int32_t", "uint8_t")
    given.a[0] = 257
    assert given.run(bench, ("int32_t", "uint8_t"), [0], control)[0] == wanted


@pytest.mark.parametrize("kind", ["half", "float"])
def test_exponential_of_a_difference(bench, kind):
    given = Inputs("ExpSub", kind, "float", edges=False)
    difference = given.a.astype(np.float32) - given.b.astype(np.float32)
    wanted = given.masked(stored(np.exp(exact(difference)), np.float32))
    assert_same(given.run(bench, ("ExpSub", kind)), wanted[1::2] if kind == "half" else wanted, 1)


def test_product_cast_rounds_half_away(bench):
    given = Inputs("MulsCast", "float", "half")
    given.a[0], given.b[0] = 1 + 2**-11, 2
    wanted = np.zeros_like(given.d)
    product = exact(lanewise("Mul", given.a, np.full_like(given.a, 2)))
    wanted[1::2] = given.masked(to_small_float(product, np.float16, ROUND, saturate=True))
    assert_same(given.run(bench, "MulsCast"), wanted)
