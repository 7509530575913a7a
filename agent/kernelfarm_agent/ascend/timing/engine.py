"""The model's three inner loops, which are C++ (native/ascend_timing), behind NumPy arrays.

They run inside the agent, so their callers check every index that comes from a trace.
"""

import ctypes
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kernelfarm_native
from kernelfarm_agent.ascend.timing.chip import Chip
from kernelfarm_agent.errors import JobError
from kernelfarm_agent.launcher import Command, Launcher
from kernelfarm_agent.toolchain.cache import BuildCache, key_of
from kernelfarm_protos import pb

Records = NDArray[np.void]

# The structs of the same names explain the fields.
TRAFFIC = np.dtype([("l2_bytes", "f4"), ("hbm_read_bytes", "f4"), ("hbm_write_bytes", "f4")])
TIMES = np.dtype(
    [
        ("issue_ns", "f8"),
        ("start_ns", "f8"),
        ("end_ns", "f8"),
        ("scalar_ns", "f4"),
        ("busy_ns", "f4"),
    ]
)
MICRO_OP = np.dtype(
    [
        ("sources", "u4", 4),
        ("address", "u4"),
        ("latency_cycles", "f4"),
        ("banks", "u2"),
        ("port", "u1"),
        ("cycles", "u1"),
        ("loop", "u1"),
        ("holds", "u1"),
    ],
    align=True,
)
FUNCTION_CYCLES = np.dtype([("total", "f8"), ("chain", "f8"), ("conflict", "f8")])

VECTOR_CONSTANTS = (
    "vf_call_cycles",
    "dispatch_width",
    "issue_queue_entries",
    "forwarding_cycles",
    "loop_entry_cycles",
    "bank_conflict_cycles",
)
PIPE_CONSTANTS = (
    "cores",
    "clock_ghz",
    "code_fetch_ns",
    "core_start_ns",
    "pipe_queue_entries",
    "scalar_issue_cycles",
    "scalar_call_cycles",
    "scalar_access_cycles",
    "flag_cycles",
    "dma_setup_ns",
    "dma_window_bytes",
    "core_read_gb_per_s",
    "core_write_gb_per_s",
    "l2_gb_per_s",
    "l2_latency_ns",
    "hbm_gb_per_s",
    "hbm_latency_ns",
    "hbm_write_cost",
    "hbm_queueing_ns",
    "hbm_write_queueing_ns",
    "hbm_load_window_ns",
    "hbm_load_limit",
)

# Without contraction, every machine rounds alike.
_FLAGS = ("-std=c++20", "-O2", "-ffp-contract=off", "-fPIC", "-shared")
_BUILD_TIMEOUT_S = 900


class Engine:
    def __init__(self, library: Path) -> None:
        self._library = ctypes.CDLL(str(library))
        self._library.kf_l2_create.restype = ctypes.c_void_p
        self._library.kf_pipes_run.restype = ctypes.c_bool

    def call(self, function: str, *arguments: int | NDArray[Any]) -> Any:
        """Every argument of the library is a pointer or a 64-bit integer."""
        words = [
            ctypes.c_void_p(a.ctypes.data if isinstance(a, np.ndarray) else a) for a in arguments
        ]
        return getattr(self._library, function)(*words)

    def schedule(
        self, chip: Chip, ops: Records, starts: NDArray[np.intp]
    ) -> tuple[Records, NDArray[np.float32]]:
        """The cycles of each vector function, and each instruction's share of them."""
        cycles = np.empty(len(starts) - 1, FUNCTION_CYCLES)
        charged = np.empty(len(ops), np.float32)
        constants = _values(chip, VECTOR_CONSTANTS)
        self.call("kf_vector_run", constants, ops, starts, len(cycles), cycles, charged)
        return cycles, charged

    def run_pipes(
        self,
        chip: Chip,
        events: Records,
        starts: NDArray[np.intp],
        traffic: Records,
        vector_cycles: NDArray[np.float32],
    ) -> Records | None:
        """The times of every event, or None if some core would wait for ever."""
        times = np.empty(len(events), TIMES)
        inputs = (_values(chip, PIPE_CONSTANTS), events, starts, len(starts) - 1, traffic)
        return times if self.call("kf_pipes_run", *inputs, vector_cycles, times) else None


class L2:
    """What the cache holds. It starts cold."""

    def __init__(self, engine: Engine, size_bytes: int) -> None:
        self._engine = engine
        self._handle = engine.call("kf_l2_create", size_bytes)
        weakref.finalize(self, engine.call, "kf_l2_destroy", self._handle)
        self._kernels: set[str] = set()

    def fetch_code(self, kernel: str) -> bool:
        """Whether a kernel's code has to come from HBM, as it does the first time."""
        cold = kernel not in self._kernels
        self._kernels.add(kernel)
        return cold

    def forget(self, address: int, size_bytes: int) -> None:
        self._engine.call("kf_l2_forget", self._handle, address, size_bytes)

    def run(self, events: Records, starts: NDArray[np.intp], cores: int) -> Records:
        """The traffic of every event."""
        traffic = np.zeros(len(events), TRAFFIC)
        blocks = len(starts) - 1
        self._engine.call("kf_l2_run", self._handle, events, starts, blocks, cores, traffic)
        return traffic


def load_engine(builds: BuildCache, launcher: Launcher, compiler: Sequence[str | Path]) -> Engine:
    """Builds the library on first use. `compiler` is the start of a C++ compiler's command."""
    folder = Path(kernelfarm_native.__file__).parent / "ascend_timing"
    sources = sorted(folder.glob("*.cpp"))
    texts = [path.read_bytes() for path in [*sources, *sorted(folder.glob("*.h"))]]
    key = key_of("ascend timing", *map(str, compiler), *_FLAGS, *texts)
    with builds.entry(key, launcher.cancelled) as entry:
        library = entry.folder / "timing.so"
        if not entry.cached:
            argv = [*compiler, *_FLAGS, *sources, "-o", library]
            built = launcher.run(Command(argv, entry.folder, _BUILD_TIMEOUT_S, trusted=True))
            if not built.exit.ok:
                raise JobError(
                    pb.ERROR_KIND_INFRASTRUCTURE,
                    f"{compiler[0]} could not build the timing model; install g++ 12 or newer:\n"
                    + built.stderr.decode(errors="replace"),
                )
    return Engine(library)


def _values(chip: Chip, names: Sequence[str]) -> NDArray[np.float64]:
    return np.array([chip[name] for name in names], np.float64)
