"""Memory-based reductions, gather and scatter, transposition and sorting."""

import numpy as np
import pytest
from lane_references import tree_sum
from repeat_shapes import in_every_form, shapes
from vector_bench import DTYPES, Bench, Case, Trial, assert_same, raw, rng_for, sample, untouched

KINDS = ["half", "float"]
GROUPS = {"ReduceRepeat": 1, "ReduceDataBlock": 8, "ReducePairElem": None}
ORDERS = ["VALUE_INDEX", "INDEX_VALUE", "ONLY_VALUE", "ONLY_INDEX"]
OFFSETS = "b.ReinterpretCast<uint32_t>()"
TRANSPOSED = ["uint8_t", "half", "float"]


@pytest.fixture(scope="module")
def bench(farm):
    cases = {}
    for kind in KINDS:
        for name in GROUPS:
            call = f"{name}<ReduceType::SUM, T, T, {{set}}>(d, a, {{mask}}, 2, p[5], p[8])"
            cases[name, kind] = in_every_form("", call, kind)
        call = (
            "ReduceRepeat<ReduceType::MAX, T, T, {set}>(d, a, {mask}, 1, p[5], p[8], "
            "ReduceOrder(p[10]))"
        )
        cases["repeat max", kind] = in_every_form("", call, kind)
        for name, last in (("ReduceSum", ""), ("ReduceMax", ", true"), ("ReduceMin", ", true")):
            counted, repeated = (
                f"{name}(d, a, spare, {size}{last})" for size in ("p[1]", "{mask}, p[8]")
            )
            cases[name, kind] = in_every_form(counted, repeated, kind)
        cases["Gather", kind] = in_every_form(
            f"Gather(d, a, {OFFSETS}, 8, p[1])", f"Gather(d, a, {OFFSETS}, 8, {{mask}}, p[7])", kind
        )
        cases["Scatter", kind] = in_every_form(
            f"Scatter(d, a, {OFFSETS}, 8, p[1])",
            f"Scatter(d, a, {OFFSETS}, 8, {{mask}}, p[8])",
            kind,
        )
        cases["Sort32", kind] = Case(f"Sort32(d, a, {OFFSETS}, 4);", kind)
        cases["Sort", kind] = Case(
            f"Sort<T, true>(c, a, {OFFSETS}, spare, 9); "
            "Extract(d, d.ReinterpretCast<uint32_t>()[512], c, 9);",
            kind,
        )
    for kind in TRANSPOSED:
        cases["Brcb", kind] = Case("Brcb(d, a, 3, {2, 17});", kind)
        cases["Transpose", kind] = Case(
            "Transpose(d, a, spare.ReinterpretCast<uint8_t>(), {2, 3, 4, 8, TransposeType(p[0])});",
            kind,
        )
        cases["5HD", kind] = Case(
            "LocalTensor<T> to[16], from[16];"
            "for (int i = 0; i < 16; "
            "++i) to[i] = d[32 / sizeof(T) * i], from[i] = a[64 / sizeof(T) * i];"
            "TransDataTo5HD<T>(to, from, {true, false, 2, 16, 1});",
            kind,
        )
    params = "GatherMaskParams(1, 3, 9, 1), kept); d.SetValue(2047, kept);"
    cases |= {
        "older names": Case(
            "WholeReduceSum(d, a, 50, 2, 1, 1, 8); BlockReduceMin(d[8], a, 1, 64, 1, 1, 8);"
            "PairReduceSum(d[16], a, 1, 64, 1, 1, 8); ReduceSum(c, a, spare, 9); "
            "d.SetValue(2, GetAccVal<T>());"
        ),
        "pattern": Case(
            f"uint64_t kept; GatherMask(d, a, uint8_t(p[0]), p[1], 100, {params}", "int32_t"
        ),
        "own pattern": Case(
            f"uint64_t kept; GatherMask(d, a, {OFFSETS}, p[1], 100, {params}", "int32_t"
        ),
        "Gatherb": Case(f"Gatherb(d, a, {OFFSETS}, 2, {{1, 8}});", "uint8_t"),
        "Interleave": Case(
            "Interleave(d, d[512], a, b, 100); DeInterleave(d[1024], d[1536], d, d[512], 100);"
        ),
        "square": Case("Transpose(a, a); Copy(d, a, 256);", "half"),
        "MrgSort": Case(
            "const uint16_t lengths[] = {40, 7, 0, 30}; uint16_t n[4];"
            "MrgSort(d, MrgSortSrcList(a, a[80], a[94], a[94]), MrgSort4Info(lengths, "
            "p[0], 15, 1));"
            "GetMrgSortResult(n[0], n[1], n[2], n[3]); for (int i = 0; i < 4; "
            "++i) d.SetValue(2000 + i, n[i]);"
        ),
        "bilinear": Case(
            f"BilinearInterpolation(d, a, {OFFSETS}, c, 128, 2, p[0], 1, 128, 2, "
            "spare.ReinterpretCast<uint8_t>());",
            "half",
        ),
    }
    return Bench(farm, cases)


