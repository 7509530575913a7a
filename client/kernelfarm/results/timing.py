"""How long a call took."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    origin: str
    """`measured`, `simulated` or `emulated`."""
    median_us: float | None
    """None when emulated."""
    samples_us: list[float]
