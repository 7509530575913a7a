"""The check behind `call.expect`."""

import ml_dtypes
import numpy as np
import pytest

from kernelfarm_agent import comparison
from kernelfarm_agent.errors import JobError
from kernelfarm_agent.job_blobs import JobBlobs
from kernelfarm_protos import pb, tensors


@pytest.fixture
def verdict(tmp_path):
    blobs = JobBlobs(tmp_path)

    def tensor(array):
        return tensors.describe(array.dtype, array.shape, blobs.add(array.tobytes()))

    def check(actual, expected, **how):
        try:
            expect = pb.Expectation(outputs=[tensor(expected)], **how)
            comparison.check(expect, pb.Outputs(tensors=[tensor(actual)]), blobs.path)
        except JobError as error:
            assert error.kind == pb.ERROR_KIND_MISMATCH
            return error.message
        return None

    return check


def test_a_mismatch_gives_the_index_both_values_and_the_count(verdict):
    expected = np.ones((700, 1000), np.float32)
    actual = expected.copy()
    actual[300, 7], actual[699, 999] = 1.5, -2
    assert verdict(actual, expected) == (
        "output 0 is wrong in 2 of 700000 elements (rtol=1e-05, atol=1e-05): the first, at index "
        "[300, 7], is 1.5, expected 1.0; the largest error is 3"
    )


@pytest.mark.parametrize(
    ("actual", "expected", "dtype", "how", "passes"),
    [
        (np.nan, np.nan, np.float32, {}, True),
        (np.nan, 1, np.float32, {"atol": 1e30}, False),
        (1, np.nan, np.float32, {"atol": 1e30}, False),
        (np.inf, np.inf, np.float16, {}, True),
        (1, np.inf, np.float32, {"rtol": 0.5}, False),
        (-np.inf, np.inf, np.float32, {"rtol": 0.5}, False),
        (-0.0, 0.0, np.float32, {"min_exact": 1}, True),
        (1.000001, 1, np.float32, {}, True),
        (1.000001, 1, np.float32, {"atol": 0}, False),
        (1.0078125, 1, ml_dtypes.bfloat16, {}, True),
        (1.03125, 1, ml_dtypes.bfloat16, {}, False),
        (110, 100, np.float32, {"rtol": 0.1}, True),
        (100, 90, np.float32, {"rtol": 0.1}, False),
        (127, -128, np.int8, {"atol": 1}, False),
        (0, 1, np.uint8, {"atol": 1}, True),
        (0, 1, np.uint8, {}, False),
        (2**62 + 1, 2**62, np.int64, {}, False),
    ],
)
def test_tolerances(verdict, actual, expected, dtype, how, passes):
    message = verdict(np.array([7, actual], dtype), np.array([7, expected], dtype), **how)
    assert (message is None) == passes


def test_min_exact_counts_elements_equal_in_the_outputs_own_type(verdict):
    expected = np.arange(1, 101) / 3
    actual = expected.astype(np.float16)
    assert verdict(actual, expected, min_exact=1) is None
    actual[:6] = np.nextafter(actual[:6], np.float16(0))
    assert verdict(actual, expected, rtol=0.01, min_exact=0.94) is None
    assert "only 94.00%" in verdict(actual, expected, rtol=0.01, min_exact=0.95)


def test_structs_are_compared_by_field_and_empty_arrays_pass(verdict):
    pair = np.dtype([("n", "i4"), ("x", "f4")])
    assert "output 0.x is wrong" in verdict(np.array([(1, 2)], pair), np.array([(1, 3)], pair))
    assert verdict(np.empty((0, 3), np.float32), np.empty((0, 3)), min_exact=1) is None
