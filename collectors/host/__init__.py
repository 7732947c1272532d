"""What any Linux server tells about itself."""

from dataclasses import replace

from collectors.host import _ipmi, _multipath, _pacemaker, _smart, _system, diskstats
from collectors.host._saved import saved_format

__all__ = ["FORMATS", "SERVER_SOURCES"]

SERVER_SOURCES = (
    diskstats.DISKSTATS,
    _system.HOST,
    _multipath.MULTIPATH,
    _pacemaker.PACEMAKER,
    _smart.SMART,
    _ipmi.IPMI,
)
FORMATS = (
    saved_format("diskstats", diskstats.looks_like_diskstats, diskstats.parse_diskstats),
    saved_format("multipath", _multipath.recognises, _multipath.parse),
    saved_format("pacemaker", _pacemaker.recognises, _pacemaker.parse),
    saved_format("smart", _smart.recognises, _smart.parse),
    saved_format("ipmi", _ipmi.recognises, _ipmi.parse),
    replace(
        saved_format("host", _system.recognises, _system.parse), locate=_system.locate, parse_tree=_system.parse_tree
    ),
)
