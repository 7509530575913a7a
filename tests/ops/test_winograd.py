import itertools
from fractions import Fraction

import numpy as np
import pytest
from neon_cases import run, sweep_kernel

import kernelfarm as kf
from kernelfarm.ops.winograd import transforms


@pytest.mark.parametrize("tile", range(1, 7))
def test_the_matrices_filter_exactly(tile):
    # Both sides are linear in the filter and in the data, so unit vectors prove it for all values.
    matrices, points = transforms(tile), range(tile + 2)
    for output, tap, sample in itertools.product(range(tile), range(3), points):
        total = sum(
            matrices.output[output][p] * matrices.filter[p][tap] * matrices.input[p][sample]
            for p in points
        )
        assert isinstance(total, Fraction)
        assert total == (sample == output + tap)


@pytest.mark.parametrize("tile", [2, 4, 6])
def test_the_kernels_factored_transforms_are_those_matrices(farm, tile):
    defines = {"SOURCE": f'"conv_winograd{tile}3.c"'}
    read = sweep_kernel(
        "winograd_matrices.c", "panel.c", entry="matrices", defines=defines, flags="-O0"
    )
    call = read(kf.out((tile + 2, tile + 2), np.float32), kf.out((tile, tile + 2), np.float32))
    in_c = [
        tuple(tuple(map(Fraction, row)) for row in matrix.tolist())
        for matrix in run(farm, call).outputs
    ]
    assert in_c == [transforms(tile).input, transforms(tile).output]


def test_a_tile_with_too_few_points_is_refused():
    with pytest.raises(ValueError, match="1 to 6 outputs, not 7"):
        transforms(7)
