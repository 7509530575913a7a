"""Phones for tests: an adb server and any number of adbds, in a network namespace of their own.

The namespace has nothing but loopback, so nothing outside can reach them, and they cannot reach
the user's own adb server or phones. Whatever needs the phones runs inside it too.
"""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import adbutils

import kernelfarm as kf
from phone_rig.parts import parts
from phone_rig.phone import Phone, wait_for

__all__ = ["Rig", "wait_for"]

ADB = str(Path(adbutils.__file__).parent / "binaries/adb")
ADB_PORT = 15037
KERNELFARM = [sys.executable, "-c", "import kernelfarm.cli; kernelfarm.cli.main()"]

# Process 1 of the namespaces waits on its stdin, so everything in them ends with the tests.
_HOLD = """
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up || exit
[ ! -d /dev/bus/usb ] || mount -t tmpfs none /dev/bus/usb || exit
echo ready
read -r nothing
"""


class Rig(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.parts = parts()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="rig-")))
        self._ports = itertools.count(15555)
        self._children = []
        self.callback(lambda: [child.wait() for child in self._children])
        unshare = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork"]
        holder = subprocess.Popen(
            [*unshare, "--mount-proc", "--kill-child", "sh", "-c", _HOLD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.enter_context(holder)
        assert holder.stdout.readline() == b"ready\n", "the rig needs user namespaces and iproute2"
        self._enter = ["nsenter", f"--target={holder.pid}", "--user", "--net", "--mount"]
        self._enter += [f"--pid=/proc/{holder.pid}/ns/pid_for_children", "--preserve-credentials"]
        self.environment = {
            "KERNELFARM_ADB": f"127.0.0.1:{ADB_PORT}",
            "ANDROID_ADB_SERVER_PORT": str(ADB_PORT),
            "ADBUTILS_ADB_PATH": ADB,
            "ANDROID_USER_HOME": str(self.folder),
            "ADB_MDNS": "0",
            "ADB_EMU": "0",
        }
        self.adb("start-server")

    def _inside(self, argv, environment):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ADB_", "ANDROID_"))}
        return {
            "args": [*self._enter, f"--wd={self.folder}", *argv],
            "env": inherited | self.environment | (environment or {}),
            "stdin": subprocess.DEVNULL,
        }

    def run(self, argv, environment=None):
        return subprocess.run(**self._inside(argv, environment), capture_output=True, text=True)

    def start(self, argv, log, environment=None):
        with (self.folder / log).open("ab") as file:
            child = subprocess.Popen(**self._inside(argv, environment), stdout=file, stderr=file)
        self._children.append(child)
        return child

    def log(self, name):
        return (self.folder / name).read_text(errors="replace")

    def adb(self, *words):
        return self.run([ADB, *words], {"HOME": str(self.folder)}).stdout

    def kernelfarm(self, *words, environment=None):
        """The command, in local mode."""
        return self.run([*KERNELFARM, *map(str, words)], environment)

    def phone(self, **traits):
        phone = Phone(self, next(self._ports), **traits)
        phone.plug()
        return phone

    def farm(self):
        """A coordinator and a sandboxed agent inside, and a client outside, over a socket file."""
        state, address = ["--state", self.folder / "farm"], f"unix:{self.folder}/farm.socket"
        agent_token, client_token = (
            self.kernelfarm("token", "create", role, "--role", role, *state).stdout.strip()
            for role in ("agent", "admin")
        )
        self.start([*KERNELFARM, "serve", "--listen", address, *state], "serve.log")
        wait_for((self.folder / "farm.socket").exists, "the coordinator")
        agent = [*KERNELFARM, "agent", "--farm", address, "--name", "rig", "--no-warm"]
        self.start(agent, "agent.log", {"KERNELFARM_TOKEN": agent_token})
        self.client_environment = {"KERNELFARM_URL": address, "KERNELFARM_TOKEN": client_token}
        farm = self.enter_context(kf.connect(address, client_token))
        wait_for(farm.devices, "the agent")
        return farm
