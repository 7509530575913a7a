"""The mistakes that kernels make are caught and named."""

import numpy as np
import psutil
import pytest
from arm_cases import CPUS, KERNELS, SCALE, failure, findings, line_of, misbehave, run, scale
from phone_rig import wait_for

import kernelfarm as kf
from kernelfarm_agent.arm import instructions
from kernelfarm_agent.toolchain.targets import ARM32, ARM64


def summed(farm, bug, count, value=1.0):
    kernel = kf.Kernel(KERNELS / "sum_bugs.c", "sum", defines={"BUG": bug})
    call = kernel(np.full(count, value, np.float32), count).expect(value=count * value)
    return run(farm, call, "arm64")


def test_the_sum_without_a_bug_passes_what_the_others_fail(farm):
    for count, value in ((0, 1), (3, 1), (1003, 1), (1003, 0.5)):
        assert summed(farm, "NONE", count, value).error is None


def test_a_loop_that_always_runs_once_crashes_below_four_elements(farm):
    assert summed(farm, "LOOPS_AT_LEAST_ONCE", 4).error is None
    message = failure(summed(farm, "LOOPS_AT_LEAST_ONCE", 3), "crash")
    assert "SIGSEGV" in message and "in sum at sum_bugs.c:" in message
    assert "read past the end of argument 1 (x)" in message


def test_a_dropped_tail_is_a_mismatch(farm):
    message = failure(summed(farm, "DROPS_THE_TAIL", 1003), "mismatch")
    assert "1000" in message and "1003" in message


def test_hidden_clobbers_are_a_mismatch(farm):
    failure(summed(farm, "HIDES_ITS_CLOBBERS", 1003), "mismatch")


def test_a_sum_returned_as_int_is_a_mismatch(farm):
    assert "501" in failure(summed(farm, "RETURNS_INT", 1003, 0.5), "mismatch")


def test_an_output_that_is_not_written_cannot_pass_as_zeros(farm):
    x = np.zeros(7, np.float32)
    call = kf.Kernel({"scale.c": SCALE})(x, kf.out(7, "f4"), 4, 2).expect(x)
    assert "nan" in failure(run(farm, call, "arm64"), "mismatch")
    warning = findings(run(farm, call.expect(None), "arm64"))["unwritten_output"]
    assert "3 of the 7 elements of argument 2 (y)" in warning and "first at 4" in warning
    assert not run(farm, scale(np.full(7, np.nan, np.float32)), "arm64").findings


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("how", "at", "size", "words"),
    [
        ("write", 10, 10, "wrote past the end of argument 3 (y), at byte 10 of 10"),
        ("write", 64, 64, "wrote past the end of argument 3 (y)"),
        ("write", -1, 10, "wrote before the start of argument 3 (y)"),
        ("read", 10, 10, "read past the end of argument 2 (x), at byte 10 of 10"),
        ("read", 0, 0, "read past the end of argument 2 (x)"),
        ("write input", 3, 10, "wrote to argument 2 (x), which is an input"),
    ],
)
def test_one_byte_out_of_bounds_names_the_argument(farm, cpu, how, at, size, words):
    assert words in failure(run(farm, misbehave(how, at, size), cpu), "crash")


def test_a_single_call_catches_a_small_overrun_by_its_canary(farm):
    message = failure(run(farm, misbehave("write", 12), "host", once=True), "crash")
    assert "wrote past the end of argument 3 (y), at byte 12 of 10" in message


def test_an_allowed_over_read_allows_no_more_and_no_write(farm):
    assert run(farm, misbehave("read", 25), "arm64", overread_bytes=16).error is None
    failure(run(farm, misbehave("read", 26), "arm64", overread_bytes=16), "crash")
    failure(run(farm, misbehave("write", 10), "arm64", overread_bytes=16), "crash")


@pytest.mark.parametrize("cpu", CPUS)
def test_a_crash_names_the_signal_the_function_and_the_line(farm, cpu):
    message = failure(run(farm, misbehave("null"), cpu), "crash")
    assert "SIGSEGV" in message and "null pointer" in message
    assert f"in load at {line_of('the null read')}" in message
    message = failure(run(farm, misbehave("copy", 4096), cpu), "crash")
    assert f"called from misbehave at {line_of('the long copy')}" in message
    assert "SIGABRT" in failure(run(farm, misbehave("abort"), cpu), "crash")
    assert "stack overflowed" in failure(run(farm, misbehave("recurse"), cpu), "crash")


