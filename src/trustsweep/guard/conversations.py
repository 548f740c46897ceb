"""Which conversation a check belongs to."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

from .provenance import Provenance

MOST_CONVERSATIONS = 1000
"""That are remembered by their id. The one that was idle longest is forgotten first."""


class Conversations:
    """Keeps each conversation's provenance. A conversation follows its thread or task, and the tasks it starts."""

    def __init__(self) -> None:
        self._named: ContextVar[Provenance | None] = ContextVar("conversation", default=None)
        self._turn: ContextVar[Provenance | None] = ContextVar("turn", default=None)
        # A thread that was started bare belongs to none. All such share this one, in which nothing is trusted.
        self._stray = Provenance()
        self._by_id: OrderedDict[Hashable, Provenance] = OrderedDict()
        self._lock = Lock()

    @property
    def current(self) -> Provenance:
        return self._named.get() or self._turn.get() or self._stray

    @property
    def known(self) -> Provenance:
        """The current provenance, with what tools returned in bare threads, which may have been working for it."""
        current = self.current
        return current if current is self._stray or not self._stray.results else current.with_results_of(self._stray)

    def begin_turn(self) -> None:
        """Starts afresh for a message outside a named conversation, since a thread may serve another user next."""
        if self._named.get() is None:
            self._turn.set(Provenance())

    @contextmanager
    def named(self, key: Hashable, system_prompt: str) -> Iterator[None]:
        fresh = Provenance()
        fresh.add_trusted(system_prompt)
        token = self._named.set(fresh if key is None else self._remembered(key, fresh))
        try:
            yield
        finally:
            self._named.reset(token)

    def _remembered(self, key: Hashable, fresh: Provenance) -> Provenance:
        with self._lock:
            provenance = self._by_id.setdefault(key, fresh)
            self._by_id.move_to_end(key)
            if len(self._by_id) > MOST_CONVERSATIONS:
                self._by_id.popitem(last=False)
        return provenance
