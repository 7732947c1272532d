"""RAID of any make, mapped to one model: array, controller, enclosure, RAID group, volume, disk and sensor."""

from collections.abc import Callable

from collectors.formats import Format
from collectors.raid import _s2a, eseries, redfish, sfa, software, storcli
from collectors.raid.sources import ControllerSource
from collectors.records import Record
from collectors.sources import ServerSource

SERVER_SOURCES: tuple[ServerSource, ...] = (
    software.MDRAID,
    software.ZFS,
    storcli.STORCLI,
    storcli.PERCCLI,
    software.ZFS_LATENCY,
)
CONTROLLER_DRIVERS: dict[str, tuple[ControllerSource, ...]] = {
    "eseries": eseries.ESERIES,
    "ddn-sfa": sfa.SFA,
    "ddn-sfa-cli": sfa.SFA_CLI,
    "ddn-s2a": _s2a.S2A,
    "redfish": redfish.REDFISH,
}
#: Each driver's usual address. Its scheme says how the driver connects.
DEFAULT_URLS = {
    "eseries": "https://{node}:8443",
    "ddn-sfa": "https://{node}:5989/cimom",
    "ddn-sfa-cli": "ssh://{node}",
    "ddn-s2a": "tcp://{node}:8008",
    "redfish": "https://{node}",
}
FORMATS = (
    Format("eseries", eseries.looks_like_eseries, eseries.parse_eseries, folder_is_device=True),
    Format("ddn-sfa", sfa.looks_like_sfa, sfa.parse_sfa, folder_is_device=True),
    Format("ddn-sfa-cli", sfa.looks_like_sfa_cli, sfa.parse_sfa_cli),
    Format("ddn-s2a", _s2a.looks_like_s2a, _s2a.parse_s2a, folder_is_device=True),
    Format("redfish", redfish.looks_like_redfish, redfish.parse_redfish, folder_is_device=True),
    Format("storcli", storcli.looks_like_storcli, storcli.parse_storcli, folder_is_device=True),
    Format("mdstat", software.looks_like_mdstat, software.parse_mdstat),
    Format("mdadm", software.looks_like_mdadm, software.parse_mdadm),
    Format("zpool-status", software.looks_like_zpool_status, software.parse_zpool_status),
    Format("zpool-iostat", software.looks_like_zpool_iostat, software.parse_zpool_iostat),
)
#: For formats whose replies refer to each other: what makes one device's records whole.
JOINS: dict[str, Callable[[list[Record]], list[Record]]] = {
    "ddn-sfa": sfa.join_sfa,
    "ddn-sfa-cli": sfa.join_sfa,
    "redfish": redfish.join_redfish,
    "storcli": storcli.join_storcli,
}
