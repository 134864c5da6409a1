"""Holds a relay's exchanges still, so that a fault strikes at a known moment."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from interop.chaos.watch import Watch
from interop.harness.relay import Exchange


@dataclass(eq=False)
class _Trap:
    matches: Callable[[Exchange], bool]
    caught: Exchange | None = None
    released: threading.Event = field(default_factory=threading.Event)


class Traps:
    def __init__(self, watch: Watch) -> None:
        self._watch, self._lock = watch, threading.Lock()
        self._armed: list[_Trap] = []

    @contextmanager
    def catch(self, what: str, matches: Callable[[Exchange], bool]) -> Iterator[Exchange]:
        """Holds the next exchange that matches, for the length of the block."""
        trap = _Trap(matches)
        self._armed.append(trap)
        try:
            yield self._watch.until(what, lambda: trap.caught)
        finally:
            trap.released.set()

    def cross(self, exchange: Exchange) -> None:
        with self._lock:
            trap = next((trap for trap in self._armed if trap.matches(exchange)), None)
            if not trap:
                return
            self._armed.remove(trap)
            trap.caught = exchange
        trap.released.wait()
