"""Simulated launches as the files of the vendor's profiler, and as a Chrome trace."""

import csv
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kernelfarm.results.launch import Launch, Pipe

_PIPES = ("vec", "scalar", "mte2", "mte3")
_ORIGIN = "simulated"


def write_profile(launches: Sequence[Launch], folder: str | os.PathLike[str]) -> list[Path]:
    """Writes `op_summary.csv`, `PipeUtilization.csv` and `trace.json`, and returns their paths."""
    if not launches:
        raise ValueError("there is no launch to profile: only the Ascend simulator reports them")
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, name) for name in ("op_summary.csv", "PipeUtilization.csv", "trace.json")]
    _write_csv(paths[0], list(_op_summary(launches)))
    _write_csv(paths[1], list(_pipe_utilization(launches)))
    trace = {
        "displayTimeUnit": "ns",
        "otherData": {"origin": _ORIGIN, "chip": launches[0].chip.name},
        "traceEvents": list(_trace_events(launches)),
    }
    paths[2].write_text(json.dumps(trace, separators=(",", ":")), "utf-8")
    return paths


def _started(launches: Sequence[Launch]) -> Iterator[tuple[int, float, Launch]]:
    start_us = 0.0
    for number, launch in enumerate(launches):
        yield number, start_us, launch
        start_us += launch.duration_us


def _op_summary(launches: Sequence[Launch]) -> Iterator[dict[str, object]]:
    for number, start_us, launch in _started(launches):
        total_us = sum(core.duration_us for core in launch.cores)
        # The profiler gives the slowest core's time, and each pipe's share of that.
        core_us = max(core.duration_us for core in launch.cores)
        yield {
            "Task ID": number,
            "Op Name": launch.kernel,
            "Task Type": "AI_VECTOR_CORE",
            "Task Start Time(us)": start_us,
            "Task Duration(us)": launch.duration_us,
            "Block Num": launch.blocks,
            "aiv_time(us)": core_us,
            "aiv_total_cycles": round(total_us * 1000 * launch.chip.clock_ghz),
            **_pipe_columns(launch.pipes, core_us),
            "Origin": _ORIGIN,
        }


def _pipe_utilization(launches: Sequence[Launch]) -> Iterator[dict[str, object]]:
    for number, launch in enumerate(launches):
        for core in launch.cores:
            yield {
                "block_id": core.core,
                "sub_block_id": "vector0",
                "aiv_time(us)": core.duration_us,
                "aiv_total_cycles": round(core.duration_us * 1000 * launch.chip.clock_ghz),
                **_pipe_columns(core.pipes, core.duration_us),
                "Task ID": number,
                "Op Name": launch.kernel,
                "Origin": _ORIGIN,
            }


def _pipe_columns(pipes: Mapping[str, Pipe], total_us: float) -> dict[str, float]:
    columns = {}
    for name in _PIPES:
        columns[f"aiv_{name}_time(us)"] = pipes[name].ratio * total_us
        columns[f"aiv_{name}_ratio"] = pipes[name].ratio
    return columns


def _write_csv(path: Path, rows: list[dict[str, object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0])
        writer.writerows(map(_cell, row.values()) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}"
    # A spreadsheet would run such text as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def _trace_events(launches: Sequence[Launch]) -> Iterator[dict[str, Any]]:
    # Viewers reserve the id 0, and take a thread whose id is its process's for the main one.
    cores = max(len(launch.cores) for launch in launches)

    def track(core: int, pipe: str) -> dict[str, int]:
        return {"pid": core + 1, "tid": cores + 1 + core * len(_PIPES) + _PIPES.index(pipe)}

    for core in range(cores):
        name = f"core {core} ({_ORIGIN})"
        yield {"ph": "M", "name": "process_name", "pid": core + 1, "args": {"name": name}}
        for pipe in _PIPES:
            yield {"ph": "M", "name": "thread_name", **track(core, pipe), "args": {"name": pipe}}
    ended_ns: dict[tuple[int, str], int] = {}
    for _, start_us, launch in _started(launches):
        for span in launch.timeline().spans:
            # Viewers count in nanoseconds, and drop a span that rounding has pushed into the last.
            lane = span.core, span.pipe
            begin_ns = max(round((start_us + span.start_us) * 1000), ended_ns.get(lane, 0))
            end_ns = max(round((start_us + span.start_us + span.duration_us) * 1000), begin_ns)
            ended_ns[lane] = end_ns
            yield {
                "ph": "X",
                "name": span.name,
                "cat": span.pipe,
                **track(span.core, span.pipe),
                "ts": begin_ns / 1000,
                "dur": (end_ns - begin_ns) / 1000,
                "args": {"kernel": launch.kernel, "source": f"{span.file}:{span.line}"},
            }
