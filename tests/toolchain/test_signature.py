"""Signatures come from real compilers, and arguments are checked against them."""

import struct
import subprocess
import sys

import numpy as np
import pytest

from kernelfarm_agent.errors import JobError
from kernelfarm_agent.toolchain import arguments, signature
from kernelfarm_protos import pb, tensors

SOURCE = """
typedef unsigned long count_t;
struct half { unsigned short bits; };
struct Base { unsigned char flag; };
struct Tiling : Base { static const int LIMIT = 4; int rows; float weights[2][3]; Tiling *next; };
enum class Mode : short { fast };
namespace ns {
template <class T> T add(const T *__restrict x, T *y, const count_t n, T k) { return k; }
}
double tiled(Tiling by_value, const Tiling &by_reference, Mode mode, bool on, void *any) {
  return 0;
}
void twice(int *) {}
void twice(float *) {}
"""
ENTRIES = {"add": "ns::add<float>", "add_half": "ns::add<half>", "tiled": "tiled"}
FIELDS = [("flag", "u1"), ("rows", "i4"), ("weights", "f4", (2, 3)), ("next", "u8")]
COMPILERS = {"g++": ["g++"], "clang": [sys.executable, "-m", "ziglang", "clang", "-xc++"]}


def compile_probes(compiler, folder, entries):
    probes = "".join(signature.probe(entry, symbol, cxx=True) for symbol, entry in entries.items())
    (folder / "k.cpp").write_text(SOURCE + probes)
    command = [*COMPILERS[compiler], "-O2", "-g", "-c", "k.cpp"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module", params=COMPILERS)
def signatures(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signature")
    entries = {f"probe_{name}": entry for name, entry in ENTRIES.items()}
    assert compile_probes(request.param, folder, entries).returncode == 0
    return {
        name: signature.read(folder / "k.o", entry, f"probe_{name}", {"half": "float16"})
        for name, entry in ENTRIES.items()
    }


def array(dtype, direction="input"):
    return pb.Argument(**{direction: tensors.describe(np.dtype(dtype), (4,))})


def number(value):
    return pb.Argument(number=tensors.encode_number(value))


def structure(fields, align=True):
    dtype = np.dtype(fields, align=align)
    value = pb.StructValue(layout=tensors.layout_of(dtype), data=bytes(range(dtype.itemsize)))
    return pb.Argument(structure=value)


GOOD = {
    "add": [array("f4"), array("f4", "output"), number(4), number(2)],
    "tiled": [structure(FIELDS), structure(FIELDS), number(0), number(1), array("f8")],
}


def test_names_and_types_come_from_the_compiler(signatures):
    add = signatures["add"]
    assert str(add) == "float ns::add<float>(const float *x, float *y, const count_t n, float k)"
    assert signature.Signature.from_json(signatures["tiled"].to_json()) == signatures["tiled"]


def test_values_are_packed_as_the_parameters_types(signatures):
    values = [bound.value for bound in arguments.bind(signatures["add"], GOOD["add"])]
    assert values == [None, None, struct.pack("<Q", 4), struct.pack("<f", 2)]
    values = [bound.value for bound in arguments.bind(signatures["tiled"], GOOD["tiled"])]
    assert values == [bytes(range(40)), None, b"\0\0", b"\1", None]
    halves = [array("f2"), pb.Argument(null=True), number(0), number(-0.0)]
    values = [bound.value for bound in arguments.bind(signatures["add_half"], halves)]
    assert values == [None, bytes(8), bytes(8), b"\x00\x80"]


def test_the_return_value_has_its_c_type(signatures):
    outputs = arguments.returned(signatures["add"], struct.pack("<ff", 1.5, 9))
    assert (outputs.value.real, outputs.value_dtype) == (1.5, "float32")


@pytest.mark.parametrize(
    ("name", "index", "wrong", "message"),
    [
        ("add", 0, array("f8"), r"argument 1 \(x\).*`const float \*`.*float64"),
        ("add", 0, array("f4", "output"), r"argument 1 \(x\).*cannot write"),
        ("add", 1, number(0), r"argument 2 \(y\).*gives a number"),
        ("add", 2, number(-1), r"argument 3 \(n\).*-1, which is outside 0 to"),
        ("add", 2, number(4.5), r"argument 3 \(n\).*float 4.5"),
        ("add", 3, array("f4"), r"argument 4 \(k\).*gives an array"),
        ("add", 3, number(1e60), r"argument 4 \(k\).*too large"),
        ("tiled", 0, structure(FIELDS, align=False), r"by_value.*`rows` is at offset 1 .* at 4"),
        ("tiled", 1, structure(FIELDS[:3]), r"by_reference.*where C has \(flag, rows, weights, n"),
        ("tiled", 1, structure([FIELDS[1], FIELDS[0], *FIELDS[2:]]), r"fields \(rows, flag"),
        ("tiled", 0, structure([FIELDS[0], ("rows", "f4"), *FIELDS[2:]]), "`rows` is float32"),
        ("tiled", 3, number(2), r"argument 4 \(on\)"),
    ],
)
def test_a_wrong_argument_is_named(signatures, name, index, wrong, message):
    given = [*GOOD[name][:index], wrong, *GOOD[name][index + 1 :]]
    with pytest.raises(JobError, match=message) as caught:
        arguments.bind(signatures[name], given)
    assert caught.value.kind == pb.ERROR_KIND_INVALID


def test_a_missing_argument_is_named(signatures):
    with pytest.raises(JobError, match=r"takes 4 arguments.*gives 3: add argument 4 \(k\)"):
        arguments.bind(signatures["add"], GOOD["add"][:3])


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("entry", "why"),
    [("absent", "declared"), ("twice", "is overloaded"), ("ns::add", "a template")],
)
def test_an_entry_that_names_no_single_function_is_invalid(compiler, entry, why, tmp_path):
    log = compile_probes(compiler, tmp_path, {"probe": entry}).stderr
    message = signature.entry_error(entry, log, ["k.cpp"]).message
    assert f"`{entry}` names no single" in message and why in message
    assert signature.entry_error(entry, "k.cpp:3:1: error: oops\n" + log, ["k.cpp"]) is None


def test_an_entry_cannot_carry_code():
    with pytest.raises(JobError, match="not a function's name"):
        signature.probe("f; int x", "probe", cxx=False)
