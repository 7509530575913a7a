"""`kernelfarm doctor`. It asks the farm, so it checks the machines that would run the jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import typer
from rich.text import Text

from kernelfarm.calls import Call
from kernelfarm.cli.follow import follow
from kernelfarm.cli.output import FAILED, JsonOption, console, print_json
from kernelfarm.cli.session import FarmOption, open_farm
from kernelfarm.errors import FarmError
from kernelfarm.farm import Farm
from kernelfarm.kernel import Kernel
from kernelfarm.options import Options
from kernelfarm.program import Program
from kernelfarm.results.convert import to_json
from kernelfarm.results.records import Device
from kernelfarm.results.result import SCHEMA

_LOW_DISK_BYTES = 512 << 20
_LOW_BATTERY_PERCENT = 20
_WAIT_S = 10
_STYLES = {"ok": "green", "note": "yellow", "problem": "red"}


@dataclass(frozen=True)
class Check:
    subject: str
    state: Literal["ok", "note", "problem"]
    """A note is something that works less well than it could, or that only some jobs need."""
    message: str


def _tools(host: Device, has_phones: bool) -> Iterator[Check]:
    """An agent lists its tools among the attributes of its `host`."""
    tools, on = host.attributes, host.id.removesuffix("host")
    adb = tools.get("adb", "off")
    if adb == "off":
        yield Check(f"{on}adb", "note", "turned off: unset KERNELFARM_ADB to use phones")
    elif adb.startswith("error: "):
        advice = "run `adb start-server`, or name the right server in KERNELFARM_ADB"
        yield Check(f"{on}adb", "problem", f"{adb.removeprefix('error: ')}; {advice}")
    elif has_phones:
        yield Check(f"{on}adb", "ok", f"the server at {adb}")
    else:
        advice = "turn on USB debugging in its developer options, and use a data cable"
        yield Check(f"{on}adb", "note", f"the server at {adb} sees no phone: {advice}")
    yield Check(f"{on}compiler", "ok", f"clang from zig {tools.get('zig')}")
    if "ndk" in tools:
        yield Check(f"{on}ndk", "ok", tools["ndk"])
    else:
        yield Check(f"{on}ndk", "note", 'none: set ANDROID_NDK if jobs ask for libc="ndk"')
    if tools.get("cmake") == "true":
        yield Check(f"{on}cmake", "ok", "installed")
    else:
        yield Check(f"{on}cmake", "note", "none: install `cmake` and `make` for CMake projects")


def _health(farm: Farm, device: Device) -> Iterator[Check]:
    try:
        status = farm.inspect(device.id)
    except FarmError as error:
        yield Check(device.id, "problem", str(error))
        return
    if status.free_bytes is not None and status.free_bytes < _LOW_DISK_BYTES:
        yield Check(device.id, "note", f"only {status.free_bytes >> 20} MiB are free: delete files")
    if status.battery_percent is not None and status.battery_percent < _LOW_BATTERY_PERCENT:
        message = f"the battery is at {status.battery_percent:.0f}%, which may slow it: charge it"
        yield Check(device.id, "note", message)
    if status.thermal_status:
        yield Check(device.id, "note", "it is throttling: let it cool down before you measure")
    if device.attributes.get("perf_harden") == "1":
        advice = "`adb shell setprop security.perf_harden 0` allows them until it restarts"
        yield Check(device.id, "note", f"the CPU's counters are forbidden: {advice}")


def _trial(farm: Farm, device: Device) -> Check:
    call: Call
    if device.kind in ("android", "qemu", "host"):
        call = Kernel({"twice.c": "int twice(int x) { return 2 * x; }"})(21).expect(value=42)
    else:
        call = Program({"empty.cpp": "int main() { return 0; }"})
    job = farm.submit(call, device, options=Options(once=True, max_wait_s=_WAIT_S))
    with job._cancelled_on_interrupt():
        follow(job, show_text=False, title=device.id)
    if error := job.result().error:
        busy = error.kind == "no_device"
        return Check(device.id, "note" if busy else "problem", error.message)
    return Check(device.id, "ok", "it built and ran a test job")


def _checks(farm: Farm, quick: bool) -> Iterator[Check]:
    devices = farm.devices()
    if not devices:
        yield Check("farm", "problem", "it has no device: start `kernelfarm agent`")
    for host in (d for d in devices if d.kind == "host" and d.state != "offline"):
        yield from _tools(host, any(d.kind == "android" and d.agent == host.agent for d in devices))
    for device in devices:
        if device.state == "offline":
            yield Check(device.id, "problem", device.reason)
            continue
        if device.kind in ("android", "host"):
            yield from _health(farm, device)
        if quick or device.state != "idle":
            yield Check(device.id, "ok", device.state)
        else:
            yield _trial(farm, device)


def doctor(
    quick: Annotated[
        bool, typer.Option("--quick", help="Run no test job; the first takes minutes to build.")
    ] = False,
    as_json: JsonOption = False,
    farm: FarmOption = None,
) -> None:
    """Check adb, the compilers, qemu and each phone, and say what to do about any problem."""
    checks = []
    with open_farm(farm) as opened:
        for check in _checks(opened, quick):
            checks.append(check)
            if not as_json:
                state = (f"{check.state:<8}", _STYLES[check.state])
                line = Text.assemble(state, (check.subject, "bold"), f": {check.message}")
                console.print(line, soft_wrap=True)
    if as_json:
        print_json({"schema": SCHEMA, "checks": to_json(checks)})
    if any(check.state == "problem" for check in checks):
        raise typer.Exit(FAILED)
