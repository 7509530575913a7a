"""What would make a launch faster, from its trace alone."""

from kernelfarm_agent.ascend.advice.advisor import KINDS, advise

__all__ = ["KINDS", "advise"]
