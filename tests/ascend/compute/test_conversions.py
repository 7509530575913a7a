"""Casts, in every rounding and saturation mode. Sources of 8 and 16 bits are tried exhaustively."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from lane_references import (
    CEIL,
    FLOOR,
    HYBRID,
    ODD,
    RINT,
    ROUND,
    TRUNC,
    exact,
    grid_of,
    round_to_grid,
    to_integer,
    to_small_float,
    to_whole,
    wrap,
)
from vector_bench import (
    DEFAULT_CONTROL,
    DTYPES,
    NO_SATURATION,
    Bench,
    Case,
    Trial,
    assert_same,
    is_integer,
    rng_for,
    sample,
)

MODES = (RINT, FLOOR, CEIL, ROUND, TRUNC)
TARGETS = {
    "int8_t": "int16_t half int32_t",
    "uint8_t": "uint16_t half uint32_t",
    "fp8_e4m3fn_t": "float",
    "fp8_e5m2_t": "float",
    "int16_t": "uint8_t half int32_t uint32_t float",
    "uint16_t": "uint8_t uint32_t",
    "half": "int8_t uint8_t int16_t bfloat16_t int32_t float half",
    "bfloat16_t": "half int32_t float bfloat16_t",
    "int32_t": "uint8_t int16_t uint16_t float int64_t",
    "uint32_t": "uint8_t int16_t uint16_t",
    "float": "fp8_e4m3fn_t fp8_e5m2_t int16_t half bfloat16_t int32_t int64_t float",
    "int64_t": "int32_t float double",
    "double": "bfloat16_t int32_t float int64_t",
}
PAIRS = [(source, target) for source, names in TARGETS.items() for target in names.split()]
OWN_FORMATS = [
    *[
        (s, t)
        for wide in ("half", "float")
        for s, t in itertools.permutations((wide, "hifloat8_t"))
    ],
    *itertools.permutations(("bfloat16_t", "fp4x2_e2m1_t")),
    *itertools.permutations(("bfloat16_t", "fp4x2_e1m2_t")),
    *itertools.permutations(("bfloat16_t", "fp8_e8m0_t")),
    *itertools.permutations(("half", "int4b_t")),
    ("int16_t", "int4b_t"),
    ("complex64", "complex32"),
]
EACH = "for (int i = 0; i < 1024; ++i) d.data()[i] = {};"
SCALARS = {
    (name, "constructor"): Case(EACH.format("R(a.data()[i])"), "float", name)
    for name in ("half", "bfloat16_t", "fp8_e4m3fn_t", "fp8_e5m2_t")
} | {
    "from double": Case(EACH.format("R(a.data()[i])"), "double", "half"),
    "to float": Case(EACH.format("Cast(a.data()[i])"), "half", "float"),
    "odd": Case(EACH.format("Cast<T, R, RoundMode::CAST_ODD>(a.data()[i])"), "float", "half"),
    "round": Case(
        EACH.format("Cast<T, R, RoundMode::CAST_ROUND>(a.data()[i])"), "float", "int32_t"
    ),
}
LIMITS = "Max Lowest Min Infinity NegativeInfinity QuietNaN SignalingNaN DeNormMin".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def bench(farm):
    cast = "Cast(d, a, RoundMode(p[0]), 1024);"
    limits = "".join(f"NumericLimits<T>::{name}(d[{16 * i}], 16);" for i, name in enumerate(LIMITS))
    return Bench(
        farm,
        {pair: Case(cast, *pair) for pair in PAIRS + OWN_FORMATS}
        | {(name, "limits"): Case(limits, name) for name in ("half", "bfloat16_t", "float")}
        | SCALARS,
    )


def all_values(dtype):
    size = np.dtype(dtype).itemsize
    return np.resize(np.arange(256**size).astype(f"u{size}"), max(1024, 256**size)).view(dtype)


def hard_values(dtype):
    """Every value of a short type; of a long one, samples and both sides of many ties."""
    if np.dtype(dtype).itemsize <= 2:
        return all_values(dtype)
    rng = rng_for(dtype)
    bits = 8 * np.dtype(dtype).itemsize
    if is_integer(dtype):
        high = rng.integers(-(2**15), 2**15, 4096) << rng.integers(0, bits - 15, 4096)
        near = (high + (1 << rng.integers(0, bits - 20, 4096))).astype(dtype)
    else:
        grids = [grid_of(DTYPES[name]) for name in ("half", "bfloat16_t", "fp8_e4m3fn_t")]
        grids += [grid_of(ml_dtypes.float8_e5m2), np.arange(-1.0, 40000)]
        ties = [(grid[1:] + grid[:-1]) / 2 for grid in grids]
        picked = np.concatenate(
            [*(rng.choice(t, 818) for t in ties), [65520, 464, 61440, 2.0**31, 2.0**63, 0.5]]
        )
        near = (picked * rng.choice([-1, 1], 4096)).astype(dtype)
    neighbours = [(near.view(f"i{bits // 8}") + step).view(dtype) for step in (-1, 0, 1)]
    return np.concatenate([sample(rng, dtype, 4096), *neighbours])


def convert(bench, name, values, settings, dtype=None, per_element=1, per_result=1):
    """For each (mode, control), the results for all the values."""
    chunks = values.reshape(-1, 1024 // per_element)
    trials = [Trial([chunk], [mode], control=ctrl) for mode, ctrl in settings for chunk in chunks]
    return bench.run(name, trials, dtype)[:, : 1024 // per_result].reshape(len(settings), -1)


def to_long_float(values, dtype, mode):
    """Starts from NumPy's nearest value, and steps to its neighbour where the mode asks."""
    with np.errstate(all="ignore"):
        results = values.astype(dtype)
        for i, x in enumerate(exact(values).tolist()):
            near = results[i]
            if x != x or x == float(near):
                continue
            other = np.nextafter(near, dtype(np.inf if float(near) < x else -np.inf))
            low, high = sorted((near, other))
            whole = isinstance(x, int)
            tie = 2 * x == (int(low) + int(high) if whole else float(low) + float(high))
            inner, outer = (low, high) if x > 0 else (high, low)
            choices = {FLOOR: low, CEIL: high, TRUNC: inner, ROUND: outer if tie else near}
            results[i] = choices.get(mode, near)
    return results


