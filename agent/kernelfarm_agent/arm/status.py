"""What a device is doing now: load, frequencies, temperatures, battery and free space."""

import re

from kernelfarm_agent.arm import survey as sources
from kernelfarm_agent.arm.survey import CPU, Survey
from kernelfarm_protos import pb

_PLAUSIBLE_CELSIUS = (1, 150)
"""Thermal zones also report currents, voltages and placeholders."""
_BATTERY_LEVEL_TYPES = ("6", "7", "8")


def read_status(survey: Survey) -> pb.DeviceStatus:
    battery = dict(re.findall(r"^\s*(\w+): (-?\d+)$", survey.get(sources.BATTERY, ""), re.M))
    temperatures = _from_hal(survey.get(sources.THERMAL, "")) or _from_zones(survey)
    if "temperature" in battery:
        temperatures.setdefault("battery", int(battery["temperature"]) / 10)
    percent: float | None = sources.number(survey, "/sys/class/power_supply/battery/capacity")
    if "level" in battery:
        percent = 100 * int(battery["level"]) / (int(battery.get("scale", 0)) or 100)
    thermal = re.search(r"^Thermal Status: (\d)", survey.get(sources.THERMAL, ""), re.M)
    free_kib = re.search(r"\s\d+\s+\d+\s+(\d+)\s+\d+%", survey.get(sources.DISK, ""))
    low, high = _PLAUSIBLE_CELSIUS
    return pb.DeviceStatus(
        cores=_cores(survey),
        temperatures_celsius={k: v for k, v in temperatures.items() if low <= v <= high},
        battery_percent=percent,
        thermal_status=int(thermal[1]) if thermal else None,
        free_bytes=int(free_kib[1]) << 10 if free_kib else None,
    )


def _cores(survey: Survey) -> list[pb.CoreStatus]:
    """/proc/stat lists the cores that are online."""
    rows = re.findall(r"^cpu(\d+)((?: +\d+)+)$", survey.get("/proc/stat", ""), re.M)
    ticks = {int(core): [int(word) for word in row.split()][:8] for core, row in rows}
    cores = []
    for core in sources.core_list(survey.get(f"{CPU}/present", "")) or sorted(ticks):
        counts = ticks.get(core, [])
        cores.append(
            pb.CoreStatus(
                core=core,
                online=core in ticks,
                frequency_khz=sources.number(survey, f"{CPU}/cpu{core}/cpufreq/scaling_cur_freq"),
                busy_ticks=sum(counts) - sum(counts[3:5]),  # idle and iowait
                total_ticks=sum(counts),
            )
        )
    return cores


def _from_hal(dump: str) -> dict[str, float]:
    """The service lists cached temperatures first, which can be hours old."""
    current = dump.partition("Current temperatures from HAL:")[2].partition("Current cooling")[0]
    found = re.findall(r"Temperature\{mValue=(-?[\d.]+), mType=(-?\d+), mName=([^,}]+)", current)
    return {name: float(value) for value, kind, name in found if kind not in _BATTERY_LEVEL_TYPES}


def _from_zones(survey: Survey) -> dict[str, float]:
    temperatures = {}
    for path in survey:
        zone, _, leaf = path.rpartition("/")
        if leaf == "temp" and (value := sources.number(survey, path)) is not None:
            name = survey.get(f"{zone}/type") or zone.rpartition("/")[2]
            temperatures[name] = value / 1000 if value >= 1000 else float(value)
    return temperatures
