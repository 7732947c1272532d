"""What any Linux server tells about itself."""

from collectors.formats import Format
from collectors.host import diskstats

SERVER_SOURCES = (diskstats.DISKSTATS,)
FORMATS = (Format("diskstats", diskstats.looks_like_diskstats, diskstats.parse_diskstats),)