def expected(values, dtype, mode, saturate):
    source = values.dtype
    if is_integer(dtype):
        info = np.iinfo(dtype)
        widens = is_integer(source) and source.itemsize < info.bits // 8
        whole = exact(values) if is_integer(source) else to_whole(exact(values), mode)
        return wrap(to_integer(whole, info.min, info.max, saturate or widens), dtype)
    if np.dtype(dtype).itemsize >= 4 and source != dtype:
        return to_long_float(values, dtype, mode)
    x = exact(values).astype(np.float64)
    if source == np.float32 == dtype:
        return to_whole(x, mode).astype(dtype)
    if source == dtype:
        x = to_whole(x, mode)
    never = source == np.float16 and dtype == ml_dtypes.bfloat16
    return to_small_float(x, dtype, mode, saturate and not never)


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_cast_in_every_mode(bench, source, target):
    values, dtype = hard_values(DTYPES[source]), DTYPES[target]
    lossless = is_integer(values.dtype) and is_integer(dtype)
    lossless |= target == "float" and values.itemsize < 4
    modes = (RINT,) if lossless else MODES + (ODD,) * ((source, target) == ("float", "half"))
    settings = list(itertools.product(modes, (DEFAULT_CONTROL, NO_SATURATION)))
    results = convert(bench, (source, target), values, settings)
    for actual, (mode, control) in zip(results, settings, strict=True):
        assert_same(actual, expected(values, dtype, mode, control == DEFAULT_CONTROL))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        p
        for p in PAIRS
        if p[0] != p[1] and p[0] in ("half", "bfloat16_t", "float") and not is_integer(DTYPES[p[1]])
    ],
)
def test_rounding_to_nearest_equals_ml_dtypes(bench, source, target):
    values = hard_values(DTYPES[source])
    (actual,) = convert(bench, (source, target), values, [(RINT, NO_SATURATION)])
    with np.errstate(all="ignore"):
        assert_same(actual, values.astype(np.float32).astype(DTYPES[target]))


def test_control_bit_50_keeps_nan_in_saturated_fp8(bench):
    values = np.resize(np.float32([np.nan, 1e9]), 1024)
    settings = [(RINT, DEFAULT_CONTROL | 1 << 50)]
    (actual,) = convert(bench, ("float", "fp8_e4m3fn_t"), values, settings)
    assert_same(actual[:2], np.array([np.nan, 448], ml_dtypes.float8_e4m3fn))


def hif8_values():
    """By code, from the fields' widths: the prefix, then the exponent's and the mantissa's bits."""
    table = np.zeros(256)
    table[1:8] = 2.0 ** (np.arange(1, 8) - 23)
    for prefix, width, kept in (
        ("0001", 0, 3),
        ("001", 1, 3),
        ("01", 2, 3),
        ("10", 3, 2),
        ("11", 4, 1),
    ):
        for digits in itertools.product("01", repeat=width + kept):
            bits = "".join(digits)
            exponent = width and int("1" + bits[1:width], 2) * (-1 if bits[0] == "1" else 1)
            table[int(prefix + bits, 2)] = 2.0**exponent * (1 + int(bits[width:], 2) / 2**kept)
    table[0x6F] = np.inf
    table[128:] = -table[:128]
    table[128] = np.nan
    return table


