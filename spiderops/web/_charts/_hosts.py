"""Charts of servers."""

from spiderops.web._charts._chart import Chart, io_charts

HOST_DISKS = tuple(
    Chart(title, "block_device", {f"block_device.{name}": ""}, "top=6")
    for name, title in (
        ("write_bytes", "Disk writes"),
        ("read_bytes", "Disk reads"),
        ("write_latency", "Disk write latency"),
        ("busy_seconds", "Disk busy time"),
    )
)
OWN = (*io_charts("block_device"),)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {"host": HOST_DISKS}