@pytest.mark.parametrize("cpu", ["arm64", "host"])
def test_static_constructors_run_under_the_same_watch(farm, cpu):
    source = """#include <unistd.h>
static long greeted = write(1, "hi\\n", 3);
static struct Stuck { Stuck() { for (;;) asm volatile(""); } } stuck;
void f() {}"""
    result = run(farm, kf.Kernel({"f.cpp": source})(), cpu, timeout=0.5)
    assert "f.cpp:3" in failure(result, "timeout") and result.stdout == "hi\n"


def test_a_kernel_that_exits_has_not_succeeded(farm):
    assert "exit(0)" in failure(run(farm, misbehave("exit", 0), "host"), "exit")


def test_a_kernel_that_kills_its_process_group_is_a_crash(farm):
    assert "process group" in failure(run(farm, misbehave("kill group"), "host"), "crash")


def test_an_illegal_instruction_names_the_feature_which_can_then_be_required(farm):
    source = 'void f(void) { __asm__(".arch_extension i8mm\\n smmla v0.4s, v1.16b, v2.16b"); }'
    kernel = kf.Kernel({"f.c": source})
    message = failure(run(farm, kernel(), "arm64"), "crash")
    assert all(word in message for word in ("SIGILL", "f.c:1", "smmla", "feature i8mm")), message
    assert run(farm, kernel(requires="i8mm"), "arm64").error is None


@pytest.mark.parametrize(
    ("abi", "word", "feature"),
    [
        (ARM64, 0x4E829420, "dotprod"),  # sdot v0.4s, v1.16b, v2.16b
        (ARM64, 0x4E421420, "fp16"),  # fadd v0.8h, v1.8h, v2.8h
        (ARM64, 0x6E42FC20, "bf16"),  # bfdot v0.4s, v1.8h, v2.8h
        (ARM64, 0x65820020, "sve"),  # fadd z0.s, z1.s, z2.s
        (ARM64, 0xB8200041, "lse"),  # ldadd w0, w1, [x2]
        (ARM64, 0x0E217820, ""),  # fcvtl v0.4s, v1.4h: in every arm64 CPU
        (ARM64, 0x00000000, ""),
        (ARM32, 0xFC220D44, "dotprod"),  # vsdot.s8 q0, q1, q2
        (ARM32, 0xF2020C54, "vfpv4"),  # vfma.f32 q0, q1, q2
    ],
)
def test_instructions_are_traced_to_their_features(abi, word, feature):
    assert instructions.identify(abi, word)[1] == feature


@pytest.mark.parametrize(
    ("cpu", "registers"), [("arm64", "x20, d9"), ("arm32", "r5, d9"), ("host", None)]
)
def test_clobbered_callee_saved_registers_are_named(farm, cpu, registers):
    result = run(farm, kf.Kernel(KERNELS / "clobber.S")(41, 1.0), cpu)
    failure(result, "hazard")
    assert f"callee-saved {registers or ''}" in findings(result)["clobbered_register"]


@pytest.mark.parametrize("cpu", ["arm64", "host"])
def test_a_hang_says_where_it_was(farm, cpu):
    message = failure(run(farm, misbehave("spin"), cpu, timeout=0.5), "timeout")
    assert "after 0.5 s" in message and line_of("the endless loop") in message


def runners():
    """Processes of the tests below, known by their odd timeout."""
    found = []
    for process in psutil.process_iter(["cmdline", "status"]):
        ours = "timeout_ms=1234" in (process.info["cmdline"] or ())
        if ours and process.info["status"] != psutil.STATUS_ZOMBIE:
            found.append(process)
    return found


@pytest.mark.parametrize("cpu", ["arm64", "host"])
def test_a_kernel_that_resists_leaves_nothing_running(farm, cpu):
    failure(run(farm, misbehave("resist"), cpu, timeout=1.234, once=True), "timeout")
    assert runners() == []
    result = run(farm, misbehave("daemon"), cpu, timeout=1.234, once=True)
    assert result.error is None and runners() == []


def test_a_cancelled_kernel_leaves_nothing_running(farm):
    job = farm.submit(misbehave("resist"), "host", timeout=1.234, options=kf.Options(once=True))
    next(event for event in job.events() if event.kind == "text")
    job.cancel()
    wait_for(lambda: not runners(), "the kernel's processes to end")


def test_a_flood_is_cut_short_and_stopped(farm):
    result = run(farm, misbehave("flood"), "host", timeout=0.5, once=True)
    failure(result, "timeout")
    assert 0 < len(result.stdout) <= 4 << 20
    assert "output_truncated" in findings(result)
