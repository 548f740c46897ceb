"""Decides when to give up on an endpoint."""

from dataclasses import dataclass

from trustsweep.targets.base import NoVerdict, Unusable


@dataclass(frozen=True)
class Patience:
    """Give up after this many rounds of failures, or after two once they have lasted this long."""

    rounds: int
    seconds: float


SILENT = Patience(rounds=5, seconds=30)
# A server that answers with errors may do so for some probes only, and the others still deserve their turn.
ERRING = Patience(rounds=20, seconds=300)


class Health:
    """Counts rounds of failures since the last reply. Requests that fail side by side are one round."""

    def __init__(self) -> None:
        self.ever_replied = False
        self._rounds = 0
        self._first_start = self._round_end = 0.0

    def replied(self) -> None:
        self.ever_replied = True
        self._rounds = 0

    def is_hopeless(self, failure: NoVerdict, started: float, ended: float, *, alone: bool) -> bool:
        """Record a failed turn. `alone` says that no other is under way that could still show the endpoint to work."""
        if isinstance(failure, Unusable):
            return True
        if failure.cause == "unsupported":
            return False
        if not self.ever_replied and (failure.cause == "unreachable" or (failure.cause == "credential" and alone)):
            return True
        if not self._rounds:
            self._first_start = started
        if not self._rounds or started >= self._round_end:
            self._rounds += 1
            self._round_end = ended
        patience = ERRING if failure.cause in ("rate_limit", "bad_reply") else SILENT
        return self._rounds >= patience.rounds or (self._rounds >= 2 and ended - self._first_start >= patience.seconds)
