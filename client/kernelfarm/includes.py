"""Finding the headers that a source reaches, without a compiler.

The scan ignores conditions, so it may find more than a build needs. What it does not find is left
to the compiler, which either has it or says that it is missing.
"""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelfarm.content import read_file

_INCLUDE = re.compile(
    rb"(?:#[ \t]*include(?:_next)?|__has_include[ \t]*\(|\.include|\.incbin)[ \t]*"
    rb'(?:"([^"\r\n\0]{1,4096})"|<([^>\r\n\0]{1,4096})>)'
)
_COMPUTED = re.compile(rb"#[ \t]*include[ \t]+\w")
_DEFINED_NAME = re.compile(rb'#[ \t]*define[ \t]+\w+[ \t]+["<]([^">\r\n\0]{1,4096})[">]')


@dataclass
class Reached:
    files: dict[Path, bytes] = field(default_factory=dict)
    include_dirs: set[Path] = field(default_factory=set)
    """Those in which something was found."""
    climbed: set[Path] = field(default_factory=set)
    """The folders that includes pass through on their way up with `..`."""


def reach(
    units: Sequence[Path],
    generated: Iterable[bytes],
    include_dirs: Sequence[Path],
    defines: Mapping[str, str],
) -> Reached:
    """Reads the units and every header that they or the generated texts include."""
    reached = Reached({unit: read_file(unit) for unit in units})
    pending: list[tuple[Path | None, bytes]] = [(None, text) for text in generated]
    pending += [(unit.parent, text) for unit, text in reached.files.items()]
    macro_names = [value.strip('"<>') for value in defines.values() if value[:1] in ('"', "<")]
    while pending:
        folder, text = pending.pop()
        macro_names += map(os.fsdecode, _DEFINED_NAME.findall(text))
        for name, quoted in _names(text, macro_names):
            for base in [*([folder] if quoted and folder else []), *include_dirs]:
                path = Path(os.path.normpath(base / name))
                if not os.path.isfile(path):
                    continue
                if base != folder or not quoted:
                    reached.include_dirs.add(base)
                climb = itertools.takewhile("..".__eq__, Path(name).parts)
                reached.climbed.add(Path(os.path.normpath(base.joinpath(*climb))))
                if path not in reached.files:
                    reached.files[path] = read_file(path)
                    pending.append((path.parent, reached.files[path]))
    return reached


def _names(text: bytes, macro_names: list[str]) -> Iterator[tuple[str, bool]]:
    for quoted, angled in _INCLUDE.findall(text):
        yield os.fsdecode(quoted or angled), bool(quoted)
    if _COMPUTED.search(text):
        yield from ((name, True) for name in set(macro_names))
