"""What each check reads, which tells whether it can vouch for a scope, and which Nagios hosts get it.

A check that is not listed still works. It is one service for the whole site, and vouches for a scope only while
all readings of that scope are fresh.
"""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q

from collectors.reachability import REACHABILITY
from spiderops.inventory.identity import SERVED_BY, TARGET_KINDS
from spiderops.inventory.models import Link


@dataclass(frozen=True)
class Coverage:
    #: The kinds of Nagios host that get it as a service. The first has the claim on a problem that two could show.
    nodes: tuple[str, ...]
    #: None for a check that judges its own freshness, and applies to whatever is polled.
    readings: Q | None
    #: The kind of node whose death explains this check's problems on the servers that use it.
    needs: str | None = None
    #: Readings that show that a scope has nothing to check, which is not the same as having no data.
    witnesses: Q | None = None


def _of(*kinds: str, aspect: str) -> Q:
    return Q(component__kind__in=kinds, aspect=aspect)


_HOST = ("host",)
_TARGETS = _of(*TARGET_KINDS, aspect="lustre")
# After a failover a server may rightly have no targets.
_SERVERS = _of("host", aspect="lustre") & Q(
    Exists(Link.objects.filter(parent=OuterRef("component"), relation=SERVED_BY))
)
# A host reads its own ports. Of the others, each sweep lists the link, but not always the counters.
_PORTS = Q(component__kind__in=("port", "switch_port"), component__attributes__has_key="seen_active") & (
    Q(aspect="infiniband", component__attributes__has_key="device")
    | (~Q(aspect="infiniband") & ~Q(component__attributes__has_key="device"))
)

UNLISTED = Coverage((), ~Q(aspect=REACHABILITY))
COVERAGE = {
    "incidents": Coverage(("host", "array"), None, "array"),
    "sources": Coverage(("host", "array"), None),
    "lustre-health": Coverage(_HOST, _of("host", aspect="lustre"), "array"),
    "lustre-targets": Coverage(_HOST, _TARGETS, "array", _SERVERS),
    "lustre-failover": Coverage(("filesystem",), _TARGETS, witnesses=_SERVERS),
    "lustre-capacity": Coverage(("filesystem",), _TARGETS & Q(values__has_key="total_bytes")),
    "lustre-metadata": Coverage(("filesystem",), _of("mdt", aspect="lustre")),
    "slowdowns": Coverage(("filesystem",), _of("mdt", aspect="lustre")),
    "lnet": Coverage(_HOST, Q(component__kind="lnet"), "switch"),
    "raid": Coverage(("array", "host"), Q(aspect__endswith="inventory")),
    "hosts": Coverage(_HOST, _of("host", aspect="host")),
    "block-devices": Coverage(_HOST, _of("block_device", aspect="diskstats"), "array"),
    "multipath": Coverage(_HOST, _of("block_device", aspect="multipath"), "array"),
    "pacemaker": Coverage(_HOST, _of("host", aspect="pacemaker"), "array"),
    "smart": Coverage(_HOST, _of("disk", aspect="smart")),
    "ipmi": Coverage(_HOST, Q(component__kind="bmc")),
    "drift": Coverage(
        ("host", "array"), _of("host", aspect="host") | Q(component__kind="array", aspect__endswith="inventory")
    ),
    "infiniband": Coverage(("host", "switch"), _PORTS, "switch"),
}
