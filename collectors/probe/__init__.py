"""A client's view of the metadata servers: how long a directory listing takes."""

from collectors.probe._source import PROBE, probe_source
from collectors.sources import ServerSource

__all__ = ["PROBE", "SERVER_SOURCES", "probe_source"]

#: It has no directories. A site's are given to `probe_source`.
SERVER_SOURCES: tuple[ServerSource, ...] = (probe_source({}),)
