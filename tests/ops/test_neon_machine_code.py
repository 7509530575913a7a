"""What an instruction count cannot show, read from the code that the farm really builds."""

import json
import re
import subprocess

import pytest
from neon_cases import normal

import kernelfarm as kf
from kernelfarm.ops.neon import SOURCES


def listing(farm, file, entry):
    call = kf.Kernel(SOURCES / file, entry)()
    return farm.run(call, "qemu", options=kf.Options(disassemble=True)).stdout


def inner_loops(text):
    """The bodies of loops that hold no other branch, without their closing one."""
    code = {int(at, 16): line for at, line in re.findall(r"^ +(\w+):  (.*)$", text, re.MULTILINE)}
    for end, line in code.items():
        if branch := re.fullmatch(r"(?:b\.\w+ +|cbn?z +\w+, )([0-9a-f]+)", line):
            body = [code[at] for at in range(int(branch[1], 16), end, 4)]
            if body and not any(re.match(r"(bl?|b\.\w+|[ct]bn?z|ret)( |$)", one) for one in body):
                yield body


def fmlas(body):
    return sum(line.startswith("fmla") for line in body)


@pytest.fixture(scope="module")
def tile_loops(farm):
    loops = [
        body for body in inner_loops(listing(farm, "panel.c", "multiply_panel")) if fmlas(body)
    ]
    assert len(loops) >= 5 * 4, "every size of tile has a loop"
    return loops


def test_no_tile_spills_or_copies_a_register_in_its_loop(tile_loops):
    for body in tile_loops:
        assert not [line for line in body if re.search(r"^st|^mov +v|\bsp\b|\bx29\b", line)], body


def test_the_full_tiles_reach_two_fmla_a_cycle_on_neoverse_n1(tile_loops):
    full = [body for body in tile_loops if fmlas(body) == 80]
    assert len(full) == 2, "5 x 16 and 10 x 8"
    for body in full:
        command = ["llvm-mca-19", "-mtriple=aarch64", "-mcpu=neoverse-n1", "-iterations=500"]
        source = "\n".join(["loop:", *body, "b.ne loop"])
        report = subprocess.check_output([*command, "-json"], input=source, text=True)
        cycles = json.loads(report)["CodeRegions"][0]["SummaryView"]["TotalCycles"]
        assert 80 * 500 / cycles == pytest.approx(2, abs=0.005)


@pytest.mark.parametrize("op", ["gemm", "conv3x3"])
def test_nothing_is_allocated_or_prepared_on_the_clock(farm, op):
    if op == "gemm":
        call = kf.ops.gemm(normal(40, 40), normal(40, 40), threads=3)
    else:
        call = kf.ops.conv3x3(normal(8, 8, 8), normal(3, 3, 8, 8), variant="winograd43")
    functions = farm.run(call, "qemu").timing.instructions_by_function
    assert "multiply_panel" in functions
    assert not [name for name in functions if re.search("alloc|mmap|create|prepare", name)]
