"""Finding the flags that name the user's own files.

An agent cannot see those files, and a build cache would not notice them change, so they have to
travel with the call like any other source.
"""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

_FOLDER_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")
_HEADER_FLAGS = ("-include", "-imacros")


@dataclass
class Flags:
    plain: list[str] = field(default_factory=list)
    include_dirs: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    """Those that a flag includes, by the names under which `include_dirs` has them."""
    libs: list[str] = field(default_factory=list)


def split_flags(given: str | Iterable[str]) -> Flags:
    flags, library_dirs, header_dirs = Flags(), [], []
    words = iter(_expanded(shlex.split(given) if isinstance(given, str) else given))
    for word in words:
        flag = next((f for f in (*_FOLDER_FLAGS, *_HEADER_FLAGS, "-L") if word.startswith(f)), "")
        if not flag or word.startswith("-include-"):
            flags.plain.append(word)
            continue
        value = word.removeprefix(flag) or next(words, "")
        if not value:
            raise ValueError(f"the flag {flag} needs a path after it")
        if flag in _FOLDER_FLAGS:
            flags.include_dirs.append(value)
        elif flag == "-L":
            library_dirs.append(Path(value))
        else:
            if (path := Path(value)).is_file():
                header_dirs.append(str(path.parent))
                value = path.name
            flags.headers.append(value)
            flags.plain += [flag, value]
    flags.include_dirs += header_dirs
    for word in [word for word in flags.plain if word.startswith("-l")]:
        paths = (d / f"lib{word[2:]}{suffix}" for d in library_dirs for suffix in (".a", ".so"))
        if found := next((path for path in paths if path.is_file()), None):
            flags.plain.remove(word)
            flags.libs.append(str(found))
    return flags


def _expanded(words: Iterable[str]) -> Iterable[str]:
    for word in words:
        yield from shlex.split(Path(word[1:]).read_text("utf-8-sig")) if word[:1] == "@" else [word]
