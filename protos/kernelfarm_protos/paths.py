"""The rule that keeps a file's name inside the job's folder."""

from pathlib import PurePosixPath


def relative_path(name: str) -> PurePosixPath:
    """`name` as a path that cannot leave the folder that it is joined to."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\0" in name:
        raise ValueError(f"the file name {name!r} leaves the job's folder: use a relative name")
    return path
