"""Charts of Lustre."""

from spiderops.web._charts._chart import Chart, both_ways, io_charts

_FULLNESS = {"target.fullness": "space", "target.inode_fullness": "inodes"}

SUMMARY = (
    Chart("Lustre bandwidth", "ost", both_ways("ost", "bytes"), "aggregate=sum"),
    Chart("Metadata operations", "mdt", {"mdt.ops": ""}, "aggregate=sum&group_by=filesystem"),
    Chart("MDS RPC wait", "mdt", {"service.wait": ""}, "match=*/mdt&top=6"),
    Chart("Space used", "ost", {"target.fullness": ""}, "match=*-OST*&aggregate=mean&group_by=filesystem"),
)
OWN = (
    *io_charts("ost"),
    Chart(
        "Operations",
        "mdt",
        {f"mdt.{name}_ops": name for name in ("open", "close", "getattr", "setattr", "mknod", "unlink")},
    ),
    *(Chart("Fullness", kind, _FULLNESS) for kind in ("ost", "mdt", "mgt")),
    Chart("Requests", "service", {"service.requests": "requests"}),
    Chart("Wait for a thread", "service", {"service.wait": "wait"}),
    Chart("Queue", "service", {"service.queue_depth": "queued", "service.active": "being served"}),
)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {}
