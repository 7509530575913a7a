"""The two compilers: the clang inside zig, and the NDK's."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import kernelfarm_native
from kernelfarm_agent.backend import Context, JobError
from kernelfarm_agent.launcher import Launcher
from kernelfarm_agent.toolchain import sysroot
from kernelfarm_agent.toolchain.targets import ARM32, Target, host_glibc
from kernelfarm_protos import pb

RUNNER_SOURCES = kernelfarm_native.ROOT / "runner"
NDK_API_LEVEL = 24
NDK_VARIABLES = ("ANDROID_NDK", "ANDROID_NDK_HOME", "ANDROID_NDK_ROOT")

_NEWEST_GLIBC = (2, 36)
# 16 KB pages are coming to phones. musl gives threads the stack that the executable names.
_LAYOUT = "-Wl,--gc-sections,-z,now,-z,max-page-size=65536,-z,stack-size=8388608"
_MISSING_RUNTIMES = {"-fopenmp": "OpenMP", "-lomp": "OpenMP", "-lgomp": "OpenMP"}


@dataclass(frozen=True)
class Driver:
    """The words of a compiler's commands. User flags and inputs go between `link` and `tail`."""

    c: list[str]
    cxx: list[str]
    bare_link: list[str]
    """Links with no start file and no library."""
    link: list[str]
    tail: list[str]
    readable: list[Path]


class Compiler(ABC):
    name: str
    target: Target

    @abstractmethod
    def driver(self, launcher: Launcher, cxx_library: bool) -> Generator[str, None, Driver]:
        """Yields a word on progress before slow work."""

    def adapt(self, flags: Sequence[str]) -> list[str]:
        """The user's flags, without those that cannot apply."""
        # Signatures and crash reports need the debug information, and the runner an executable.
        dropped = ["-g0", "-g1", "-s", "-c", "-S", "-shared"]
        floats = () if self.target.abi == ARM32 else ("-mfpu=", "-mfloat-abi=")
        return [flag for flag in flags if flag not in dropped and not flag.startswith(floats)]


class Zig(Compiler):
    def __init__(self, context: Context, target: Target) -> None:
        self.name = f"clang from zig {sysroot.zig_version()}"
        self.target = target
        self._context = context

    @property
    def triple(self) -> str:
        abi = self.target.abi
        if self.target.libc == "musl":
            return f"{abi.architecture}-linux-musl{abi.suffix}"
        own = host_glibc() if self.target.system == "host" else None
        major, minor = min(own or _NEWEST_GLIBC, _NEWEST_GLIBC)
        return f"{abi.debian_triple}.{major}.{minor}"

    def driver(self, launcher: Launcher, cxx_library: bool) -> Generator[str, None, Driver]:
        root = yield from sysroot.prepare(self._context, launcher, self.triple, cxx_library)
        clang = [str(sysroot.zig()), "clang", "--no-default-config"]
        shims = f"-isystem{RUNNER_SOURCES / 'include'}"
        bare_link = [*clang, *root.c_flags, f"--ld-path={root.folder / 'ld'}", "-nostdlib"]
        # The sysroot keeps the agent's own libraries out of the search path.
        bare_link += ["-Qunused-arguments", "-no-pie", f"--sysroot={root.folder}"]
        start = str(root.folder / "crt1.o")
        return Driver(
            c=[*clang, *root.c_flags, shims, "-fPIE"],
            cxx=[*clang, *root.cxx_flags, shims, "-fPIE"],
            bare_link=bare_link,
            link=[*bare_link, *root.link_flags, _LAYOUT, f"-L{root.folder}", start],
            tail=["-Wl,--as-needed", *(str(root.folder / name) for name in root.libraries)],
            readable=[root.folder, sysroot.zig().parent],
        )

    def adapt(self, flags: Sequence[str]) -> list[str]:
        for flag in flags:
            missing = _MISSING_RUNTIMES.get(flag.partition("=")[0])
            if flag.startswith("-fsanitize=") and not any("-fsanitize-trap" in f for f in flags):
                missing = "the sanitizers"
            if missing:
                raise JobError(
                    pb.ERROR_KIND_INVALID,
                    f"{flag} needs a library for {missing}, which the default compiler lacks: "
                    'remove it (pthreads work), or build with the NDK: libc="ndk"',
                )
        # The libraries pass floats in registers, so the NDK's habit would garble every call.
        kept = (flag for flag in super().adapt(flags) if flag not in ("-pie", "-static-libstdc++"))
        return ["-mfloat-abi=hard" if flag == "-mfloat-abi=softfp" else flag for flag in kept]


class Ndk(Compiler):
    def __init__(self, target: Target) -> None:
        root = find_ndk()
        found = sorted(root.glob("toolchains/llvm/prebuilt/*/bin/clang")) if root else []
        if not root or not found:
            raise JobError(
                pb.ERROR_KIND_INVALID,
                "the job asks for the NDK, and the agent has none: set ANDROID_NDK to the folder "
                "of an NDK (r23 or later) where the agent runs, or leave `libc` out",
            )
        if target.system == "host":
            raise JobError(pb.ERROR_KIND_INVALID, "the NDK builds for phones and qemu, not `host`")
        self.name = f"clang from NDK {ndk_version(root)}"
        self.target = target
        self.root = root
        self._clang = found[0]

    def driver(self, launcher: Launcher, cxx_library: bool) -> Generator[str, None, Driver]:
        yield from ()
        target = f"--target={self.target.abi.ndk_triple}{NDK_API_LEVEL}"
        c, cxx = ([f"{self._clang}{plus}", target, "-fPIE"] for plus in ("", "++"))
        # qemu has no Android loader.
        linkage = "-pie" if self.target.system == "android" else "-static"
        link = [*(cxx if cxx_library else c), "-Qunused-arguments", linkage, _LAYOUT]
        return Driver(
            c=c,
            cxx=cxx,
            bare_link=[*c, "-Qunused-arguments", "-nostdlib", "-static"],
            link=[*link, "-static-libstdc++", "-static-openmp"],
            tail=["-lm"],
            readable=[self.root],
        )


def find_ndk() -> Path | None:
    names = (os.environ.get(variable) for variable in NDK_VARIABLES)
    return next((Path(name).resolve() for name in names if name and os.path.isdir(name)), None)


def ndk_version(root: Path) -> str:
    properties = root / "source.properties"
    text = properties.read_text() if properties.is_file() else ""
    return match[1] if (match := re.search(r"Pkg\.Revision\s*=\s*(\S+)", text)) else root.name


def choose(context: Context, target: Target) -> Compiler:
    return Ndk(target) if target.libc == "ndk" else Zig(context, target)
