"""The file of costs that a CI gate holds kernels to."""

import math
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import tomli_w

from kernelfarm.results.cost import Cost
from kernelfarm.results.files import write_text
from kernelfarm.tuning.journal import digest

SCHEMA = 1
_ORIGINS = ("measured", "simulated", "emulated")
_HEAD = "# What each kernel cost when it was last recorded, by `pytest --kernelfarm-update`.\n"


class Key(NamedTuple):
    test: str
    model: str
    origin: str


def read(path: Path) -> dict[Key, Cost]:
    if not path.exists():
        return {}
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not TOML in UTF-8 ({error}): mend or delete it") from None
    if document and document.get("schema") != SCHEMA:
        raise ValueError(
            f"{path} needs `schema = {SCHEMA}` at its top, but has {document.get('schema')!r}: if "
            "a newer kernelfarm wrote it, upgrade"
        )
    rows = document.get("baseline", [])
    if document.keys() - {"schema", "baseline"} or not isinstance(rows, list):
        raise ValueError(f"{path} may hold only `schema` and [[baseline]] tables")
    costs: dict[Key, Cost] = {}
    for number, row in enumerate(rows, start=1):
        key, cost = _entry(row, f"baseline {number} of {path}")
        if costs.setdefault(key, cost) != cost:
            raise ValueError(f"{path} has two baselines for {key.test} on {key.model}: remove one")
    return costs


def _entry(row: Any, where: str) -> tuple[Key, Cost]:
    if not isinstance(row, dict) or not all(isinstance(row.get(n), str) for n in Key._fields):
        raise ValueError(f"{where} needs `test`, `model` and `origin`, each as a string")
    key = Key(*(row[name] for name in Key._fields))
    if key.origin not in _ORIGINS:
        raise ValueError(f"{where} has the origin {key.origin!r}; choose from {_ORIGINS}")
    field = Cost(key.origin, 0).field
    value = row.get(field)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{where} needs `{field}` as a positive number, but has {value!r}")
    return key, Cost(key.origin, value)


def update(path: Path, costs: Mapping[Key, Cost]) -> None:
    """Keeps the other baselines, also those that a parallel test process adds meanwhile."""
    name = digest(bytes(path.resolve()))  # no lock file is left in the user's repository
    with filelock.FileLock(Path(tempfile.gettempdir(), f"kernelfarm-{name}.lock")):
        tables = [
            "\n[[baseline]]\n" + tomli_w.dumps(key._asdict() | {cost.field: cost.value})
            for key, cost in sorted((read(path) | {**costs}).items())
        ]
        write_text(path, "".join([_HEAD, f"schema = {SCHEMA}\n", *tables]))
