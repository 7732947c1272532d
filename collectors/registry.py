"""Every source and format by name. A new one is a module, and an entry in its package's `__init__`."""

from collectors import host, infiniband, lustre, probe, raid, slurm
from collectors.push import capture_format
from collectors.sources import ServerSource

SERVER_SOURCES: dict[str, ServerSource] = {
    source.name: source
    for package in (lustre, infiniband, host, raid, slurm, probe)
    for source in package.SERVER_SOURCES
}

CONTROLLER_DRIVERS = raid.CONTROLLER_DRIVERS

#: The first that recognises a text reads it. A pushed capture quotes the other formats, so it comes first.
FORMATS = (
    capture_format(SERVER_SOURCES),
    *raid.FORMATS,
    *lustre.FORMATS,
    *infiniband.FORMATS,
    *host.FORMATS,
    *slurm.FORMATS,
)
