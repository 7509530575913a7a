"""Each form of DataCopy against the same movement written with NumPy."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelfarm as kf

BLOCKS, PAD, COMPACT, OLD_PAD, LOOP, AXES, NEAREST, SLICES, NZ, WITHIN = range(10)
X = np.arange(100, 2148, dtype=np.uint16)
UNTOUCHED = 0xEEEE
KERNEL = kf.Kernel(Path(__file__).parent / "kernels" / "movement.asc", entry="move")

quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def check(farm, how, inward, numbers, pieces):
    """`pieces` are the (start, values) that the copy should write."""
    expected = np.full_like(X, UNTOUCHED)
    parameters = np.zeros(16, np.int32)
    parameters[: len(numbers)] = numbers
    call = KERNEL(X, kf.inout(expected.copy()), how, inward, parameters)
    for start, values in pieces:
        expected[start : start + len(values)] = values
    np.testing.assert_array_equal(farm.run(call).outputs[0], expected)


def round_up(count):
    return -(-count // 16) * 16


@quick
@given(
    st.sampled_from([(BLOCKS, True), (BLOCKS, False), (WITHIN, True)]),
    *[st.integers(0, 4)] * 4,
)
def test_rows_of_blocks(farm, form, rows, length, source_gap, target_gap):
    pieces = [
        (16 * row * (length + target_gap), X[16 * row * (length + source_gap) :][: 16 * length])
        for row in range(rows)
    ]
    check(farm, *form, [rows, length, source_gap, target_gap], pieces)


@quick
@given(
    st.sampled_from([PAD, OLD_PAD]),
    st.integers(1, 4),
    st.integers(1, 40),
    st.integers(0, 5),
    st.integers(0, 2),
    st.integers(0, 16),
    st.integers(0, 16),
)
def test_padded_rows_in(farm, how, rows, count, gap, ub_gap, left, right):
    width = round_up(left + count + right)
    pieces = []
    for row in range(rows):
        values = X[row * (count + gap) :][:count]
        padded = np.pad(values, (left, width - left - count), constant_values=7)
        pieces.append((row * (width + 16 * ub_gap), padded))
    check(farm, how, True, [rows, 2 * count, 2 * gap, ub_gap, left, right], pieces)


@quick
@given(
    st.sampled_from([PAD, OLD_PAD, COMPACT]),
    st.integers(1, 4),
    st.integers(1, 40),
    st.integers(0, 2),
    st.integers(0, 5),
)
def test_exact_rows_out(farm, how, rows, count, ub_gap, gap):
    pitch = count if how == COMPACT else round_up(count) + 16 * ub_gap
    pieces = [(row * (count + gap), X[row * pitch :][:count]) for row in range(rows)]
    check(farm, how, False, [rows, 2 * count, ub_gap, 2 * gap], pieces)


def test_without_a_value_the_first_element_fills_the_block(farm):
    check(farm, PAD, True, [1, 6, 0, 0, 0, 0, 1], [(0, [*X[:3], *[X[0]] * 13])])


def test_a_negative_stride_repeats_a_row(farm):
    check(farm, PAD, True, [3, 32, -32, 0], [(0, np.tile(X[:16], 3))])


def test_compact_rows_are_padded_once(farm):
    rows = np.concatenate([X[0:5], X[6:11], X[12:17], [7]])
    check(farm, COMPACT, True, [3, 10, 2, 9], [(0, rows)])


@pytest.mark.parametrize("inward", [True, False])
def test_loop_mode(farm, inward):
    pieces = [(48 * i + 128 * j, X[32 * i + 256 * j :][:16]) for i in range(2) for j in range(3)]
    check(farm, LOOP, inward, [], pieces)


@quick
@given(
    st.booleans(),
    st.permutations(range(3)),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=3, max_size=3),
)
def test_any_transpose_with_padding(farm, nearest, order, pads):
    source = X[:60].reshape(3, 4, 5).transpose(order)
    padded = np.pad(source, pads, "edge") if nearest else np.pad(source, pads, constant_values=7)
    padded = np.ascontiguousarray(padded)
    axes = [
        (source.strides[axis] // 2, padded.strides[axis] // 2, source.shape[axis], *pads[axis])
        for axis in (2, 1, 0)
    ]
    check(farm, NEAREST if nearest else AXES, True, np.ravel(axes), [(0, padded.ravel())])


def test_slices(farm):
    starts = [50 * row + column for row in (1, 3) for column in (8, 32)]
    check(farm, SLICES, True, [], [(16 * i, X[at:][:16]) for i, at in enumerate(starts)])
    check(farm, SLICES, False, [], [(at, X[16 * i :][:16]) for i, at in enumerate(starts)])


def test_nd_to_nz_and_back(farm):
    matrix = np.pad(X[:120].reshape(4, 30)[:, :24], ((0, 0), (0, 8)))
    check(farm, NZ, True, [], [(0, matrix.reshape(4, 2, 16).transpose(1, 0, 2).ravel())])
    rows = X[:128].reshape(2, 4, 16).transpose(1, 0, 2).reshape(4, 32)
    check(farm, NZ, False, [], [(40 * i, row) for i, row in enumerate(rows)])
