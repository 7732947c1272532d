"""InfiniBand adapters and their counters."""

from collectors.formats import Format
from collectors.infiniband import sysfs

SERVER_SOURCES = (sysfs.INFINIBAND,)
FORMATS = (
    Format(
        "infiniband",
        sysfs.looks_like_sysfs_listing,
        sysfs.parse_sysfs_listing,
        sysfs.sysfs_name,
        sysfs.parse_sysfs_files,
    ),
)
