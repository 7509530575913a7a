"""Traces each program once on a local farm, and has a child process fit the chip to the traces."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import kernelfarm
from kernelfarm.calibration.table import Entry
from kernelfarm.calls import ASCEND_DEVICE
from kernelfarm.farm import Farm
from kernelfarm.options import Options, chip_file
from kernelfarm.program import Program

_KEEP_TRACES = "KERNELFARM_KEEP_TRACES"
# The model is the agent's code, which a client does not import.
_FITTER = "kernelfarm_agent.ascend.timing.calibration"


@dataclass(frozen=True)
class Request:
    name: str
    chip: str | None
    fit: bool
    fresh: bool
    hold: Sequence[str]
    leave_out: bool
    timeout_s: float


def calibrate(
    entries: Sequence[Entry], request: Request, progress: Callable[[str], None]
) -> dict[str, Any]:
    """The new chip file's text, its fitted constants, and a row for each measurement."""
    if request.leave_out and len({entry.family for entry in entries}) < 2:
        raise ValueError("leaving a family out needs two or more: fill in the column `family`")
    options = Options(chip=request.chip)
    with tempfile.TemporaryDirectory(prefix="kernelfarm-calibrate-") as scratch:
        cases = []
        traced: dict[Entry, list[Path]] = {}
        with kernelfarm.local() as farm:
            for number, entry in enumerate(entries, 1):
                progress(f"tracing {entry.name} ({number} of {len(entries)})")
                recipe = replace(entry, where="", name="", family="", measurements=(), launches=0)
                if recipe not in traced:
                    folder = Path(scratch, str(number))
                    traced[recipe] = _trace(farm, entry, options, request.timeout_s, folder)
                cases.append(_case(entry, traced[recipe]))
        own_file = chip_file(options)
        document = asdict(request) | {"cases": cases, "chip_file": own_file and str(own_file)}
        path = Path(scratch, "request.json")
        path.write_text(json.dumps(document), "utf-8")
        return _fit(path, progress)


@contextlib.contextmanager
def _keeping_traces(folder: Path) -> Iterator[None]:
    before = os.environ.get(_KEEP_TRACES)
    os.environ[_KEEP_TRACES] = str(folder)
    try:
        yield
    finally:
        del os.environ[_KEEP_TRACES]
        if before is not None:
            os.environ[_KEEP_TRACES] = before


def _trace(
    farm: Farm, entry: Entry, options: Options, timeout_s: float, folder: Path
) -> list[Path]:
    folder.mkdir()
    program = Program(
        [entry.program, *entry.sources],
        args=entry.args,
        defines=dict(entry.defines),
        flags=entry.flags,
        include=entry.include,
        files=entry.files,
        before=entry.before or None,
    )
    with _keeping_traces(folder):
        result = farm.run(
            program, device=ASCEND_DEVICE, options=options, timeout=timeout_s, check=False
        )
    if result.error:
        raise ValueError(f"{entry.where}: {entry.name} failed: {result.error.message}")
    if not result.launches:
        raise ValueError(f"{entry.where}: {entry.name} launched no kernel, so it has no time")
    return sorted(folder.glob("launch-*.trace"), key=lambda path: int(path.stem.split("-")[1]))


def _case(entry: Entry, traces: list[Path]) -> dict[str, Any]:
    needed = max((m.launch or 0) + 1 for m in entry.measurements)
    if needed > len(traces) or entry.launches not in (None, len(traces)):
        raise ValueError(
            f"{entry.where}: {entry.name} makes {len(traces)} launches, but its measurements are "
            f"of {entry.launches or needed}: profile it with the same arguments"
        )
    return {
        "name": entry.name,
        "family": entry.family,
        "flags": entry.flags,
        "traces": list(map(str, traces)),
        "measurements": list(map(asdict, entry.measurements)),
    }


def _fit(request: Path, progress: Callable[[str], None]) -> dict[str, Any]:
    command = [sys.executable, "-P", "-m", _FITTER, str(request)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        try:
            for message in map(json.loads, child.stdout):
                if "error" in message:
                    raise ValueError(message["error"])
                if "result" in message:
                    return dict(message["result"])
                progress(message["progress"])
        except BaseException:
            child.kill()
            raise
    raise ValueError(f"the fit ended with status {child.returncode} and no result")
