"""Writing a user's file so that a failure leaves the old one whole."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(path).expanduser()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder: name a file")
    if target.exists() and not target.is_file():  # such as /dev/stdout
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".kernelfarm-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> Path:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))
    return Path(path).expanduser()
