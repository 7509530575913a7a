"""A sandbox that is set up before its one command is known."""

import contextlib
import os
import select
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernelfarm_agent.processes import kill_group, spawn
from kernelfarm_agent.sandbox import Sandbox


class Standby:
    """A shell waits inside, and replaces itself with the command."""

    def __init__(self, sandbox: Sandbox, folder: Path, shelf: Path) -> None:
        argv = [*sandbox.prefix(folder, [shelf], [folder]), "/bin/sh"]
        self._process: subprocess.Popen[bytes] | None = spawn(
            argv, folder, confined=True, stdin=subprocess.PIPE
        )

    def start(
        self, argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str]
    ) -> subprocess.Popen[bytes] | None:
        """None if it is spent, or if the command is too long to hand over without blocking."""
        process = self._process
        if process is None or process.poll() is not None:
            return None
        exports = (["export", f"{name}={value}"] for name, value in env.items())
        steps = [["cd", str(cwd)], *exports, ["exec", *map(str, argv)]]
        script = os.fsencode(" && ".join(map(shlex.join, steps)) + " </dev/null\n")
        if len(script) > select.PIPE_BUF or b"\0" in script:
            return None
        assert process.stdin
        self._process = None
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(script)
        return process

    def close(self) -> None:
        if self._process:
            with self._process:
                if self._process.poll() is None:
                    kill_group(self._process)
