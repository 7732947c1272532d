"""What a simulated server prints about InfiniBand."""

from collections.abc import Iterator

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
        "rate": "200 Gb/sec (4X HDR)",
        "link_layer": "InfiniBand",
    }
    yield from (f"mlx5_0/ports/1/{name}:{value}" for name, value in (port | {"lid": hex(host + 2)}).items())
    counts = {
        "port_xmit_data": counters["transmit_bytes"] / 4,
        "port_rcv_data": counters["receive_bytes"] / 4,
        "port_xmit_packets": counters["transmit_packets"],
        "port_rcv_packets": counters["receive_packets"],
        "symbol_error": min(counters["symbol_errors"], 65535),
        **dict.fromkeys(_QUIET_PORT_COUNTERS, 0),
    }
    yield from (f"mlx5_0/ports/1/counters/{name}:{int(count)}" for name, count in counts.items())


REPLIES = {"infiniband": infiniband_listing}


def sources(layout: Layout, host: int) -> list[str]:
    """What the site file asks of this host."""
    return ["infiniband"]
