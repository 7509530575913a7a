"""The ARM back end: Android phones, qemu-user, and the agent's own CPU."""

from kernelfarm_agent.arm.backend import ArmBackend
from kernelfarm_agent.backend import Backend, Context


def create(context: Context) -> Backend:
    return ArmBackend(context)
