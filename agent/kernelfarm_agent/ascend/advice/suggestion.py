"""What one rule found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suggestion:
    site: int
    evidence: str
    change: str
    duration_ns: float
    """Estimated, with the change made."""
    count: int = 1
