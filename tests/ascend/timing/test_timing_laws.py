"""What must hold on the shipped chip, whatever its constants are fitted to."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paper import KIB, streaming

from kernelfarm_agent.ascend.timing import JobTimer, load_chip

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)
sizes = st.sampled_from([256, KIB, 8 * KIB, 40 * KIB, 96 * KIB])


@pytest.fixture(scope="module")
def time(engine):
    return lambda sketch: JobTimer(load_chip(), engine).launch(sketch.trace())


@seeded
@given(st.integers(1, 100), st.integers(1, 8), sizes, st.integers(6, 300), st.integers(1, 3))
def test_results_repeat_and_respect_their_limits(time, blocks, tiles, size, cycles, buffers):
    sketch = streaming(blocks, tiles, size, cycles, buffers)
    first, second = time(sketch), time(sketch)
    assert (first.launch, first.timeline) == (second.launch, second.timeline)
    launch = first.launch
    assert launch.traffic.hbm_read_bytes == blocks * tiles * size
    assert launch.duration_us * 1000 > blocks * tiles * size / launch.chip.hbm_gb_per_s
    for core in launch.cores:
        assert all(0 < pipe.ratio <= 1 for pipe in core.pipes.values())
    for name, pipe in launch.pipes.items():
        by_line = sum(cost.cycles for cost in launch.lines if cost.pipe == name)
        busy_cycles = pipe.busy_us * 1000 * launch.chip.clock_ghz * len(launch.cores)
        assert by_line == pytest.approx(busy_cycles, rel=1e-4)


@seeded
@given(st.integers(1, 8), st.integers(4, 12), sizes, st.integers(200, 600))
def test_double_buffering_helps_while_hbm_has_room(time, blocks, tiles, size, cycles):
    single, double = (time(streaming(blocks, tiles, size, cycles, n)).launch for n in (1, 2))
    assert double.duration_us < 0.95 * single.duration_us


@seeded
@given(st.sampled_from([1, 2, 4]), sizes, st.integers(100, 600), st.integers(1, 2))
def test_more_cores_help_while_hbm_has_room(time, blocks, size, cycles, buffers):
    few, more = (time(streaming(n, 64 // n, size, cycles, buffers)) for n in (blocks, 2 * blocks))
    assert more.launch.duration_us < 0.8 * few.launch.duration_us


def test_more_cores_do_not_help_once_hbm_is_full(time):
    few, more = (time(streaming(n, 1024 // n, 32 * KIB, 6, 2)).launch for n in (32, 64))
    assert more.duration_us == pytest.approx(few.duration_us, rel=0.05)
    assert more.bound == "mte2"


@seeded
@given(st.integers(1, 16), st.sampled_from([128, 256, 512]), st.integers(1, 2))
def test_tiny_tiles_hurt(time, blocks, size, buffers):
    tiny = time(streaming(blocks, 64, size, 6, buffers)).launch
    large = time(streaming(blocks, 2, 32 * size, 6 * 32, buffers)).launch
    assert tiny.duration_us > 3 * large.duration_us
