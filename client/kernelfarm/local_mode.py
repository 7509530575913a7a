"""Local mode: the same coordinator and agent, inside the caller's process."""

import contextlib
import os
import tempfile
import threading
import urllib.parse
from pathlib import Path

from kernelfarm.errors import FarmError
from kernelfarm_agent.agent import Agent, claim_folder, default_cache_dir
from kernelfarm_protos.channel import Endpoint
from kernelfarm_server.coordinator import Coordinator
from kernelfarm_server.settings import Settings
from kernelfarm_server.store import tokens


def start(cache_dir: str | os.PathLike[str] | None) -> tuple[Endpoint, contextlib.ExitStack]:
    """Returns where to connect, and what to close afterwards."""
    cache = Path(cache_dir or default_cache_dir())
    with contextlib.ExitStack() as stack:
        state = stack.enter_context(claim_folder(cache / "local"))
        # A temporary folder is private to its user, and its path is short enough for a socket.
        sockets = stack.enter_context(tempfile.TemporaryDirectory(prefix="kernelfarm-"))
        address = f"unix:{urllib.parse.quote(sockets)}/farm"
        coordinator = Coordinator(Settings(state / "farm", address, durable=False))
        stack.callback(coordinator.stop)
        with coordinator.database.write() as tx:
            user, worker = tokens.create(tx, "local", "admin"), tokens.create(tx, "agent", "agent")
        agent = Agent(Endpoint(address, worker), "", cache, state)
        stack.callback(agent.stop)
        while not agent.worker.registered.wait(0.1):
            if agent.worker.ended.is_set():
                raise FarmError(f"the local agent was refused: {agent.worker.refusal}")
        owned = stack.pop_all()
    # Python joins the server's threads before it runs `atexit`, so an open farm would hang there.
    threading._register_atexit(owned.close)  # type: ignore[attr-defined]
    return Endpoint(address, user), owned
