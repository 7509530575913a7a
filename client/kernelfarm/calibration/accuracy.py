"""How far simulated figures are from measured ones."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any


def with_errors(row: Mapping[str, Any]) -> dict[str, Any]:
    """Errors are relative, except those of ratios, which are differences."""
    scale = 1 if row["quantity"].endswith("ratio") else row["measured"]
    errors = {
        name: None if row[figure] is None else (row[figure] - row["measured"]) / scale
        for name, figure in (("error", "simulated"), ("left_out_error", "left_out"))
    }
    return {**row, **errors}


def summarize(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """For each quantity over all families, then for each family's durations and cycles."""
    groups = defaultdict(list)
    for row in rows:
        groups[None, row["quantity"]].append(row)
    for row in rows:
        if row["quantity"] in ("duration_us", "vf_cycles"):
            groups[row["family"], row["quantity"]].append(row)
    summary = []
    for (family, quantity), members in groups.items():
        line = {"family": family, "quantity": quantity, "count": len(members)}
        for name in ("left_out_error", "error"):
            sizes = [abs(row[name]) for row in members if row[name] is not None]
            line[f"median_{name}"] = statistics.median(sizes) if sizes else None
            line[f"worst_{name}"] = max(sizes, default=None)
        summary.append(line)
    return summary
