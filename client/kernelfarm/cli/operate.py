"""`kernelfarm drain`, `reserve` and `forget`, which need an admin token."""

from typing import Annotated

import typer

from kernelfarm.cli.session import FarmOption, open_shared_farm

DeviceArgument = Annotated[str, typer.Argument(help="The device's id.")]


def drain(
    device: DeviceArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Let it take jobs again.")] = False,
    farm: FarmOption = None,
) -> None:
    """Let a device finish its job and take no other."""
    with open_shared_farm(farm) as opened:
        opened.drain(device, not undo)


def reserve(
    device: DeviceArgument,
    token_name: Annotated[str | None, typer.Argument(help="The token's name.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Release it.")] = False,
    farm: FarmOption = None,
) -> None:
    """Keep a device for one token's jobs."""
    if undo == (token_name is not None):
        raise ValueError("name the token to reserve the device for, or release it with --undo")
    with open_shared_farm(farm) as opened:
        opened.reserve(device, token_name)


def forget(device: DeviceArgument, farm: FarmOption = None) -> None:
    """Remove an offline device, and fail the jobs that only it could run."""
    with open_shared_farm(farm) as opened:
        opened.forget(device)