def each_shape(bench, name, kind, forms, packed=(), extra=()):
    """Yields a shape, the call's result, and the source's lanes with a row for each repeat."""
    rng = rng_for(name)
    a = sample(rng, DTYPES[kind], edges=False)
    drawn = shapes(rng, 256 // a.itemsize, forms, packed)
    results = bench.run((name, kind), [Trial([a], [*shape.parameters, *extra]) for shape in drawn])
    for shape, actual in zip(drawn, results, strict=True):
        yield shape, actual, a[shape.places(1, a.dtype)]


def index_as(dtype, index):
    return np.atleast_1d(index).astype(f"u{np.dtype(dtype).itemsize}").view(dtype)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", GROUPS)
def test_sums_within_each_repeat(bench, name, kind):
    for shape, actual, lanes in each_shape(bench, name, kind, ("length", "bits", "preset")):
        repeats, count = lanes.shape
        results = GROUPS[name] or count // 2
        sums = tree_sum(np.where(shape.active, lanes, 0).ravel(), count // results)
        wanted = untouched(lanes.dtype)
        wanted.reshape(-1, 2, results)[:repeats, 0] = sums.reshape(repeats, results)
        assert_same(actual, wanted)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", ORDERS)
def test_maximum_and_its_index_in_each_repeat(bench, order, kind):
    for shape, actual, lanes in each_shape(
        bench, "repeat max", kind, ("length", "bits"), extra=[ORDERS.index(order)]
    ):
        masked = np.where(shape.active, lanes, -np.inf).astype(lanes.dtype)
        value, index = masked.max(axis=1), masked.argmax(axis=1)
        wanted = raw(
            {
                "VALUE_INDEX": np.c_[value, index_as(lanes.dtype, index)],
                "INDEX_VALUE": np.c_[index_as(lanes.dtype, index), value],
                "ONLY_VALUE": value,
                "ONLY_INDEX": index.astype(np.uint32),
            }[order]
        )
        assert_same(raw(actual), np.r_[wanted, untouched(np.uint8)[len(wanted) :]])


@pytest.mark.parametrize("kind", KINDS)
def test_sum_of_everything_rounds_as_the_manual_says(bench, kind):
    for shape, actual, lanes in each_shape(
        bench, "ReduceSum", kind, ("count", "length", "bits"), packed=[1]
    ):
        rows = np.where(shape.active, lanes, 0)[shape.active.any(axis=1)]
        count = rows.shape[1]
        if shape.form == "count" and len(rows) <= 4:
            partial = sum(rows[1:], rows[0])
        else:
            partial = np.r_[tree_sum(rows.ravel(), count), np.zeros(count - len(rows), rows.dtype)]
        assert_same(actual, np.r_[tree_sum(partial, count), untouched(rows.dtype)[1:]])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("name", "sign"), [("ReduceMax", 1), ("ReduceMin", -1)])
def test_extreme_of_everything(bench, name, sign, kind):
    for shape, actual, lanes in each_shape(
        bench, name, kind, ("count", "length", "bits"), packed=[1]
    ):
        index = np.where(shape.active, sign * lanes, -np.inf).argmax()
        assert_same(actual[:2], np.r_[lanes.ravel()[[index]], index_as(lanes.dtype, index)])


def test_older_names_take_their_own_argument_order(bench):
    a = rng_for("older").integers(-99, 99, 128).astype(np.float32)
    (d,) = bench.run("older names", [Trial([a])])
    assert d[:3].tolist() == [a[:50].sum(), a[64:114].sum(), a[:9].sum()]
    assert_same(d[8:48], np.r_[a[:64].reshape(8, 8).min(axis=1), a[:64:2] + a[1:64:2]])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["Gather", "Scatter"])
