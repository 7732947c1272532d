from dashboards._board import Board, chart, chosen
from dashboards._overview import FILESYSTEM, IN_FILESYSTEM, server_choice
from dashboards._samples import WAIT, Samples, ratio
from spiderops.metrics.families import FAMILIES

_MDTS = f"kind = 'mdt' AND {IN_FILESYSTEM} AND {chosen('server', 'mds')}"
_OPERATIONS = Samples("mdt", "targets", _MDTS)
_SPACE = Samples("target", "targets", _MDTS)
_SERVICES = Samples("service", "components", f"service LIKE 'mdt%' AND {chosen('host', 'mds')}")
_KINDS = {name.removesuffix("_ops"): f"sum({{{name}}})" for name in FAMILIES["mdt"].counters if name != "ops"}

BOARD = Board(
    "mds",
    "MDS",
    variables=[
        FILESYSTEM,
        server_choice("mds", "mdt"),
    ],
    panels=[
        chart("Operations by MDT", _OPERATIONS.lines_by("name", "sum({ops})"), "ops"),
        chart("Operations by kind", _OPERATIONS.lines(_KINDS), "ops"),
        chart("Wait for a thread", _SERVICES.lines_by("name", WAIT), "s", width=8),
        chart("Queue depth", _SERVICES.lines_by("name", ratio("queue_depth_sum", "requests")), "short", width=8),
        chart("Busy threads", _SERVICES.lines_by("name", ratio("active_sum", "requests")), "short", width=8),
        chart("Inodes used", _SPACE.lines_by("name", ratio("used_inodes", "total_inodes")), "percentunit"),
        chart("Exports", _SPACE.lines_by("name", "sum({exports})"), "short", about="Connected clients and servers."),
    ],
)
