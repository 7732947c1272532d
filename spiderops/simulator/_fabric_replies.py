"""What a simulated server prints about InfiniBand."""

from collections.abc import Iterator
from dataclasses import dataclass

from spiderops.simulator._layout import Layout, guid
from spiderops.simulator._world import World

_QUIET_PORT_COUNTERS = (
    *("link_error_recovery", "link_downed", "port_rcv_errors", "port_rcv_remote_physical_errors"),
    *("port_rcv_switch_relay_errors", "port_xmit_discards", "port_xmit_constraint_errors", "port_xmit_wait"),
    *(
        "port_rcv_constraint_errors",
        "local_link_integrity_errors",
        "excessive_buffer_overrun_errors",
        "VL15_dropped",
    ),
)
_QUIET_HW_COUNTERS = ("out_of_buffer", "packet_seq_err", "local_ack_timeout_err", "rnr_nak_retry_err", "req_cqe_error")
# Two leaves, each with one server of every pair, and each cabled to both spines.
_SWITCHES = ("leaf1", "leaf2", "spine1", "spine2")
_SWITCH_PORTS = 12
_FIRST_UPLINK = 11


@dataclass(frozen=True)
class _End:
    name: str
    guid: int
    lid: int
    port: int
    #: None for a switch.
    host: int | None = None

    @property
    def node(self) -> str:
        return f'"{"S" if self.host is None else "H"}-{self.guid:016x}"'


def infiniband_listing(world: World, host: int) -> Iterator[str]:
    counters = world.counters("port", host)
    device = {
        "node_guid": guid(host),
        "fw_ver": "20.39.1002",
        "hca_type": "MT4123",
        "board_id": "MT_0000000223",
    }
    yield from (f"mlx5_0/{name}:{value}" for name, value in device.items())
    port = {
        "state": "4: ACTIVE",
        "phys_state": "5: LinkUp",
        "rate": f"{50 * _lanes(world, host)} Gb/sec ({_lanes(world, host)}X HDR)",
        "link_layer": "InfiniBand",
    }
    yield from (f"mlx5_0/ports/1/{name}:{value}" for name, value in (port | {"lid": hex(host + 2)}).items())
    counts = {
        "port_xmit_data": counters["transmit_bytes"] / 4,
        "port_rcv_data": counters["receive_bytes"] / 4,
        "port_xmit_packets": counters["transmit_packets"],
        "port_rcv_packets": counters["receive_packets"],
        "symbol_error": _symbol_errors(world, host),
        **dict.fromkeys(_QUIET_PORT_COUNTERS, 0),
    }
    yield from (f"mlx5_0/ports/1/counters/{name}:{int(count)}" for name, count in counts.items())
    yield from (f"mlx5_0/ports/1/hw_counters/{name}:0" for name in _QUIET_HW_COUNTERS)


def fabric_sweep(world: World, _host: int) -> Iterator[str]:
    peers = _cables(world)
    ends = [_switch_end(number, port + 1) for number in range(len(_SWITCHES)) for port in range(_SWITCH_PORTS)]
    ends += [end for end in peers if end.host is not None]
    tools = (("ibnetdiscover", _topology, 0), ("ibqueryerrors", _errors, 1), ("iblinkinfo", _links, 0))
    for name, output, status in tools:
        yield f"# fabric sweep: {name}"
        yield from output(world, ends, peers)
        yield f"# fabric sweep: status {status}"


def _lanes(world: World, *hosts: int | None) -> int:
    names = {world.layout.hosts[host] for host in hosts if host is not None}
    return 1 if names & world.subjects("link-degraded") else 4


def _symbol_errors(world: World, host: int) -> int:
    return min(int(world.counters("port", host)["symbol_errors"]), 65535)


def _switch_end(number: int, port: int) -> _End:
    return _End(f"MF0;{_SWITCHES[number]}:MQM8700/U1", 0x0002C90300B00000 + number, 1000 + number, port)


