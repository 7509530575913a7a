"""The timing model: from a launch's trace and a chip file to durations and pipe statistics."""

from kernelfarm_agent.ascend.timing.chip import Chip, ChipError, chip_names, load_chip, parse_chip
from kernelfarm_agent.ascend.timing.engine import Engine, load_engine
from kernelfarm_agent.ascend.timing.timer import JobTimer, Timed

__all__ = [
    "Chip",
    "ChipError",
    "Engine",
    "JobTimer",
    "Timed",
    "chip_names",
    "load_chip",
    "load_engine",
    "parse_chip",
]
