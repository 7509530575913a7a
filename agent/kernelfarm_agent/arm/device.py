"""What the back end needs of a phone, of qemu and of the host."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from kernelfarm_agent.arm.description import Description, clang_names
from kernelfarm_agent.arm.transport import Transport
from kernelfarm_agent.backend import JobError, Task
from kernelfarm_agent.toolchain.targets import ABIS, Abi, Target
from kernelfarm_protos import pb


@dataclass(frozen=True)
class Pace:
    """How long to warm up and to cool down. A phone's governor is slower than a server's."""

    min_warmup_ms: int
    round_warmup_ms: int
    """For each of the many short runs in which several calls take turns."""
    cool_down_s: float


class Counter:
    """Counts the instructions of the run inside its `with` block. This one counts none."""

    apart = False
    """Whether a kernel is counted in a run of its own, with the supervisor outside the count."""

    def __init__(self) -> None:
        self.options: list[str] = []
        """For the emulator."""
        self.by_function: dict[str, int] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


class Device(ABC):
    id: str
    description: Description
    system: str
    """As in `Target`."""
    default_libc = "musl"
    lasting_limits: frozenset[str] = frozenset()
    """Signs of throttling that cooling down did not change: some makers cap a core for good."""
    pace = Pace(min_warmup_ms=50, round_warmup_ms=5, cool_down_s=0.5)

    @abstractmethod
    def message(self) -> pb.Device: ...

    @abstractmethod
    def lease(self, task: Task) -> AbstractContextManager[Transport]:
        """Sole use of the device, for as long as the block lasts."""

    @abstractmethod
    def status(self) -> pb.DeviceStatus: ...

    def thermal_status(self) -> int:
        """Android's, from 0 (not throttling) to 6."""
        return 0

    def emulator(self, target: Target) -> Sequence[str]:
        """The words that go before an executable."""
        return ()

    def counter(self, task: Task, target: Target, executable: Path, kernel: bool) -> Counter:
        """`kernel` says that the executable holds the runner, and is no whole program."""
        return Counter()

    def features(self, abi: Abi, required: frozenset[str]) -> frozenset[str]:
        """Those to build for."""
        return self.description.features

    def target(self, options: pb.Options, requires: Iterable[str], abi: str = "") -> Target:
        abis = self.description.abis
        chosen = abi or options.abi or abis[0]
        if chosen not in abis:
            raise JobError(
                pb.ERROR_KIND_INVALID, f"{self.id} runs {' and '.join(abis)} code, not {chosen}"
            )
        required = clang_names(requires)
        if missing := required - self.description.features:
            raise JobError(
                pb.ERROR_KIND_NO_DEVICE,
                f"{self.id} lacks the CPU features {', '.join(sorted(missing))}",
            )
        libc = options.libc or self.default_libc
        if libc not in ("musl", "glibc", "ndk"):
            raise JobError(pb.ERROR_KIND_INVALID, f"libc is {libc!r}; choose musl, glibc or ndk")
        return Target(ABIS[chosen], libc, self.features(ABIS[chosen], required), self.system)
