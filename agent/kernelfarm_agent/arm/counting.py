"""Counts the instructions that qemu runs: with a plugin if it can load one, else from its log."""

import collections
import functools
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from kernelfarm_agent.arm.device import Counter
from kernelfarm_agent.backend import Context, Task
from kernelfarm_agent.launcher import Command
from kernelfarm_agent.toolchain import symbols, sysroot
from kernelfarm_agent.toolchain.builder import run_trusted, runner_version
from kernelfarm_agent.toolchain.cache import key_of
from kernelfarm_agent.toolchain.compilers import RUNNER_SOURCES

_LOG_LINE = re.compile(rb"Trace \d+: \S+ \[\w+/([0-9a-f]+)/|0x([0-9a-f]+):  |(IN:)")


def plugin_for(context: Context, task: Task, qemu: str) -> Path | None:
    """None where this qemu cannot load one, as its static builds cannot."""
    stat = os.stat(qemu)
    key = key_of("qemu plugin", runner_version(), qemu, f"{stat.st_size} {stat.st_mtime}")
    with context.builds.entry(key, task.launcher.cancelled) as entry:
        if not entry.cached:
            _build_plugin(task, qemu, entry.folder)
    return plugin if (plugin := entry.folder / "plugin.so").exists() else None


def _build_plugin(task: Task, qemu: str, folder: Path) -> None:
    def ask(*options: str) -> str:
        done = task.launcher.run(Command([qemu, *options], folder, 60, trusted=True))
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
    """For a kernel it counts between two labels in the runner; for a program, everything."""

    def __init__(self, task: Task, executable: Path, kernel: bool) -> None:
        super().__init__()
        self._symbols = _symbols(executable, executable.stat().st_mtime_ns)
        labels = ("kfr_call_begins", "kfr_call_ends")
        self._begin, self._end = (self._symbols.addresses[name] if kernel else 0 for name in labels)
        self._folder = Path(tempfile.mkdtemp(prefix="count-", dir=task.folder))

    def _attribute(self, instructions: Mapping[int, int]) -> None:
        """From the instructions that ran in the block at each address."""
        totals: collections.Counter[str] = collections.Counter()
        for address, count in instructions.items():
            function = self._symbols.function_at(address)
            totals[function.symbol if function else "(elsewhere)"] += count
        self.by_function = dict(totals)


class PluginCounter(_BlockCounter):
    def __init__(self, task: Task, executable: Path, kernel: bool, plugin: Path) -> None:
        super().__init__(task, executable, kernel)
        self._report = self._folder / "blocks"
        copy = shutil.copy(plugin, self._folder)
        words = [
            f"file={copy}",
            f"begin={self._begin}",
            f"end={self._end}",
            f"report={self._report}",
        ]
        self.options = ["-plugin", ",".join(word.replace(",", ",,") for word in words)]

    def __exit__(self, *exception: object) -> None:
        instructions: collections.Counter[int] = collections.Counter()
        text = self._report.read_bytes() if self._report.is_file() else b""
        for address, length, runs in re.findall(rb"(\d+) (\d+) (\d+)\n", text):
            instructions[int(address)] += int(length) * int(runs)
        self._attribute(instructions)


class LogCounter(_BlockCounter):
    """Reads of every block that qemu translates and runs, from a pipe: it would fill a disk."""

    apart = True  # the log does not say which process a line is from

    def __enter__(self) -> None:
        pipe = self._folder / "log"
        os.mkfifo(pipe)
        self.options = ["-d", "in_asm,exec,nochain", "-D", str(pipe)]
        self._writer = os.open(pipe, os.O_RDWR)  # keeps the pipe open until the run is over
        self._reader = threading.Thread(target=self._read, args=[pipe.open("rb")], daemon=True)
        self._reader.start()

    def __exit__(self, *exception: object) -> None:
        os.close(self._writer)
        self._reader.join()

    def _read(self, log: IO[bytes]) -> None:
        lengths: dict[int, int] = {}
        running: collections.Counter[int] = collections.Counter()
        counted, block = running, None
        with log:
            for match in filter(None, map(_LOG_LINE.match, log)):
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
        self._attribute(counted)
