"""Which node a client's NID is, and which runs had a node."""

import logging
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

from django.db.models import Q, QuerySet

from collectors.records import CollectionError
from collectors.tables import Table, open_lines
from spiderops.inventory.identity import ADDRESS_OF
from spiderops.inventory.topology import current_links
from spiderops.nodesets import expand
from spiderops.site import current_site
from spiderops.workload.models import Run

_ALIASES = {"node": "host", "hostname": "host", "name": "host", "nids": "nid"}
_CRAY_NID = re.compile(r"([0-9]{1,6})@gni[0-9]*")
_FRESH_SECONDS = 60
#: A run without an end holds its nodes this long after it was last listed: by a queue, and by anything else.
_HOLDS_IF_QUEUED, _HOLDS_OTHERWISE = timedelta(hours=1), timedelta(days=7)

_log = logging.getLogger(__name__)


def node_names(nids: Collection[str]) -> dict[str, str]:
    """Each as a scheduler would call it. A NID that nothing names is its address, and a name stays that name."""
    path = current_site().topology.nodes_file
    known = _in_file(path, int(time.monotonic() // _FRESH_SECONDS)) if path else {}
    polled = dict(current_links(ADDRESS_OF).values_list("child__name", "parent__name"))
    return {nid: _short(polled.get(nid) or known.get(nid) or _by_form(nid)) for nid in nids}


def runs_between(start: datetime, end: datetime) -> QuerySet[Run]:
    """Those known to have held nodes at some time in the span."""
    lately = Q(listed_at__gt=start - _HOLDS_IF_QUEUED)
    held = Run.objects.filter(lately | Q(end=None, queue=None, listed_at__gt=start - _HOLDS_OTHERWISE))
    return held.exclude(nodes=None).exclude(start__gte=end).exclude(end__lte=start)


def runs_by_node(start: datetime, end: datetime) -> dict[str, list[Run]]:
    found = defaultdict(list)
    for run in runs_between(start, end):
        for node in members(run.nodes or ""):
            found[node].append(run)
    return found


@lru_cache(maxsize=5000)
def members(nodes: str) -> frozenset[str]:
    """Raises ValueError."""
    return frozenset(map(_short, expand(nodes)))


def _short(name: str) -> str:
    return name if name[:1].isdigit() else name.partition(".")[0]


def _by_form(nid: str) -> str:
    return f"nid{int(found[1]):05}" if (found := _CRAY_NID.fullmatch(nid)) else nid.partition("@")[0]


@lru_cache(maxsize=1)
def _in_file(path: Path, _minute: int) -> dict[str, str]:
    try:
        return dict(_nid_rows(Table(open_lines(path), str(path), ["host"], _ALIASES)))
    except CollectionError as error:
        _log.error("naming clients without the nodes file: %s: %s", path, error)
        return {}


def _nid_rows(table: Table) -> Iterator[tuple[str, str]]:
    for _, cells in table.rows() if "nid" in table.columns else ():
        host = cells[table.columns["host"]].strip()
        yield from ((nid, host) for nid in re.split(r"[\s,;]+", cells[table.columns["nid"]]) if nid and host)