def _cables(world: World) -> dict[_End, _End]:
    """Each end of a link that is up, with its other end."""
    cables = {
        _End(f"{name} mlx5_0", int(guid(host).replace(":", ""), 16), host + 2, 1, host): _switch_end(
            host % 2, host // 2 + 1
        )
        for host, name in enumerate(world.layout.hosts)
        if not world.is_down(host)
    }
    for leaf in (0, 1):
        cables |= {_switch_end(leaf, _FIRST_UPLINK + spine): _switch_end(2 + spine, leaf + 1) for spine in (0, 1)}
    return cables | {far: near for near, far in cables.items()}


def _topology(world: World, ends: list[_End], peers: dict[_End, _End]) -> Iterator[str]:
    for end in ends:
        if end.host is not None:
            yield from ("", f"caguid={end.guid:#x}", f'Ca\t1 {end.node}\t\t# "{end.name}"')
        elif end.port == 1:
            yield from ("", f"switchguid={end.guid:#x}({end.guid:x})")
            yield f'Switch\t{_SWITCH_PORTS} {end.node}\t\t# "{end.name}" enhanced port 0 lid {end.lid} lmc 0'
        if far := peers.get(end):
            near_guid, far_guid = ("" if each.host is None else f"({each.guid:x}) " for each in (end, far))
            own_lid = "" if end.host is None else f"lid {end.lid} lmc 0 "
            comment = f'{own_lid}"{far.name}" lid {far.lid} {_lanes(world, end.host, far.host)}xHDR'
            yield f"[{end.port}]{near_guid}\t{far.node}[{far.port}]{far_guid}\t\t# {comment}"


def _errors(world: World, ends: list[_End], peers: dict[_End, _End]) -> Iterator[str]:
    listed = [(end, counts) for end in ends if end in peers and (counts := _counts(world, end, peers[end]))]
    latest = None
    for end, counts in listed:
        if end.guid != latest:
            yield f'Errors for {f"{end.guid:#x} " if end.host is None else ""}"{end.name}"'
        latest = end.guid
        yield f"   GUID {end.guid:#x} port {end.port}:" + "".join(
            f" [{name} == {each}]" for name, each in counts.items()
        )
    nodes, bad_nodes = len({end.guid for end in ends}), len({end.guid for end, _ in listed})
    yield from ("", f"## Summary: {nodes} nodes checked, {bad_nodes} bad nodes found")
    yield f"##          {len(ends)} ports checked, {len(listed)} ports have errors beyond threshold"


def _counts(world: World, end: _End, far: _End) -> dict[str, int]:
    if end.host is not None:
        return {"SymbolErrorCounter": errors} if (errors := _symbol_errors(world, end.host)) else {}
    traffic = world.totals["port"]
    if far.host is not None:
        sent, received = traffic["receive_bytes"][far.host], traffic["transmit_bytes"][far.host]
    else:
        # A leaf's hosts share its two uplinks.
        leaf = min(end.lid, far.lid) - _switch_end(0, 1).lid
        up, down = (traffic[name][leaf::2].sum() / 2 for name in ("transmit_bytes", "receive_bytes"))
        sent, received = (up, down) if end.lid < far.lid else (down, up)
    # Any port in use has waited to send, which is what gets it listed.
    return {"PortXmitWait": 1 + int(sent / 1e8), "PortXmitData": int(sent / 4), "PortRcvData": int(received / 4)}


def _links(world: World, ends: list[_End], peers: dict[_End, _End]) -> Iterator[str]:
    for end in ends:
        near = f'{end.guid:#018x} "{end.name:>30}" {end.lid:6} {end.port:4}[  ]'
        if far := peers.get(end):
            lanes = _lanes(world, end.host, far.host)
            peer = f'{far.guid:#018x} {far.lid:6} {far.port:4}[  ] "{far.name}" ({"Could be 4X" if lanes < 4 else ""} )'
            yield f"{near} ==( {lanes}X        53.125 Gbps Active/  LinkUp)==>  {peer}"
        else:
            yield f'{near} ==(                Down/ Polling)==>             [  ] "" ( )'


REPLIES = {"infiniband": infiniband_listing, "fabric-sweep": fabric_sweep}


def sources(layout: Layout, host: int) -> list[str]:
    """What the site file asks of this host."""
    sweeps = layout.name == "small" and host == len(layout.hosts) - 1
    return ["infiniband", "fabric-sweep"] if sweeps else ["infiniband"]
