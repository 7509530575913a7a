"""Random masks, repeats and strides for memory-based calls, and the elements that they select."""

from dataclasses import dataclass

import numpy as np
from vector_bench import Case

FORMS = ("count", "length", "bits", "counter", "preset")


def in_every_form(counted, repeated, source, result=None):
    """`repeated` is the call with `{set}` for isSetMask, and `{mask}` for its mask and repeats."""
    own, preset = (repeated.replace("{set}", flag) for flag in ("true", "false"))
    placeholder = "MASK_PLACEHOLDER" if "{set}" in repeated else "bits"
    code = f"""
      uint64_t bits[2] = {{uint64_t(p[1]), uint64_t(p[2])}};
      [[maybe_unused]] const UnaryRepeatParams unary(p[4], p[5], p[7], p[8]);
      [[maybe_unused]] const BinaryRepeatParams binary(p[4], p[5], p[6], p[7], p[8], p[9]);
      if (p[0] == 0) {{ {counted}; }}
      if (p[0] == 3) SetMaskCount();
      if (p[0] == 1 || p[0] == 3) {{ {own.replace("{mask}", "p[1], p[3]")}; }}
      if (p[0] == 2) {{ {own.replace("{mask}", "bits, p[3]")}; }}
      if (p[0] == 4) {{
        SetVectorMask<T>(bits[1], bits[0]);
        {preset.replace("{mask}", f"{placeholder}, p[3]")};
      }}
      SetMaskNorm(); ResetMask();"""
    return Case(code, source, result)


@dataclass
class Shape:
    form: str
    parameters: list
    active: np.ndarray
    """A row for each repeat."""

    @classmethod
    def draw(cls, rng, form, lanes, packed=()):
        """Operands are numbered from the result, 0. Those in `packed` have no block stride."""
        repeats = int(rng.integers(1, 7))
        blocks = [1 if k in packed else int(rng.integers(k == 0, 4)) for k in range(3)]
        steps = [8 * blocks[0] + int(rng.integers(3)), *rng.integers(0, 20, 2).tolist()]
        if form in ("count", "counter"):
            mask = [int(rng.integers(1, repeats * lanes + 1)), 0]
            active = (np.arange(repeats * lanes) < mask[0]).reshape(repeats, lanes)
        elif form == "length":
            mask = [int(rng.integers(1, lanes + 1)), 0]
            active = np.tile(np.arange(lanes) < mask[0], (repeats, 1))
        else:
            row = np.r_[rng.random(lanes) < 0.6, np.zeros(128 - lanes, bool)]
            mask = np.packbits(row, bitorder="little").view(np.uint64).tolist()
            active = np.tile(row[:lanes], (repeats, 1))
        return cls(form, [FORMS.index(form), *mask, repeats, *blocks, *steps], active)

    def places(self, operand, dtype):
        """Where each lane of each repeat lies in an operand, in elements."""
        repeat, lane = np.indices(self.active.shape)
        if self.form == "count":
            return repeat * self.active.shape[1] + lane
        per_block = 32 // np.dtype(dtype).itemsize
        block_stride, repeat_stride = self.parameters[4 + operand], self.parameters[7 + operand]
        return (
            repeat * repeat_stride + lane // per_block * block_stride
        ) * per_block + lane % per_block

    def read(self, operand, array):
        return array[self.places(operand, array.dtype)[self.active]]

    def written(self, before, values):
        after = before.copy()
        after[self.places(0, before.dtype)[self.active]] = values
        return after


def shapes(rng, lanes, forms=FORMS, packed=()):
    return [Shape.draw(rng, form, lanes, packed) for form in forms for _ in range(6)]