def test_gather_and_scatter(bench, name, kind):
    rng = rng_for(name)
    a = sample(rng, DTYPES[kind])
    index = rng.permutation(2000).astype(np.uint32)
    drawn = shapes(rng, 256 // a.itemsize, ("count", "length", "bits"), packed=[0, 1])
    results = bench.run((name, kind), [Trial([a, index * a.itemsize], s.parameters) for s in drawn])
    for shape, actual in zip(drawn, results, strict=True):
        wanted, places = untouched(a.dtype), index[np.flatnonzero(shape.active)] + 8 // a.itemsize
        if name == "Gather":
            wanted = shape.written(wanted, a[places])
        else:
            wanted[places] = shape.read(1, a)
        assert_same(actual, wanted)


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("pattern", range(8))
def test_gather_by_mask(bench, pattern, counted):
    a, bits = np.arange(2048, dtype=np.int32), rng_for(pattern).random((3, 256)) < 0.5
    lane = np.arange(100 if counted else 64)
    built_in = [None, lane % 2 == 0, lane % 2 == 1, *(lane % 4 == k for k in range(4)), lane >= 0]
    chosen = np.tile(built_in[pattern], (3, 1)) if pattern else bits[:, lane]
    kept = a[72 * np.arange(3)[:, None] + lane][chosen]
    trial = Trial([a, np.packbits(bits, bitorder="little")], [pattern, counted])
    (actual,) = bench.run("pattern" if pattern else "own pattern", [trial])
    assert actual[2047] == len(kept)
    assert_same(actual[:2047], np.r_[kept, untouched(np.int32)[len(kept) : 2047]])


def test_gather_blocks(bench):
    a, blocks = sample(rng_for("blocks"), np.uint8), rng_for(0).integers(0, 256, 16, np.uint32)
    assert_same(bench.run("Gatherb", [Trial([a, 32 * blocks])])[0, :512], a.reshape(-1, 32)[blocks])


@pytest.mark.parametrize("per_block", [False, True])
def test_bilinear_interpolation(bench, per_block):
    rng = rng_for("bilinear")
    a, c = rng.integers(-9, 9, (2, 4096)).astype(np.float16)
    blocks = rng.integers(0, 256, 32, np.uint32)
    weights = c[:32] if per_block else np.repeat(c[:4], 8)
    wanted = (a.reshape(-1, 16)[blocks] * weights[:, None]).reshape(2, 2, 128).sum(axis=1)
    actual = bench.run("bilinear", [Trial([a, 32 * blocks, c], [per_block])])[0, :256]
    np.testing.assert_array_equal(actual, wanted.ravel())


def test_interleave_and_back(bench):
    a, b = sample(rng_for("zip"), np.float32, 200).reshape(2, 100)
    actual = bench.run("Interleave", [Trial([a, b])])[0].reshape(4, 512)
    assert_same(actual[:, :100], np.r_[np.c_[a, b].ravel(), a, b])
    assert (raw(actual[:, 100:]) == untouched(np.uint8)[0]).all()


@pytest.mark.parametrize("kind", TRANSPOSED)
def test_broadcast_to_blocks(bench, kind):
    a = sample(rng_for("Brcb"), DTYPES[kind])
    wanted = untouched(a.dtype)
    wanted.reshape(256, -1)[(17 * np.arange(3)[:, None] + 2 * np.arange(8)).ravel()] = a[:24, None]
    assert_same(bench.run(("Brcb", kind), [Trial([a])])[0], wanted)


@pytest.mark.parametrize("kind", TRANSPOSED)
def test_transposition(bench, kind):
    a = sample(rng_for("transpose"), DTYPES[kind])
    to_nhwc, to_nchw = bench.run(("Transpose", kind), [Trial([a], [11]), Trial([a], [12])])[:, :192]
    assert_same(to_nhwc, a[:192].reshape(2, 3, 32).transpose(0, 2, 1))
    assert_same(to_nchw, a[:192].reshape(2, 32, 3).transpose(0, 2, 1))

    wanted = untouched(a.dtype)
    columns = raw(a)[:1024].view(a.dtype).reshape(16, 2, -1).transpose(1, 2, 0)
    if kind == "uint8_t":
        wanted[:1024].reshape(2, 16, 32)[:, :, 16:] = columns[:, :16]
    else:
        wanted[: columns.size] = columns.ravel()
    assert_same(bench.run(("5HD", kind), [Trial([a])])[0], wanted)


def test_a_square_transposes_in_place(bench):
    a = sample(rng_for("square"), np.float16, 256)
    assert_same(bench.run("square", [Trial([a])])[0, :256], a.reshape(16, 16).T)


@pytest.mark.parametrize("kind", KINDS)
def test_sorting_is_descending_and_stable(bench, kind):
    scores = rng_for("sort").integers(-20, 20, 288).astype(DTYPES[kind])
    trial = Trial([scores, 1000 + np.arange(288, dtype=np.uint32)])
    (runs,) = bench.run(("Sort32", kind), [trial])
    order = (
        np.argsort(-scores[:128].reshape(4, 32), kind="stable") + 32 * np.arange(4)[:, None]
    ).ravel()
    assert_same(runs[:: 8 // scores.itemsize][:128], scores[order])
    assert runs.view(np.uint32)[1:256:2].tolist() == (1000 + order).tolist()

    (whole,) = bench.run(("Sort", kind), [trial])
    order = np.argsort(-scores, kind="stable")
    assert_same(whole[:288], scores[order])
    assert whole.view(np.uint32)[512:800].tolist() == (1000 + order).tolist()


@pytest.mark.parametrize("stops", [False, True])
def test_merging(bench, stops):
    rng, lengths = rng_for("merge"), [40, 7, 0, 30]
    scores = np.concatenate([np.sort(rng.integers(-9, 9, n))[::-1] for n in lengths])
    entries = np.c_[scores, np.arange(77)].astype(np.float32)
    order = np.argsort(-scores, kind="stable")
    if stops:
        order = order[: np.flatnonzero(np.isin(order, [39, 46, 76]))[0] + 1]
    (actual,) = bench.run("MrgSort", [Trial([entries], [stops])])
    assert_same(
        actual[:2000], np.r_[entries[order].ravel(), untouched("f4")[2 * len(order) : 2000]]
    )
    assert actual[2000:2004].tolist() == np.bincount(np.repeat(range(4), lengths)[order]).tolist()
