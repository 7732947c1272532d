"""ICMP echo without root: an unprivileged ICMP socket where the kernel allows one, or else the `ping` program."""

import os
import re
import socket
import struct
import subprocess
import time
from typing import Any

from collectors.records import CollectionError
from collectors.transports._ssh_config import SshOptions, resolve

__all__ = ["CannotPing", "direct_address", "ping"]

# One lost packet must not pass for a dead host.
_TRIES = 3
_WAIT_SECONDS = 1
#: The protocol, and the types of an echo request and its reply.
_ICMP = {socket.AF_INET: (socket.IPPROTO_ICMP, 8, 0), socket.AF_INET6: (socket.IPPROTO_ICMPV6, 128, 129)}


class CannotPing(Exception):
    """This machine may not ping at all, which says nothing of any host."""

    def __init__(self) -> None:
        super().__init__(
            "this machine cannot ping: install `ping` (iputils), put SpiderOps' group in the sysctl "
            "net.ipv4.ping_group_range, or set `ping = false` under [polling]"
        )


def direct_address(host: str, options: SshOptions) -> str | None:
    """The address that SSH would use. None behind a jump host or proxy, where a ping from here cannot follow."""
    endpoint = resolve(host, options)
    return None if endpoint.jump or endpoint.proxy_command else endpoint.address


def ping(address: str) -> float | None:
    """The round trip in seconds, or None without an answer. Raises CollectionError if the name has no address."""
    try:
        family, _, _, _, target = socket.getaddrinfo(address, None, type=socket.SOCK_DGRAM)[0]
    except (OSError, UnicodeError) as error:
        raise CollectionError(f"cannot resolve {address}: {error}") from error
    try:
        icmp = socket.socket(family, socket.SOCK_DGRAM, _ICMP[family][0])
    except OSError:
        return _by_program(str(target[0]))
    with icmp:
        answers = (_echo(icmp, target, sequence) for sequence in range(_TRIES))
        return next((seconds for seconds in answers if seconds is not None), None)


def _echo(icmp: socket.socket, target: Any, sequence: int) -> float | None:
    _, request, reply = _ICMP[icmp.family]
    started = time.monotonic()
    try:
        icmp.connect(target)
        # The kernel fills in the checksum and the identifier, and passes on only this socket's replies.
        icmp.send(struct.pack("!BBHHH", request, 0, 0, 0, sequence) + b"SpiderOps")
        while (remaining := started + _WAIT_SECONDS - time.monotonic()) > 0:
            icmp.settimeout(remaining)
            packet = icmp.recv(256)
            if packet[:1] == bytes([reply]) and packet[6:8] == struct.pack("!H", sequence):
                return time.monotonic() - started
    except OSError:
        pass
    return None


def _by_program(address: str) -> float | None:
    for _ in range(_TRIES):
        try:
            done = subprocess.run(
                ["ping", "-n", "-c", "1", "-W", str(_WAIT_SECONDS), address],
                capture_output=True,
                text=True,
                errors="replace",
                env=os.environ | {"LC_ALL": "C"},
                timeout=_WAIT_SECONDS + 5,
            )
        except subprocess.TimeoutExpired:
            continue
        except (FileNotFoundError, PermissionError):
            raise CannotPing from None
        except OSError as error:
            raise CollectionError(f"cannot start ping: {error}") from error
        if done.returncode == 0 and (found := re.search(r"time[=<]([0-9]+(?:\.[0-9]+)?) ms", done.stdout)):
            return float(found[1]) / 1000
        if re.search(r"not permitted|ermission denied|cap_net_raw", done.stderr):
            raise CannotPing
    return None
