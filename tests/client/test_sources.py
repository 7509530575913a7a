"""What a call takes from the user's disk and memory."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import kernelfarm as kf
from kernelfarm_protos import tensors
from kernelfarm_protos.channel import Endpoint

KERNEL = kf.Kernel({"k.c": ""})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def sent(call):
    encoded = call._encode(None)
    message = encoded.message
    sources = message.program.sources if message.HasField("program") else message.kernel.sources
    return sources, {file.path: bytes(encoded.contents[file.blob.sha256]) for file in sources.files}


def arrived(value):
    encoded = KERNEL(value)._encode(None)
    tensor = encoded.message.kernel.arguments[0].input
    return tensors.to_array(tensor, np.frombuffer(encoded.contents[tensor.data.sha256], np.uint8))


def test_only_the_headers_that_a_source_reaches_travel(tmp_path):
    files = {
        "src/k.c": '\ufeff#include "a.h"\r\n# include <lib/b.h>\r\n#include <stdio.h>\r\n',
        "src/a.h": '#include "../common/c.h"\n#include "a.h"\n// 注释\n'.encode("gbk"),
        "common/c.h": "#include PICKED\n",
        "inc/lib/b.h": "",
        "inc/picked.h": "",
        "inc/unused.h": "",
        "src/secret.txt": "",
    }
    write(tmp_path, files)
    kernel = kf.Kernel(
        tmp_path / "src/k.c", flags=f"-O3 -I {tmp_path}/inc", defines={"PICKED": '"picked.h"'}
    )
    sources, texts = sent(kernel())
    assert set(texts) == set(files) - {"inc/unused.h", "src/secret.txt"}
    assert (sources.units, sources.include_dirs, sources.flags) == (["src/k.c"], ["inc"], ["-O3"])
    assert texts["src/a.h"] == files["src/a.h"]


def test_files_that_flags_name_travel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "-iquoteq -imacros cfg/m.h -L lib -lown -lm"
    write(tmp_path, {"k.c": '#include "a.h"', "q/a.h": "", "cfg/m.h": "", "lib/libown.a": ""})
    write(tmp_path, {"flags": flags})
    sources, texts = sent(kf.Kernel("k.c", flags="@flags")())
    assert set(texts) == {"k.c", "q/a.h", "cfg/m.h", ".libs/0/libown.a"}
    assert (sources.flags, sources.include_dirs) == (["-imacros", "m.h", "-lm"], ["q", "cfg"])


def test_an_include_that_climbs_out_and_back_keeps_its_way(tmp_path):
    write(tmp_path, {"src/k.c": '#include "../src/a.h"', "src/a.h": ""})
    assert set(sent(kf.Kernel(tmp_path / "src/k.c")())[1]) == {"src/k.c", "src/a.h"}


def test_an_edit_reaches_the_next_call_and_not_the_last(tmp_path):
    write(tmp_path, {"k.c": "one"})
    kernel = kf.Kernel(tmp_path / "k.c")
    first = kernel()
    write(tmp_path, {"k.c": "two"})
    assert [sent(call)[1] for call in (first, kernel())] == [{"k.c": b"one"}, {"k.c": b"two"}]


def test_a_cmake_folder_travels_without_its_builds_or_history(tmp_path):
    write(
        tmp_path, dict.fromkeys(["CMakeLists.txt", "a/m.cpp", ".git/HEAD", "b/CMakeCache.txt"], "")
    )
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert set(sent(kf.Program(tmp_path))[1]) == {"CMakeLists.txt", "a/m.cpp"}


def test_defines_as_people_write_them():
    def defines(given):
        return dict(sent(kf.Kernel({"k.c": ""}, defines=given)())[0].defines)

    assert defines({"A": 4, "B": True, "C": None}) == {"A": "4", "B": "1", "C": "1"}
    assert defines(["A=x=y", "B", "C="]) == {"A": "x=y", "B": "1", "C": ""}


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24, dtype=np.float32).reshape(4, 6)[::-1, ::2].T,
        np.arange(5, dtype=">i4"),
        np.broadcast_to(np.float16(3), (2, 2)),
        np.empty((0, 3), np.int8),
        np.array(7.0),
        np.array([1.5, -2], ml_dtypes.bfloat16),
        np.array([1.5, -2], ml_dtypes.float8_e4m3fn),
        np.array([(1, [2, 3])] * 2, np.dtype([("a", "i1"), ("b", "f4", 2)], align=True)),
    ],
    ids=lambda array: f"{array.dtype.name}{array.shape}",
)
def test_arrays_arrive_as_they_read(array):
    got = arrived(array)
    assert (got.shape, got.dtype) == (array.shape, array.dtype.newbyteorder("="))
    assert np.array_equal(got, array)


def test_a_call_does_not_change_with_its_array():
    x = np.zeros(4, np.uint8)
    call = KERNEL(x)
    x += 1
    assert bytes(4) in map(bytes, call._encode(None).contents.values())
    assert arrived(x).tolist() == [1] * 4


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: kf.Kernel("missing.c"), FileNotFoundError, "no source file missing.c"),
        (lambda: kf.Kernel({"k.c": ""}, include="nowhere"), FileNotFoundError, "include folder"),
        (lambda: kf.Kernel("int f() {\n}"), ValueError, "name it"),
        (lambda: kf.Kernel({"../k.c": ""}), ValueError, "leaves the job's folder"),
        (lambda: kf.Kernel({"k.c": "int x;".encode("utf-16")})(), ValueError, "UTF-16"),
        (lambda: KERNEL(1, [1.0]), TypeError, "argument 2 of k: a list"),
        (lambda: KERNEL(np.array(["a"])), ValueError, "argument 1 of k: dtype"),
        (lambda: KERNEL(np.array([None])), ValueError, "argument 1 of k: dtype object"),
        (lambda: KERNEL(2**64), ValueError, "64 bits"),
        (lambda: KERNEL(np.broadcast_to(0, 1 << 40)), ValueError, "limit of 8 GiB"),
        (lambda: KERNEL(blocks=0), ValueError, "blocks"),
        (lambda: KERNEL(kf.out(3, "f4")).expect(np.ones(4)), ValueError, r"\(3,\).*\(4,\)"),
        (lambda: KERNEL().expect(np.ones(4)), ValueError, "0 outputs"),
        (lambda: KERNEL().expect(), TypeError, "needs the expected"),
        (lambda: kf.Options(abi="arm64"), ValueError, "arm64-v8a"),
        (lambda: kf.Program(__file__), ValueError, "neither an ELF executable nor a source"),
        (lambda: kf.connect("http://localhost:1", token="t"), ValueError, "HOST:PORT"),
    ],
)
def test_bad_input_is_named_before_anything_is_sent(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_a_token_file_as_an_editor_saves_it(tmp_path):
    write(tmp_path, {"token": "\ufeffkf_abc \r\n"})
    endpoint = Endpoint.find("localhost:1", token_file=tmp_path / "token")
    assert endpoint.token == "kf_abc" and "kf_abc" not in repr(endpoint)


def test_importing_the_sdk_loads_nothing_heavy():
    script = "import sys, kernelfarm; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "kernelfarm" in loaded
    assert not loaded & {
        "kernelfarm_server",
        "kernelfarm_agent",
        "sqlalchemy",
        "scipy",
        "typer",
        "ml_dtypes",
    }
