"""RAID that a server's own kernel does: mdraid and ZFS."""

from collectors.raid.software._mdadm import looks_like_mdadm, parse_mdadm
from collectors.raid.software._mdstat import MDRAID, looks_like_mdstat, parse_mdstat
from collectors.raid.software._zpool_iostat import looks_like_zpool_iostat, parse_zpool_iostat
from collectors.raid.software._zpool_latency import ZFS_LATENCY
from collectors.raid.software._zpool_status import ZFS, looks_like_zpool_status, parse_zpool_status

__all__ = [
    "MDRAID",
    "ZFS",
    "ZFS_LATENCY",
    "looks_like_mdadm",
    "looks_like_mdstat",
    "looks_like_zpool_iostat",
    "looks_like_zpool_status",
    "parse_mdadm",
    "parse_mdstat",
    "parse_zpool_iostat",
    "parse_zpool_status",
]
