"""When a live line happened. Its own time may be wrong, and its arrival may be late."""

from collections.abc import Callable, Iterable

from collectors.logs import Entry

_TOLERANCE_SECONDS = 30
_MAX_HOSTS = 100_000
# A queue that is being emptied catches up. A lag that stays the same this long is a wrong clock.
_STEADY_SECONDS = 60


class Clocks:
    def __init__(self, last_trusted: Callable[[str], float | None]) -> None:
        """`last_trusted` gives the time of a host's latest line from before a restart, if its clock was right."""
        self._last_trusted = last_trusted
        #: For each host whose clock is trusted: the time of its latest line.
        self._latest: dict[str, float] = {}
        #: For those that lag: by how much, and the arrival at which that began.
        self._lags: dict[str, tuple[float, float]] = {}

    def correct(self, entries: Iterable[Entry], arrival: float) -> None:
        if len(self._latest) + len(self._lags) > _MAX_HOSTS:
            self._latest.clear()
            self._lags.clear()
        for entry in entries:
            time = entry.time
            if time is None:
                entry.time = arrival
            elif abs(arrival - time) <= _TOLERANCE_SECONDS or self._is_late(entry.host, time, arrival):
                self._latest[entry.host] = time
                entry.time = min(time, arrival)
            else:
                entry.time = arrival

    def _is_late(self, host: str, time: float, arrival: float) -> bool:
        """A line that was held up carries on from the last one of a host whose clock was right."""
        if host not in self._lags and host not in self._latest and (stored := self._last_trusted(host)):
            self._latest[host] = stored
        lag, since = self._lags.get(host, (0, 0))
        if abs(arrival - time - lag) > _TOLERANCE_SECONDS / 6:
            self._lags[host] = lag, since = arrival - time, arrival
        if self._latest.get(host, arrival) - 1 <= time < arrival and arrival - since < _STEADY_SECONDS:
            return True
        self._latest.pop(host, None)
        return False
