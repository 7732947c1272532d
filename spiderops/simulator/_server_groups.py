"""The part of the simulated site's file that lists its servers."""

import json
from collections import defaultdict

from collectors.registry import SERVER_SOURCES
from spiderops.nodesets import fold
from spiderops.simulator import _fabric_replies, _host_replies, _lustre_replies, _probe_replies, _slurm_replies
from spiderops.simulator._layout import Layout

SUBJECTS = (_lustre_replies, _fabric_replies, _host_replies, _slurm_replies, _probe_replies)
# A visitor to the small site should not wait minutes to see a fault.
_SLOWEST_IN_SMALL = 30


def served_sources(layout: Layout, host: int) -> tuple[str, ...]:
    return tuple(name for subject in SUBJECTS for name in subject.sources(layout, host))


def server_sections(layout: Layout) -> str:
    is_small = layout.name == "small"
    groups: dict[tuple[tuple[str, ...], bool], list[str]] = defaultdict(list)
    for host, name in enumerate(layout.hosts):
        groups[served_sources(layout, host), host >= len(layout.servers)].append(name)
    lines = ["[polling]", f"disk_interval = {_SLOWEST_IN_SMALL if is_small else 60}"]
    # Every simulated host is 127.0.0.1, which answers even for one that is down.
    lines.append("ping = false")
    if is_small:
        slow = [name for name, source in SERVER_SOURCES.items() if source.least_interval > _SLOWEST_IN_SMALL]
        lines += [f"intervals.{name} = {_SLOWEST_IN_SMALL}" for name in slow]
    else:
        # Every port is read at each poll, the routers' too, and every disk once a minute, the servers' too.
        lines += ["intervals.infiniband = 10", "intervals.diskstats = 60"]
    for (names, are_routers), nodes in groups.items():
        lines += ["", "[[servers]]", f'nodes = "{fold(nodes)}"', f"sources = {json.dumps(names)}"]
        if "probe" in names:
            lines += _probe_replies.settings(layout)
        if are_routers and not is_small:
            lines.append("interval = 60")
    return "\n".join(lines)
