"""Register loads, stores, masks, rearrangement and reductions."""

import numpy as np
import pytest
from lane_references import lanewise, tree_sum
from vector_bench import DTYPES, Bench, Case, Trial, assert_same, raw, rng_for, sample, untouched


def widened(elements, times):
    return elements.astype(f"u{elements.itemsize * times}")


LOADS = {
    "NORM": lambda m: m,
    "BLK": lambda m: np.tile(m[:32], 8),
    **{f"BRC_B{n}": lambda m, n=n: np.tile(m[: n // 8], 256) for n in (8, 16, 32)},
    **{f"US_B{n}": lambda m, n=n: np.repeat(m.view(f"u{n // 8}"), 2) for n in (8, 16)},
    **{f"DS_B{n}": lambda m, n=n: m.view(f"u{n // 8}")[::2] for n in (8, 16)},
    **{f"E2B_B{n}": lambda m, n=n: np.repeat(m.view(f"u{n // 8}"), 256 // n) for n in (16, 32)},
    **{f"UNPACK_B{n}": lambda m, n=n: widened(m.view(f"u{n // 8}"), 2) for n in (8, 16, 32)},
    "UNPACK4_B8": lambda m: widened(m, 4),
}
# The bytes of a lane, and of what is kept of it.
STORES = {
    "NORM_B8": (1, 1),
    "NORM_B16": (2, 2),
    "NORM_B32": (4, 4),
    "PACK_B16": (2, 1),
    "PACK_B32": (4, 2),
    "PACK_B64": (8, 4),
    "PACK4_B32": (4, 1),
}
PATTERNS = {
    "ALL": 256,
    "ALLF": 0,
    "H": 1 / 2,
    "Q": 1 / 4,
    **{f"VL{n}": n for n in (1, 2, 3, 4, 8, 16, 32, 64, 128)},
    "M3": -3,
    "M4": -4,
}
MASK_LOGIC = {
    "And(k, i, j, m)": lambda i, j, m: i & j & m,
    "Or(k, i, j, m)": lambda i, j, m: (i | j) & m,
    "Xor(k, i, j, m)": lambda i, j, m: (i ^ j) & m,
    "Not(k, i, m)": lambda i, j, m: ~i & m,
    "Move(k, i, m)": lambda i, j, m: i & m,
    "Select(k, i, j, m)": lambda i, j, m: np.where(m, i, j),
    "Pack<HighLowPart::HIGHEST>(k, i)": lambda i, j, m: np.r_[np.zeros(128, bool), i[::2]],
    "UnPack(k, i)": lambda i, j, m: np.c_[i[:128], np.zeros(128, bool)],
    "Interleave<half>(m, k, i, j)": lambda i, j, m: np.c_[i.reshape(-1, 2), j.reshape(-1, 2)][64:],
    "DeInterleave<float>(k, m, i, j)": lambda i, j, m: np.r_[i, j].reshape(-1, 4)[::2],
    "LoadAlign<T, MaskDist::DIST_US>(k, a)": lambda i, j, m: np.repeat(i[:128], 2),
    "MaskGenWithRegTensor<float, 1>(k, (RegTensor<float>&)x)": lambda i, j, m: np.repeat(
        i[64:128], 4
    ),
}
# Of 16-bit lanes x and y, and their mask.
SHUFFLES = {
    "Interleave(z, y, x, y)": lambda x, y, m: np.c_[x, y][:64],
    "Interleave(x, z, x, y)": lambda x, y, m: np.c_[x, y][64:],
    "DeInterleave(x, z, x, y)": lambda x, y, m: np.r_[x, y][1::2],
    "Gather(z, x, y)": lambda x, y, m: x[y.view(np.uint16) % 128],
    "Squeeze(z, x, m)": lambda x, y, m: np.r_[x[m], np.zeros_like(x[~m])],
    "Unsqueeze(z, m)": lambda x, y, m: (np.cumsum(m) - m).astype(np.int16),
    "Duplicate(z, x, m)": lambda x, y, m: x[0] * m,
    "z = y; Duplicate<T, MaskMergeMode::MERGING>(z, 7, m)": lambda x, y, m: np.where(m, 7, y),
    "z = y; Move(z, x, m)": lambda x, y, m: np.where(m, x, y),
    "Arange(z, -3)": lambda x, y, m: np.arange(-3, 125, dtype=np.int16),
    "Arange<T, IndexOrder::DECREASE_ORDER>(z, 5)": lambda x, y, m: np.arange(132, 4, -1, np.int16),
    "Pack<uint8_t, T, HighLowPart::HIGHEST>((RegTensor<uint8_t>&)z, x)": lambda x, y, m: np.r_[
        np.zeros(128, np.uint8), x.astype(np.uint8)
    ],
    "UnPack<int, T, HighLowPart::HIGHEST>((RegTensor<int>&)z, x)": lambda x, y, m: x[64:].astype(
        "i4"
    ),
    "Reduce((RegTensor<int>&)z, x, m)": lambda x, y, m: np.r_[x[m].sum(), [0] * 63].astype("i4"),
}
REDUCED = ["half", "float", "int32_t"]


def on_registers(statement, kind="uint8_t", out="StoreAlign(d, z, all)"):
    code = f"""
      using namespace Reg;
      RegTensor<T> x, y, z; UnalignReg in, out;
      MaskReg i, j, k, m, all = CreateMask<uint8_t>();
      LoadAlign(x, a); LoadAlign(y, b); LoadAlign(i, a); LoadAlign(j, b); LoadAlign(m, c);
      {statement}; {out};"""
    return Case(code, kind, registers=True)


@pytest.fixture(scope="module")
def bench(farm):
    post, blocks = "PostLiteral::POST_MODE_UPDATE", "DataCopyMode::DATA_BLOCK_COPY"
    cases = {
        name: on_registers(f"LoadAlign<T, LoadDist::DIST_{name}>(z, a + 64)") for name in LOADS
    }
    for name in [*STORES, *(f"FIRST_ELEMENT_B{n}" for n in (8, 16, 32))]:
        cases["store", name] = on_registers(
            f"StoreAlign<T, StoreDist::DIST_{name}>(d + 32, x, m)", out=""
        )
    for bits in (8, 16, 32):
        cases["pair", bits] = on_registers(
            f"LoadAlign<T, LoadDist::DIST_DINTLV_B{bits}>(x, y, a); StoreAlign(d, x, all);"
            f"StoreAlign<T, StoreDist::DIST_INTLV_B{bits}>(d + 256, y, x, m)",
            out="",
        )
    cases |= {name: on_registers(name, out="StoreAlign(d, k)") for name in MASK_LOGIC}
    cases |= {name: on_registers(name, "int16_t") for name in SHUFFLES}
    for kind in ("uint8_t", "half", "float"):
        made = [
            f"StoreAlign(d + {i} * 32 / sizeof(T), CreateMask<T, MaskPattern::{name}>());"
            for i, name in enumerate(PATTERNS)
        ]
        cases["patterns", kind] = on_registers("".join(made), kind, out="")
        cases["copy", kind] = on_registers(
            f"for (uint32_t n = p[0]; n;) {{ m = UpdateMask<T>(n);"
            f"LoadAlign<T, {post}>(x, a, 256 / sizeof(T));"
            f"StoreAlign<T, {post}>(d, x, 256 / sizeof(T), m); }}",
            kind,
            out="",
        )
        cases["unaligned", kind] = on_registers(
            "a += p[0]; d += p[1]; LoadUnAlignPre(in, a); for (int n = 0; n < 5; ++n) {"
            "LoadUnAlign(x, in, a, p[2]); StoreUnAlign(d, x, out, p[2]); }",
            kind,
            out="StoreUnAlignPost(d, out, 0)",
        )
    for kind in REDUCED:
        cases["reduce", kind] = on_registers(
            "".join(
                f"{call}<ReduceType::{type_}>(z, x, m); StoreAlign(d, z, all); "
                "d += 256 / sizeof(T);"
                for call in ("Reduce", "ReduceDataBlock")
                for type_ in ("SUM", "MAX", "MIN")
            )
            + "PairReduceElem(z, x, m)",
            kind,
        )
    for kind, index in (("half", "uint16_t"), ("float", "uint32_t")):
        indexes = f"(RegTensor<{index}>&)y"
        cases["gather", kind] = on_registers(f"Gather(z, a, {indexes}, m)", kind)
        cases["scatter", kind] = on_registers(f"Scatter(d, x, {indexes}, m)", kind, out="")
    cases |= {
        "load blocks": on_registers(f"LoadAlign<T, {blocks}>(z, a, p[0], m)"),
        "store blocks": on_registers(f"StoreAlign<T, {blocks}>(d, x, p[0], m)", out=""),
        "gather blocks": on_registers("GatherB(z, a, (RegTensor<uint32_t>&)y, all)"),
        "address register": on_registers(
            "for (uint16_t r = 0; r < 3; ++r) for (uint16_t s = 0; s < 2; ++s) {"
            "LoadAlign(x, a, CreateAddrReg<T>(r, 64, s, 192));"
            "StoreAlign(d, x, CreateAddrReg<T>(r, 128, s, 64), all); }",
            "float",
            out="",
        ),
        "filter": on_registers(
            "Reg::ClearSpr<SpecialPurposeReg::AR>(); for (int n = 0; n < 8; ++n) {"
            "LoadAlign(x, a + 64 * n); Compares<T, CMPMODE::GT>(k, x, 0, all);"
            "Squeeze<T, Reg::GatherMaskMode::STORE_REG>(z, x, k); StoreUnAlign(d, z, out); }",
            "float",
            out="StoreUnAlignPost(d, out)",
        ),
        "packed mask": on_registers(
            "StoreUnAlign(d, i, out); StoreUnAlign(d, j, out)",
            "float",
            "StoreUnAlignPost(d, out, 0)",
        ),
        "histogram": on_registers(
            "z = y; auto& h = (RegTensor<uint16_t>&)z;"
            "Histograms<T, uint16_t, HistogramsBinType::BIN1, HistogramsType::ACCUMULATE>(h, x, m);"
            "Histograms<T, uint16_t, HistogramsBinType::BIN0, HistogramsType::FREQUENCY>(h, x, m)"
        ),
    }
    return Bench(farm, cases)


def given(name, kind="uint8_t", edges=True):
    rng = rng_for(name)
    a, b = (sample(rng, DTYPES[kind], edges=edges) for _ in "ab")
    return a, b, rng.random(256) < 0.7


def run(bench, name, a, b, bits, parameters=()):
    inputs = [a, b, np.packbits(bits, bitorder="little")]
    return bench.run(name, [Trial(inputs, parameters)])[0]


def bits_of(array):
    return np.unpackbits(raw(array), bitorder="little").astype(bool)


@pytest.mark.parametrize("name", LOADS)
def test_load_distribution(bench, name):
    a, b, bits = given(name)
    assert_same(run(bench, name, a, b, bits)[:256], raw(LOADS[name](a[64:]))[:256])


@pytest.mark.parametrize("name", STORES)
def test_store_distribution_writes_only_active_lanes(bench, name):
    (a, b, random), (width, kept) = given(name), STORES[name]
    for bits in (random, np.ones(256, bool)):
        wanted = untouched(np.uint8)
        lanes = wanted[32 : 32 + 256 // width * kept].reshape(-1, kept)
        lanes[bits[::width]] = a[:256].reshape(-1, width)[bits[::width], :kept]
        assert_same(run(bench, ("store", name), a, b, bits), wanted)


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_first_element_and_paired_access_ignore_the_mask(bench, bits):
    (a, b, _), none = given(bits), np.zeros(256, bool)
    wanted = untouched(np.uint8)
    wanted[32 : 32 + bits // 8] = a[: bits // 8]
    assert_same(run(bench, ("store", f"FIRST_ELEMENT_B{bits}"), a, b, none), wanted)
    pairs = a[:512].view(f"u{bits // 8}").reshape(-1, 2)
    wanted[:768] = np.r_[raw(pairs[:, 0]), raw(pairs[:, ::-1])]
    assert_same(run(bench, ("pair", bits), a, b, none), wanted)


@pytest.mark.parametrize("stride", [0, 1, 3, 17])
def test_blocks_at_a_stride(bench, stride):
    a, b, bits = given(stride)
    bits[64:96] = False
    places = (32 * stride * np.arange(8)[:, None] + np.arange(32)).ravel()
    loaded = a[places] * np.repeat(bits.reshape(8, 32).any(axis=1), 32)
    assert_same(run(bench, "load blocks", a, b, bits, [stride])[:256], loaded)
    wanted = untouched(np.uint8)
    wanted[places[bits]] = a[:256][bits]
    assert_same(run(bench, "store blocks", a, b, bits, [stride]), wanted)


def test_address_register_sums_its_loops(bench):
    a, b, bits = given("address", "float")
    wanted = a[:384].reshape(2, 3, 64).transpose(1, 0, 2)
    assert_same(run(bench, "address register", a, b, bits)[:384], wanted)


@pytest.mark.parametrize("kind", ["uint8_t", "half", "float"])
def test_updated_mask_copies_any_count(bench, kind):
    a, _, _ = given("copy", kind)
    counts = [*range(270), len(a)]
    for count, actual in zip(
        counts, bench.run(("copy", kind), [Trial([a], [n]) for n in counts]), strict=True
    ):
        assert_same(actual, np.r_[a[:count], untouched(a.dtype)[count:]])


@pytest.mark.parametrize("kind", ["uint8_t", "half", "float"])
def test_unaligned_copies(bench, kind):
    a, _, _ = given("unaligned", kind)
    shapes = rng_for(kind).integers(1, 256 // a.itemsize + 1, (50, 3))
    results = bench.run(("unaligned", kind), [Trial([a], list(shape)) for shape in shapes])
    for (source, target, step), actual in zip(shapes, results, strict=True):
        wanted = untouched(a.dtype)
        wanted[target : target + 5 * step] = a[source : source + 5 * step]
        assert_same(actual, wanted)


@pytest.mark.parametrize("kind", ["uint8_t", "half", "float"])
def test_mask_patterns(bench, kind):
    made = bits_of(bench.run(("patterns", kind), [Trial()])[0]).reshape(-1, 256)
    width = np.dtype(DTYPES[kind]).itemsize
    lane = np.arange(256 // width)
    for actual, size in zip(made, PATTERNS.values(), strict=False):
        wanted = lane % size == 0 if size < 0 else lane < (size * len(lane) if size < 1 else size)
        assert actual[::width].tolist() == wanted.tolist()
        assert actual.sum() == wanted.sum()


@pytest.mark.parametrize("name", MASK_LOGIC)
def test_mask_operation(bench, name):
    a, b, bits = given(name)
    wanted = MASK_LOGIC[name](bits_of(a[:32]), bits_of(b[:32]), bits)
    assert bits_of(run(bench, name, a, b, bits)[:32]).tolist() == wanted.ravel().tolist()


def test_masks_are_stored_a_bit_for_each_lane(bench):
    a, b, bits = given("packed", "float")
    wanted = np.r_[bits_of(a[:8])[::4], bits_of(b[:8])[::4]]
    assert bits_of(run(bench, "packed mask", a, b, bits)[:4]).tolist() == wanted.tolist()


@pytest.mark.parametrize("name", SHUFFLES)
def test_rearrangement(bench, name):
    a, b, bits = given(name, "int16_t")
    wanted = SHUFFLES[name](a[:128], b[:128], bits[::2])
    assert_same(raw(run(bench, name, a, b, bits)[:128]), raw(wanted))


@pytest.mark.parametrize("kind", ["half", "float"])
def test_gather_and_scatter(bench, kind):
    a, _, bits = given("gather", kind)
    active = bits[:: a.itemsize]
    index = rng_for(kind).permutation(len(a))[: len(active)].astype(f"u{a.itemsize}")
    gathered = run(bench, ("gather", kind), a, index, bits)[: len(active)]
    assert_same(gathered, np.where(active, a[index], 0))
    wanted = untouched(a.dtype)
    wanted[index[active]] = a[: len(active)][active]
    assert_same(run(bench, ("scatter", kind), a, index, bits), wanted)


def test_gather_blocks(bench):
    a, _, bits = given("blocks")
    blocks = np.uint32([5, 0, 255, 7, 7, 1, 100, 2])
    assert_same(run(bench, "gather blocks", a, 32 * blocks, bits)[:256], a.reshape(-1, 32)[blocks])


def test_squeezed_stores_follow_each_other(bench):
    a, b, bits = given("filter", "float", edges=False)
    kept = a[:512][a[:512] > 0]
    assert_same(run(bench, "filter", a, b, bits), np.r_[kept, untouched(np.float32)[len(kept) :]])


def test_histograms_add_to_their_result(bench):
    a, b, bits = given("histogram")
    counts = np.bincount(a[:256][bits], minlength=256)
    wanted = b[:256].view(np.uint16) + (np.cumsum(counts)[128:] + counts[:128]).astype(np.uint16)
    assert_same(run(bench, "histogram", a, b, bits)[:256].view(np.uint16), wanted)


@pytest.mark.parametrize("kind", REDUCED)
@pytest.mark.parametrize("with_nan", [False, True])
def test_reductions(bench, kind, with_nan):
    a, b, bits = given("reduce", kind, edges=False)
    lanes, floats = 256 // a.itemsize, kind != "int32_t"
    active, x = bits[:: a.itemsize], a[:lanes]
    active[: lanes // 8] = False
    if with_nan and floats:
        x[np.flatnonzero(active)[[5, 9]]] = np.nan
    rows = run(bench, ("reduce", kind), a, b, bits).reshape(-1, lanes)
    low, high = (-np.inf, np.inf) if floats else (-(2**31), 2**31 - 1)
    summed, for_max, for_min = (
        np.where(active, x, rest).astype(a.dtype) for rest in (0, low, high)
    )

    def padded(values):
        return np.r_[values, np.zeros(lanes - len(values), a.dtype)]

    def with_index(values, index):
        return padded(np.r_[values[[index]], np.array([index], f"u{a.itemsize}").view(a.dtype)])

    assert_same(rows[0], padded(tree_sum(summed, lanes)))
    assert_same(rows[1], with_index(for_max, for_max.argmax()))
    assert_same(rows[2], with_index(for_min, for_min.argmin()))
    assert_same(rows[3], padded(tree_sum(summed, lanes // 8)))
    assert_same(rows[4], padded(for_max.reshape(8, -1).max(axis=1)))
    assert_same(rows[5], padded(for_min.reshape(8, -1).min(axis=1)))
    assert_same(rows[6], padded(lanewise("Add", summed[::2], summed[1::2])))
