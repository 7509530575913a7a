"""Whole programs: sources, CMake folders and built executables."""

import subprocess
import sys

import pytest
from arm_cases import COPY_PROGRAM, CPUS, cmake_project, failure, run

import kernelfarm as kf


@pytest.mark.parametrize("cpu", CPUS)
def test_a_program_gets_its_files_and_arguments_as_they_are(farm, cpu):
    awkward = "a b;$(id) '中文'"
    program = kf.Program(
        {"copy.c": COPY_PROGRAM},
        args=["made/in.txt", "out 1.txt", awkward],
        before="mkdir made && cat given.txt > made/in.txt",
        files={"given.txt": b"hello"},
        after="cat 'out 1.txt' >&2",
        fetch="out*",
    )
    result = run(farm, program, cpu)
    assert (result.error, result.exit_code) == (None, 0)
    assert (result.stdout, result.stderr) == (f"{awkward}\n", "hello")
    assert result.files == {"out 1.txt": b"hello"}
    assert result.timing.origin == ("measured" if cpu == "host" else "emulated")
    assert (result.timing.median_us is None) == (cpu != "host")


def test_qemu_counts_a_whole_program(farm):
    def instructions(text):
        program = kf.Program({"copy.c": COPY_PROGRAM}, args="in out x", files={"in": text})
        return farm.run(program, "qemu").counters["instructions"]

    counts = [instructions(b"x" * size) for size in (100, 100, 200, 300)]
    assert counts[0] == counts[1] < counts[2] < counts[3]


def test_a_programs_failures_are_told_apart(farm):
    def ended(*args, **settings):
        return run(farm, kf.Program({"copy.c": COPY_PROGRAM}, args=args, **settings), "arm64")

    result = ended()
    assert "status 139" in failure(result, "exit") and result.exit_code == 139
    result = ended("absent", "out", "x")
    assert "SIGSEGV" in failure(result, "crash") and "main at copy.c:" in result.error.message
    assert (result.stdout, result.exit_code) == ("x\n", None)
    assert "`false`" in failure(ended("copy", "out", "x", after="false"), "exit")
    no_main = kf.Program({"k.c": "int f(void) { return 0; }"})
    assert "no `main`" in failure(run(farm, no_main, "arm64"), "invalid")


def test_a_cmake_project_written_for_the_ndk_builds_and_runs(farm, tmp_path):
    project = cmake_project(tmp_path / "我的 project")
    result = farm.run(kf.Program(project, defines={"ROUNDS": 3, "LOUD": "OFF"}), "qemu")
    assert (result.stdout, result.stderr) == ("arm64-v8a: 30\n", "bench: done\n")
    assert {"-std=c++11", "-O3", "-DROUNDS=3"} <= set(result.build.flags)


def test_cmake_errors_reach_the_user(farm, tmp_path):
    (tmp_path / "a.c").write_text("int main(void) {\n  return oops;\n}")
    lists = "project(p C)\nadd_executable(a a.c)\nadd_executable(b a.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(lists)
    assert "a, b" in failure(run(farm, kf.Program(tmp_path), "arm32"), "invalid")
    chosen = kf.Program(tmp_path, defines={"KERNELFARM_TARGET": "b"})
    assert "a.c:2:10" in failure(run(farm, chosen, "arm32"), "compile")


def test_an_executable_for_another_cpu_or_system_is_refused(farm, tmp_path):
    assert "not x86_64" in failure(run(farm, kf.Program("/bin/true"), "arm64"), "invalid")
    (tmp_path / "cut").write_bytes(b"\x7fELF\x02\x01")
    assert "not a whole ELF" in failure(run(farm, kf.Program(tmp_path / "cut"), "arm64"), "invalid")
    (tmp_path / "a.s").write_text(".globl _start\n_start: b _start\n")
    for words in (
        ["clang", "--target=aarch64-linux-android24", "-c", "a.s"],
        ["ld.lld", "-pie", "--dynamic-linker=/system/bin/linker64", "a.o"],
    ):
        subprocess.run([sys.executable, "-m", "ziglang", *words], cwd=tmp_path, check=True)
    message = failure(run(farm, kf.Program(tmp_path / "a.out"), "arm64"), "invalid")
    assert "run it on a phone" in message
