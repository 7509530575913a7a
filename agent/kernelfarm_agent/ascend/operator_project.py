"""What the vendor's build generates for an operator project: launch headers and tiling types."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from kernelfarm_agent.ascend.rewrite import mask

_LAUNCH = re.compile(r"\bACLRT_LAUNCH_KERNEL\s*\(\s*(\w+)|\baclrtlaunch_(\w+)")
_LAUNCH_HEADER = re.compile(r"aclrtlaunch_(\w+)\.h")


def launched_by_name(texts: Iterable[str]) -> set[str]:
    return {match[1] or match[2] for text in texts for match in _LAUNCH.finditer(text)}


def launch_header(name: str) -> str | None:
    """The text of `aclrtlaunch_KERNEL.h`; None for any other header."""
    match = _LAUNCH_HEADER.fullmatch(name)
    return match and f"#define aclrtlaunch_{match[1]} ACLRT_LAUNCH_KERNEL({match[1]})\n"


def tiling_headers(
    headers: Iterable[str], included: Iterable[str], texts: Mapping[str, str]
) -> list[str]:
    """Those of `headers` that register tiling data, which a kernel uses without including them."""
    reached = set(map(posixpath.basename, included))
    return [
        header
        for header in headers
        if "REGISTER_TILING_DATA_CLASS" in mask(texts[header])
        and posixpath.basename(header) not in reached
    ]
