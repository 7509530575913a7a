"""ARM code under qemu-user: no times, but exact counts of instructions."""

import collections
import contextlib
import functools
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from kernelfarm_agent.arm.description import Description
from kernelfarm_agent.arm.device import Counter, Device
from kernelfarm_agent.arm.transport import LocalTransport, Transport
from kernelfarm_agent.backend import Context, JobError, Task
from kernelfarm_agent.launcher import Command
from kernelfarm_agent.toolchain import symbols, sysroot
from kernelfarm_agent.toolchain.builder import run_trusted, runner_version
from kernelfarm_agent.toolchain.cache import key_of
from kernelfarm_agent.toolchain.compilers import RUNNER_SOURCES
from kernelfarm_agent.toolchain.targets import ARM32, ARM64, Abi, Target
from kernelfarm_protos import pb

_ARMV7 = frozenset({"neon", "vfpv4", "idiv"})
_NEOVERSE_N1 = _ARMV7 | {"crc", "aes", "sha2", "lse", "rdm", "rcpc", "fp16", "dotprod"}
_CPUS = {ARM64: ("neoverse-n1", _NEOVERSE_N1), ARM32: ("cortex-a15", _ARMV7)}
_ON_REQUEST = frozenset({"sha3", "fp16fml", "i8mm", "bf16", "sve", "sve2", "sme", "fcma"})
"""A call that requires one of these runs on qemu's `max` CPU."""


def _find(abi: Abi) -> str | None:
    name = f"qemu-{abi.architecture}"
    return shutil.which(name) or shutil.which(f"{name}-static")


class Qemu(Device):
    id = "qemu"
    system = "none"

    def __init__(self, context: Context) -> None:
        self._context = context
        self._programs = {abi: program for abi in _CPUS if (program := _find(abi))}
        details = {"model": "qemu", "cpu": "neoverse-n1"}
        # Those of the Neoverse N1, for kernels that block for the caches.
        details |= {"l1d_bytes": str(64 << 10), "l2_bytes": str(1 << 20)}
        abis = tuple(abi.name for abi in self._programs or _CPUS)
        self.description = Description(abis, _NEOVERSE_N1 | _ON_REQUEST, (), True, details)

    def message(self) -> pb.Device:
        device = pb.Device(id=self.id, kind="qemu", attributes=self.description.attributes())
        device.state = pb.DEVICE_STATE_IDLE if self._programs else pb.DEVICE_STATE_OFFLINE
        if not self._programs:
            device.reason = (
                "qemu-aarch64 is missing: install the package qemu-user, and start again"
            )
        return device

    @contextlib.contextmanager
    def lease(self, task: Task) -> Iterator[Transport]:
        transport = LocalTransport(task)
        for program in self._programs.values():
            transport.put(Path(program))
        yield transport

    def status(self) -> pb.DeviceStatus:
        raise JobError(pb.ERROR_KIND_INVALID, "qemu has no cores or sensors to read")

    def features(self, abi: Abi, required: frozenset[str]) -> frozenset[str]:
        return _CPUS[abi][1] | required

    def emulator(self, target: Target) -> Sequence[str]:
        cpu, features = _CPUS[target.abi]
        return [self._programs[target.abi], "-cpu", cpu if target.features <= features else "max"]

    def counter(self, task: Task, target: Target, executable: Path, folder: Path) -> Counter | None:
        program = self._programs[target.abi]
        stat = os.stat(program)
        key = key_of("qemu plugin", runner_version(), program, f"{stat.st_size} {stat.st_mtime}")
        with self._context.builds.entry(key, task.launcher.cancelled) as entry:
            if not entry.cached:
                _build_plugin(task, program, entry.folder)
        if (entry.folder / "plugin.so").exists():
            shutil.copyfile(entry.folder / "plugin.so", folder / "plugin.so")
            return _PluginCounter(executable, folder)
        return _LogCounter(executable, folder)


def _build_plugin(task: Task, program: str, folder: Path) -> None:
    """Leaves no plugin where this qemu cannot load one, as its static builds cannot."""

    def ask(*options: str) -> str:
        done = task.launcher.run(Command([program, *options], folder, 60, trusted=True))
        return (done.stdout + done.stderr).decode(errors="replace")

    major = re.search(r"version (\d+)", ask("--version"))
    version = 1 if major and int(major[1]) < 9 else 2
    argv = [str(sysroot.zig()), "clang", "--no-default-config", "-O2", "-shared", "-fPIC"]
    argv += ["-ffreestanding", "-nostdlib", f"-isystem{sysroot.zig().parent / 'lib/include'}"]
    argv += [f"--ld-path={sysroot.write_linker(folder)}", f"-DPLUGIN_VERSION={version}"]
    argv += ["-mno-outline-atomics", "-Qunused-arguments", "-Wno-option-ignored"]
    run_trusted(
        task.launcher, [*argv, str(RUNNER_SOURCES / "qemu_plugin.c"), "-o", "plugin.so"], folder
    )
    # Plugins load before the guest, so a complaint about the guest alone means success.
    if "plugin" in ask("-plugin", "./plugin.so,begin=0,end=0,report=x", "ld").lower():
        (folder / "plugin.so").unlink()


@functools.lru_cache(maxsize=16)
def _symbols(executable: Path, version: int) -> symbols.Symbols:
    return symbols.load(executable)


class _BlockCounter(Counter):
    def __init__(self, executable: Path, folder: Path) -> None:
        self._symbols = _symbols(executable, executable.stat().st_ino)
        self._begin, self._end = (
            self._symbols.addresses[f"kfr_call_{x}"] for x in ("begins", "ends")
        )
        self._report = folder / "blocks"

    def _by_function(self, instructions: Mapping[int, int]) -> dict[str, int]:
        """From the instructions that ran in the block at each address."""
        totals: collections.Counter[str] = collections.Counter()
        for address, count in instructions.items():
            function = self._symbols.function_at(address)
            totals[function.symbol if function else "(shared libraries)"] += count
        return dict(totals)


class _PluginCounter(_BlockCounter):
    def __init__(self, executable: Path, folder: Path) -> None:
        super().__init__(executable, folder)
        self.options = ["-plugin", f"./plugin.so,begin={self._begin},end={self._end},report=blocks"]

    def by_function(self) -> dict[str, int]:
        instructions: collections.Counter[int] = collections.Counter()
        for line in self._report.read_bytes().splitlines():
            address, length, runs = map(int, line.split())
            instructions[address] += length * runs
        return self._by_function(instructions)


class _LogCounter(_BlockCounter):
    """Reads qemu's log of every block that it translates and runs: slow, but always there."""

    _LINE = re.compile(rb"Trace \d+: \S+ \[\w+/(\w+)/|0x([0-9a-f]+):  |(IN:)")

    def __init__(self, executable: Path, folder: Path) -> None:
        super().__init__(executable, folder)
        self.options = ["-d", "in_asm,exec,nochain", "-D", self._report.name]

    def by_function(self) -> dict[str, int]:
        lengths: dict[int, int] = {}
        running: collections.Counter[int] = collections.Counter()
        counted, block = running.copy(), None
        with self._report.open("rb") as log:
            for match in filter(None, map(self._LINE.match, log)):
                if match[3]:
                    block = None
                elif match[2]:
                    if block is None:
                        block = int(match[2], 16)
                        lengths[block] = 0
                    lengths[block] += 1
                elif (address := int(match[1], 16)) == self._begin:
                    running.clear()
                elif address == self._end:
                    counted = running.copy()
                else:
                    running[address] += lengths.get(address, 0)
        self._report.unlink()
        return self._by_function(counted)
