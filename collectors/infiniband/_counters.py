"""A port's counters, under the names that sysfs and the diagnostic tools give them."""

import re
from dataclasses import dataclass

from collectors.records import Value

_BYTES_PER_WORD = 4


@dataclass(frozen=True)
class Counter:
    name: str
    #: Its width in the basic PortCounters attribute. It stops at its maximum.
    bits: int
    file: str
    #: What the tools call it now, and what they called it in OFED 1.
    labels: tuple[str, ...]


TRAFFIC = (
    Counter("transmit_bytes", 32, "port_xmit_data", ("PortXmitData", "XmtData")),
    Counter("receive_bytes", 32, "port_rcv_data", ("PortRcvData", "RcvData")),
    Counter("transmit_packets", 32, "port_xmit_packets", ("PortXmitPkts", "XmtPkts")),
    Counter("receive_packets", 32, "port_rcv_packets", ("PortRcvPkts", "RcvPkts")),
)
#: Those that point at the link itself.
LINK_ERRORS = (
    Counter("symbol_errors", 16, "symbol_error", ("SymbolErrorCounter", "SymbolErrors")),
    Counter("link_recoveries", 8, "link_error_recovery", ("LinkErrorRecoveryCounter", "LinkRecovers")),
    Counter("link_downs", 8, "link_downed", ("LinkDownedCounter", "LinkDowned")),
    Counter("receive_errors", 16, "port_rcv_errors", ("PortRcvErrors", "RcvErrors")),
    Counter("transmit_discards", 16, "port_xmit_discards", ("PortXmitDiscards", "XmtDiscards")),
    Counter(
        "link_integrity_errors", 4, "local_link_integrity_errors", ("LocalLinkIntegrityErrors", "LinkIntegrityErrors")
    ),
    Counter(
        "buffer_overruns", 4, "excessive_buffer_overrun_errors", ("ExcessiveBufferOverrunErrors", "ExcBufOverrunErrors")
    ),
)
OTHERS = (
    Counter("transmit_wait", 32, "port_xmit_wait", ("PortXmitWait", "XmtWait")),
    Counter(
        "remote_physical_errors",
        16,
        "port_rcv_remote_physical_errors",
        ("PortRcvRemotePhysicalErrors", "RcvRemotePhysErrors"),
    ),
    Counter("relay_errors", 16, "port_rcv_switch_relay_errors", ("PortRcvSwitchRelayErrors", "RcvSwRelayErrors")),
    Counter(
        "transmit_constraint_errors",
        8,
        "port_xmit_constraint_errors",
        ("PortXmitConstraintErrors", "XmtConstraintErrors"),
    ),
    Counter(
        "receive_constraint_errors", 8, "port_rcv_constraint_errors", ("PortRcvConstraintErrors", "RcvConstraintErrors")
    ),
    Counter("vl15_dropped", 16, "VL15_dropped", ("VL15Dropped",)),
)
COUNTERS = (*TRAFFIC, *LINK_ERRORS, *OTHERS)
BY_LABEL = {label: counter for counter in COUNTERS for label in counter.labels}
# The labels of further counters, as sysfs names those.
_FURTHER = {
    f"Port{cast}{way}Pkts": f"{cast}_{way}_packets".lower()
    for cast in ("Unicast", "Multicast")
    for way in ("Xmit", "Rcv")
}
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def put_count(values: dict[str, Value], counter: Counter, number: int, *, is_wide: bool = False) -> None:
    """`is_wide` says that it was read as 64 bits. Otherwise only a value past the basic maximum shows that."""
    values[counter.name] = number * _BYTES_PER_WORD if counter.name.endswith("_bytes") else number
    has_stopped = number == 2**64 - 1 or (number == (1 << counter.bits) - 1 and not is_wide)
    if not has_stopped and "saturated" not in values:
        return
    stopped = [name for name in saturated(values) if name != counter.name]
    if has_stopped:
        stopped.append(counter.name)
    values.pop("saturated", None)
    if stopped:
        values["saturated"] = stopped


def put_labelled(values: dict[str, Value], label: str, number: int, *, is_wide: bool) -> None:
    if label in BY_LABEL:
        put_count(values, BY_LABEL[label], number, is_wide=is_wide)
    elif label in _FURTHER:
        values[_FURTHER[label]] = number
    else:
        values.setdefault(_WORD_START.sub("_", label.removeprefix("Port")).lower(), number)


def saturated(values: dict[str, Value]) -> list[str]:
    names = values.get("saturated")
    return names if isinstance(names, list) else []