@pytest.mark.parametrize("wide", ["half", "float"])
def test_hif8(bench, wide):
    table, codes = hif8_values(), all_values(np.uint8)
    (decoded,) = convert(bench, ("hifloat8_t", wide), codes, [(0, DEFAULT_CONTROL)])
    assert_same(decoded, table[codes].astype(DTYPES[wide]))

    values = hard_values(DTYPES[wide])
    x, grid = exact(values), np.sort(table[:128])[:-1]
    settings = [(ROUND, NO_SATURATION), (ROUND, DEFAULT_CONTROL), (HYBRID, NO_SATURATION)]
    natural, saturated, hybrid = table[
        convert(bench, (wide, "hifloat8_t"), values, settings, np.uint8)
    ]
    # The code after the largest value is infinity, where 1.5 * 2^15 would be.
    steps = np.append(grid, 1.5 * 2**15)
    nearest = round_to_grid(x, steps, ROUND, np.inf)
    nearest[np.abs(nearest) > grid[-1]] *= np.inf
    np.testing.assert_array_equal(natural, nearest)
    np.testing.assert_array_equal(saturated, np.clip(np.nan_to_num(nearest), -(2**15), 2**15))

    central, inside = (np.abs(x) >= 2**-3) & (np.abs(x) < 2**4), np.abs(x) < 2**15
    np.testing.assert_array_equal(hybrid[central], nearest[central])
    below = np.searchsorted(grid, np.abs(x[inside]), "right") - 1
    assert set(np.searchsorted(grid, np.abs(hybrid[inside])) - below) == {0, 1}
    assert (hybrid[inside] != nearest[inside]).any()


def nibbles(packed):
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(*packed.shape[:-1], -1)


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("fp4x2_e2m1_t", exact(np.arange(8, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn))),
        ("fp4x2_e1m2_t", np.arange(8) / 4),
    ],
)
def test_fp4(bench, name, grid):
    table, packed = np.concatenate([grid, -grid]), all_values(np.uint8)
    (decoded,) = convert(bench, (name, "bfloat16_t"), packed, [(0, DEFAULT_CONTROL)], per_element=2)
    assert_same(decoded, table[nibbles(packed)].astype(ml_dtypes.bfloat16))

    values = all_values(ml_dtypes.bfloat16)
    settings = [(mode, NO_SATURATION) for mode in MODES]
    results = convert(bench, ("bfloat16_t", name), values, settings, np.uint8, per_result=2)
    for actual, mode in zip(table[nibbles(results)], MODES, strict=True):
        assert_same(actual, np.nan_to_num(round_to_grid(exact(values), grid, mode, grid[-1])))


def test_e8m0(bench):
    codes, setting = all_values(np.uint8), [(0, DEFAULT_CONTROL)]
    (decoded,) = convert(bench, ("fp8_e8m0_t", "bfloat16_t"), codes, setting)
    assert_same(decoded, exact(codes.view(ml_dtypes.float8_e8m0fnu)).astype(ml_dtypes.bfloat16))
    values = all_values(ml_dtypes.bfloat16)
    (encoded,) = convert(bench, ("bfloat16_t", "fp8_e8m0_t"), values, setting, np.uint8)
    exponents = (values.view(np.uint16) >> 7).astype(np.uint8)
    assert_same(encoded, np.where(np.isinf(exact(values)), np.uint8(254), exponents))


@pytest.mark.parametrize("source", ["half", "int16_t"])
def test_to_int4(bench, source):
    values = all_values(DTYPES[source])
    settings = list(itertools.product(MODES, (DEFAULT_CONTROL, NO_SATURATION)))
    results = convert(bench, (source, "int4b_t"), values, settings, np.uint8, per_result=2)
    for actual, (mode, control) in zip(nibbles(results), settings, strict=True):
        whole = to_whole(exact(values).astype(np.float64), mode)
        assert_same(
            actual, wrap(to_integer(whole, -8, 7, control == DEFAULT_CONTROL), np.uint8) & 15
        )


def test_from_int4(bench):
    packed = all_values(np.uint8)
    (actual,) = convert(bench, ("int4b_t", "half"), packed, [(0, DEFAULT_CONTROL)], per_element=2)
    assert_same(actual, nibbles(packed).view(ml_dtypes.int4).astype(np.float16))


def test_complex_parts_convert_separately(bench):
    values = sample(rng_for("complex"), np.complex64)
    (actual,) = bench.run(("complex64", "complex32"), [Trial([values], [RINT])], np.float16)
    assert_same(actual[:2048], values.view(np.float32).astype(np.float16))


@pytest.mark.parametrize("name", SCALARS)
def test_scalar_conversion(bench, name):
    case = SCALARS[name]
    values, dtype = hard_values(DTYPES[case.source]), DTYPES[case.result]
    (actual,) = convert(bench, name, values, [(0, DEFAULT_CONTROL)])
    mode = {"odd": ODD, "round": ROUND}.get(name, RINT)
    assert_same(actual, expected(values, dtype, mode, saturate=is_integer(dtype)))


@pytest.mark.parametrize("name", ["half", "bfloat16_t", "float"])
def test_numeric_limits(bench, name):
    info = ml_dtypes.finfo(DTYPES[name])
    limits = [
        info.max,
        info.min,
        info.tiny,
        np.inf,
        -np.inf,
        np.nan,
        np.nan,
        info.smallest_subnormal,
    ]
    (actual,) = bench.run((name, "limits"), [Trial()])
    assert_same(actual[:128:16], np.array([float(x) for x in limits]).astype(DTYPES[name]))
    quiet_bits = actual[80:112:16].view(f"u{actual.itemsize}") >> (info.nmant - 1) & 1
    assert quiet_bits.tolist() == [1, 0]
