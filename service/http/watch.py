"""One sweep over all connections checks their deadlines, so that no request needs a timer."""

import asyncio
from time import monotonic
from typing import Protocol

from ..faults import report_fault

_SWEEP_SECONDS = 0.5


class Watched(Protocol):
    last_heard: float

    def is_waiting_on_client(self) -> bool: ...

    def check_deadlines(self, now: float) -> None: ...

    def disconnect(self) -> None: ...


class ConnectionWatch:
    def __init__(self, *, max_connections: int) -> None:
        self._max_connections = max_connections
        self._connections: set[Watched] = set()
        self._is_sweeping = False

    def add(self, connection: Watched) -> None:
        if len(self._connections) >= self._max_connections:
            self._drop_quietest()
        self._connections.add(connection)
        if not self._is_sweeping:
            self._is_sweeping = True
            self._sweep()

    def discard(self, connection: Watched) -> None:
        self._connections.discard(connection)

    def _sweep(self) -> None:
        asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)
        now = monotonic()
        for connection in list(self._connections):
            try:
                connection.check_deadlines(now)
            except Exception as error:
                report_fault("connections", error)

    def _drop_quietest(self) -> None:
        """Silent clients must not use up the file descriptors that newcomers need."""
        waiting = [each for each in self._connections if each.is_waiting_on_client()]
        if waiting:
            quietest = min(waiting, key=lambda connection: connection.last_heard)
            self._connections.discard(quietest)
            quietest.disconnect()
