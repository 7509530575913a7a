"""The matrices of Winograd's minimal filtering, derived in exact arithmetic.

Multiplying two polynomials can be done by evaluating both at a few points, multiplying the values,
and interpolating (Toom-Cook). Filtering is the transpose of that product, so the same three
matrices serve, with the roles of input and output exchanged:

    y = output @ ((filter @ g) * (input @ d)),   where y[i] = g[0] d[i] + g[1] d[i+1] + g[2] d[i+2]
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import prod

Row = tuple[Fraction, ...]
Matrix = tuple[Row, ...]

# Small powers of two, in pairs of opposite sign: they round least and share their sums.
_POINTS = tuple(Fraction(point) for point in ("0", "1", "-1", "2", "-2", "1/2", "-1/2"))


@dataclass(frozen=True)
class Transforms:
    """F(tile, 3). The literature calls these B transposed, G and A transposed."""

    input: Matrix
    filter: Matrix
    output: Matrix


def transforms(tile: int) -> Transforms:
    """The matrices that make `tile` outputs from `tile + 2` inputs. The last point is infinity."""
    if not 1 <= tile < len(_POINTS):
        raise ValueError(f"a Winograd tile has 1 to {len(_POINTS) - 1} outputs, not {tile}")
    points = _POINTS[: tile + 1]
    inputs, filters = [], []
    for point in points:
        # Lagrange's basis polynomial for this point. Its denominator goes to the filter, which is
        # transformed off the clock, and leaves the input only factors that floats hold exactly.
        others = [other for other in points if other != point]
        denominator = prod(point - other for other in others)
        inputs.append((*_polynomial_with_roots(others), Fraction(0)))
        filters.append(tuple(power / denominator for power in _powers(point, 3)))
    outputs = [_powers(point, tile) for point in points]
    return Transforms(
        input=(*inputs, _polynomial_with_roots(points)),
        filter=(*filters, _at_infinity(3)),
        output=tuple(zip(*outputs, _at_infinity(tile), strict=True)),
    )


def _powers(point: Fraction, count: int) -> Row:
    return tuple(point**exponent for exponent in range(count))


def _at_infinity(count: int) -> Row:
    """Evaluating at infinity picks the leading coefficient."""
    return (Fraction(0),) * (count - 1) + (Fraction(1),)


def _polynomial_with_roots(roots: Iterable[Fraction]) -> Row:
    """Its coefficients, from the constant term up."""
    coefficients: Row = (Fraction(1),)
    for root in roots:
        shifted, kept = (Fraction(0), *coefficients), (*coefficients, Fraction(0))
        coefficients = tuple(high - root * low for high, low in zip(shifted, kept, strict=True))
    return coefficients
