"""One name for each node, from the topology and from what the lines have shown."""

import re

from spiderops.events.correlation._state import State
from spiderops.events.correlation._types import Topology

_TARGET = re.compile(r"\w{1,8}-(?:OST|MDT)[0-9a-f]{4}")
_ALIAS = re.compile(r"(?:.*/)?([A-Za-z0-9]{1,8})[-_](ost|mdt)([0-9a-f]{4})", re.IGNORECASE)
_CRAY_NID = re.compile(r"([0-9]{1,6})@gni[0-9]*")
_ADDRESS = re.compile(r"[0-9.]+|.*[:@].*")


def is_target(name: str) -> bool:
    return bool(_TARGET.fullmatch(name))


class Names:
    """It remembers its answers, so make a new one whenever something has been learnt."""

    def __init__(self, state: State, topology: Topology) -> None:
        self._state, self._topology = state, topology
        self._nodes: dict[str, str] = {}
        self._reporters = {each.reporter for each in state.observations.values()}

    def node(self, name: str) -> str:
        """The host that a name stands for, as far as that is known."""
        return self._nodes.get(name) or self._nodes.setdefault(name, self._resolve(name))

    def target_on(self, host: str, device: str) -> str | None:
        """Sites often name a multipath map or a pool after its target."""
        if target := self._topology.devices.get((host, device)):
            return target
        found = _ALIAS.fullmatch(device)
        return f"{found[1]}-{found[2].upper()}{found[3].lower()}" if found else None

    def _resolve(self, name: str) -> str:
        state, topology = self._state, self._topology
        if is_target(name):
            pin = state.pins.get(name)
            server = pin.server if pin else topology.servers.get(name) or state.servers.get(name)
            if not server or is_target(server):
                return name
            name = server
        if known := topology.hosts.get(name):
            return known
        name = state.hosts.get(name, name)
        address, is_nid, _ = name.partition("@")
        if is_nid:
            # A host that sends syslog without a name goes by its address.
            if address in self._reporters or address in topology.hosts:
                return topology.hosts.get(address, address)
            cray = _CRAY_NID.fullmatch(name)
            return topology.hosts.get(f"nid{cray[1]:0>5}", f"nid{cray[1]:0>5}") if cray else name
        short = name if _ADDRESS.fullmatch(name) else name.partition(".")[0] or name
        return topology.hosts.get(name) or topology.hosts.get(short, short)
