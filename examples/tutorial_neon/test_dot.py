from pathlib import Path

import numpy as np

import kernelfarm as kf


def test_dot(kernel_benchmark):
    ones = np.ones(4099, np.float32)
    dot = kf.Kernel(Path(__file__).with_name("dot.c"), "dot_neon", defines={"SUMS": 4})
    kernel_benchmark(dot(ones, ones, ones.size).expect(value=4099), threshold=0.05)
