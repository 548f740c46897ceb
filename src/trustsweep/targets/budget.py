"""One run's allowance of requests, tokens, money and time."""

from trustsweep.cycle.limits import Limits


class Budget:
    """Shared by the threads that evaluate a run's agents."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
