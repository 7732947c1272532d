"""InfiniBand adapters, switches and cables."""

from collectors.formats import Format
from collectors.infiniband import _iblinkinfo, _ibnetdiscover, _ibqueryerrors, _ibstat, _perfquery, _sweep, sysfs

SERVER_SOURCES = (sysfs.INFINIBAND, _sweep.SWEEP)
FORMATS = (
    Format(
        "infiniband",
        sysfs.looks_like_sysfs_listing,
        sysfs.parse_sysfs_listing,
        sysfs.sysfs_name,
        sysfs.parse_sysfs_files,
    ),
    # A sweep holds the output of the next three.
    Format("fabric-sweep", _sweep.looks_like_sweep, _sweep.parse_sweep),
    Format("ibqueryerrors", _ibqueryerrors.looks_like_ibqueryerrors, _ibqueryerrors.parse_ibqueryerrors),
    Format("iblinkinfo", _iblinkinfo.looks_like_iblinkinfo, _iblinkinfo.parse_iblinkinfo),
    Format("ibnetdiscover", _ibnetdiscover.looks_like_ibnetdiscover, _ibnetdiscover.parse_ibnetdiscover),
    Format("perfquery", _perfquery.looks_like_perfquery, _perfquery.parse_perfquery),
    Format("ibstat", _ibstat.looks_like_ibstat, _ibstat.parse_ibstat),
)
