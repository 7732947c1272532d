"""Whether a server answers ping and SSH. It tells a dead server from one whose sshd or login is at fault."""

import contextlib
import logging
import threading
import time

from collectors.records import CollectionError, Record, Report, Value
from collectors.transports import Shell
from collectors.transports.guard import label
from collectors.transports.ping import CannotPing, direct_address, ping
from collectors.transports.ssh import SshOptions

__all__ = ["PROBE", "REACHABILITY", "Pinger", "collect_reachability"]

REACHABILITY = "reachability"
PROBE = "exit 0"
_log = logging.getLogger(__name__)


class Pinger:
    """Shared by all hosts, so that a lack of permission is said once."""

    def __init__(self) -> None:
        #: Why this machine cannot ping, for as long as it cannot.
        self.trouble = ""
        self._lock = threading.Lock()

    def values(self, host: str, options: SshOptions) -> dict[str, Value]:
        """Empty where no ping could be sent."""
        try:
            if not (address := direct_address(host, options)):
                return {}
            seconds = ping(address)
        except CollectionError:
            return {}
        except CannotPing as error:
            with self._lock:
                if not self.trouble:
                    _log.warning("%s", error)
                self.trouble = str(error)
            return {}
        self.trouble = ""
        return {"answers_ping": False} if seconds is None else {"answers_ping": True, "ping_seconds": seconds}


def collect_reachability(
    host: str, options: SshOptions, shell: Shell | None, pinger: Pinger | None, timeout: float
) -> Report:
    """Silence is a finding here, never an error."""
    values = pinger.values(host, options) if pinger else {}
    if shell:
        values["answers_ssh"], started = False, time.monotonic()
        with contextlib.suppress(CollectionError):
            shell.run(f"{label(PROBE)} {PROBE}", timeout)
            values |= {"answers_ssh": True, "ssh_seconds": time.monotonic() - started}
    return Report([Record("host", REACHABILITY, {}, values)] if values else [])
