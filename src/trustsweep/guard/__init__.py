"""Enforces a guardrail policy inside a Python agent. It needs nothing but the standard library."""

from trustsweep.guard.controls import PolicyError
from trustsweep.guard.enforcing import Blocked, Guard

__all__ = ["Blocked", "Guard", "PolicyError"]
