"""How long a call took."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Timing:
    """Everything after `samples_us` is for measured times alone, except the last field."""

    origin: str
    """`measured`, `simulated` or `emulated`."""
    median_us: float | None
    """None when emulated."""
    samples_us: list[float] = field(repr=False)
    """The time of one call in each sample."""
    min_us: float | None = None
    spread: float | None = None
    """The samples' interquartile range, as a share of the median."""
    ci_low_us: float | None = None
    ci_high_us: float | None = None
    """A 95% confidence interval of the median. None with fewer than six samples."""
    gb_per_s: float | None = None
    gflop_per_s: float | None = None
    """None unless the call states its work."""
    sample_cores: list[int] = field(default_factory=list, repr=False)
    sample_frequencies_khz: list[int] = field(default_factory=list, repr=False)
    """Of each sample's core as the sample ended; 0 where the device does not say."""
    sample_rounds: list[int] = field(default_factory=list, repr=False)
    """Compared calls take turns, in a new process each round."""
    calls_per_sample: int = 0
    cores: list[int] = field(default_factory=list)
    """The cores that the kernel was pinned to."""
    attempts: int = 0
    """How many times it was measured: more than once after throttling, migration or noise."""
    missing_counters: str = field(default="", repr=False)
    """Why `result.counters` lacks some of the CPU's counters, if it does."""
    instructions_by_function: dict[str, int] = field(default_factory=dict, repr=False)
    """On `qemu`: the instructions of one call, by the function that holds them."""
