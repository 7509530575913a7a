"""What the tests of the NEON ops share."""

from pathlib import Path

import numpy as np
import pytest

import kernelfarm as kf
from kernelfarm.ops.neon import SOURCES

SWEEPS = Path(__file__).parent / "sweeps"

both_abis = pytest.mark.parametrize("abi", ["arm64-v8a", "armeabi-v7a"])


def run(farm, call, abi="arm64-v8a"):
    result = farm.run(call, "qemu", options=kf.Options(abi=abi, once=True), check=False)
    assert result.state == "succeeded", f"{result.error}\n{result.stderr}"
    return result


def instructions(farm, call):
    return farm.run(call, "qemu").counters["instructions"]


def sweep_kernel(name, *shipped, entry="sweep", **build):
    files = [SWEEPS / name, *(SOURCES / file for file in shipped)]
    return kf.Kernel(files, entry, include=SOURCES, **build)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def assert_close(actual, exact):
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual, exact, rtol=0, atol=1e-4 * np.abs(exact).max(initial=0))
    assert actual.shape == exact.shape


def run_altered(farm, call, monkeypatch, folder, file, old, new):
    """Runs a shipped op with one bug put into a copy of its source."""
    for source in SOURCES.iterdir():
        text = source.read_text()
        if source.name == file:
            assert old in text
            text = text.replace(old, new)
        (folder / source.name).write_text(text)
    monkeypatch.setattr("kernelfarm.ops.neon.SOURCES", folder)
    return farm.run(call, "qemu", check=False)
