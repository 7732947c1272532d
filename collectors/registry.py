"""Every source and format by name. A new driver is one module, and its entries here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath

from collectors import lustre
from collectors.host import diskstats
from collectors.infiniband import sysfs
from collectors.raid import eseries
from collectors.records import Report
from collectors.sources import ControllerSource, ServerSource


@dataclass(frozen=True)
class Format:
    """How to recognise and read saved output."""

    name: str
    recognises: Callable[[str], bool]
    parse: Callable[[str, str], Report]
    #: For formats that are also a tree of files: a file's tree and its name within it, if it is in one.
    locate: Callable[[PurePath], tuple[str, str] | None] | None = None
    parse_tree: Callable[[Iterable[tuple[str, str, str]]], Report] | None = None
    #: True where one device answers in several replies, so that a folder of them is one device.
    folder_is_device: bool = False


SERVER_SOURCES: dict[str, ServerSource] = {
    source.name: source for source in (lustre.LUSTRE, sysfs.INFINIBAND, diskstats.DISKSTATS)
}

CONTROLLER_DRIVERS: dict[str, tuple[ControllerSource, ...]] = {"eseries": eseries.ESERIES}

FORMATS = (
    Format("eseries", eseries.looks_like_eseries, eseries.parse_eseries, folder_is_device=True),
    Format(
        "lustre",
        lustre.looks_like_lustre,
        lustre.parse_lustre,
        lustre.parameter_name,
        lustre.parse_lustre_files,
    ),
    Format(
        "infiniband",
        sysfs.looks_like_sysfs_listing,
        sysfs.parse_sysfs_listing,
        sysfs.sysfs_name,
        sysfs.parse_sysfs_files,
    ),
    Format("diskstats", diskstats.looks_like_diskstats, diskstats.parse_diskstats),
)
