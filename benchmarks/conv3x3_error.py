"""Each convolution variant's largest error against float64, as a share of the largest output.

    python benchmarks/conv3x3_error.py [--device SELECTOR]

The layer is 24 x 24 with 16 outputs and normal weights. Each figure is the worst of three seeds.
"""

import argparse

import numpy as np
from rich.console import Console
from rich.table import Table

import kernelfarm as kf
from kernelfarm.ops.conv3x3 import reference

INPUT_CHANNELS = (32, 256, 512)


def error(farm: kf.Farm, device: str | None, variant: str, inputs: int, seed: int) -> float:
    random = np.random.default_rng(seed)
    x = random.standard_normal((24, 24, inputs), np.float32)
    w = random.standard_normal((3, 3, inputs, 16), np.float32)
    call = kf.ops.conv3x3(x, w, variant=variant)
    y, exact = farm.run(call, device, options=kf.Options(once=True)).outputs[0], reference(x, w)
    return float(np.abs(y - exact).max() / np.abs(exact).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", help="by default a phone, else an arm64 host, else qemu")
    device = parser.parse_args().device
    table = Table("Variant", *(f"{inputs} inputs" for inputs in INPUT_CHANNELS), box=None)
    with kf.local() as farm:
        for variant in kf.ops.VARIANTS["conv3x3"]:
            worst = (
                max(error(farm, device, variant, inputs, seed) for seed in range(3))
                for inputs in INPUT_CHANNELS
            )
            table.add_row(variant, *(f"{share:.1e}" for share in worst))
    Console().print(table)


if __name__ == "__main__":
    main()
