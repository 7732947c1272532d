"""Ports as the fabric's tools see them, and the records that they become."""

from dataclasses import dataclass, field

from collectors.records import Record, Value

ADAPTER, SWITCH = "port", "switch_port"
#: The source of every record with counters. A port then has one baseline whoever read it, and nothing counts twice.
COUNTED = "infiniband"
#: The source of records that tell only of links.
LINKED = "infiniband-links"
GUID = r"0x[0-9a-fA-F]{1,16}"
# No adapter has more ports, so a higher number is a switch's.
MOST_ADAPTER_PORTS = 2

# Gb/s a lane, as sysfs and ibstat round them.
LANE_GIGABITS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
_STATES = {"INITIALIZE": "INIT", "INITIALIZING": "INIT"}


@dataclass(slots=True)
class End:
    """One end of a cable, with whichever names the tool gave."""

    number: int
    #: None where the output does not show whether it is a switch's.
    kind: str | None = None
    #: The node's GUID. Older adapters give each port another.
    guid: str | None = None
    port_guid: str | None = None
    lid: int | None = None
    description: str | None = None

    def names(self) -> dict[str, Value]:
        optional = {"guid": self.guid, "port_guid": self.port_guid, "lid": self.lid, "description": self.description}
        return {"port": self.number} | {name: value for name, value in optional.items() if value}


@dataclass(slots=True)
class Port:
    end: End
    peer: End | None = None
    values: dict[str, Value] = field(default_factory=dict)

    def record(self, source: str) -> Record:
        names = self.end.names()
        if self.peer:
            names |= {f"peer_{name}": value for name, value in self.peer.names().items()}
            if self.peer.kind:
                names["peer_kind"] = self.peer.kind
        return Record(self.end.kind or ADAPTER, source, names, self.values)


def guid(text: str) -> str:
    """With the leading zeros that some tools drop."""
    return f"0x{int(text, 16):016x}"


def state(text: str) -> str:
    """As sysfs spells it."""
    return _STATES.get(text.upper(), text.upper())


def rate_values(lanes: int, speed: str, prefix: str = "") -> dict[str, Value]:
    """As sysfs gives them. Empty for a speed that the tool could not name."""
    if speed not in LANE_GIGABITS or not lanes:
        return {}
    gigabits = lanes * LANE_GIGABITS[speed]
    return {
        f"{prefix}rate": f"{gigabits:g} Gb/sec ({lanes}X {speed})",
        f"{prefix}rate_bytes_per_second": round(gigabits * 1e9 / 8),
        f"{prefix}lanes": lanes,
    }
