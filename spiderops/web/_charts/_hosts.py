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
_SENSORS = (
    Chart("Temperature", "bmc", {"ipmi.inlet_celsius": "inlet", "ipmi.hottest_celsius": "hottest sensor"}),
    Chart("Power", "bmc", {"ipmi.power_watts": "watts"}),
    Chart("Slowest fan", "bmc", {"ipmi.slowest_fan_rpm": "RPM"}),
    Chart(
        "Voltage (V)",
        "bmc",
        {
            "voltage.rail_12v_volts": "12 V",
            "voltage.rail_5v_volts": "5 V",
            "voltage.rail_3v3_volts": "3.3 V",
            "voltage.battery_volts": "battery",
        },
    ),
)
_BAD_SECTORS = Chart("Reallocated sectors", "disk", {"smart.reallocated_sectors": ""}, "top=6")
OWN = (
    *_SENSORS,
    *io_charts("block_device"),
    Chart("Load", "host", {"system.load_1m": "last minute"}),
    Chart(
        "Memory",
        "host",
        {
            "system.memory_total_bytes": "total",
            "system.memory_available_bytes": "available",
            "system.swap_used_bytes": "swap used",
        },
    ),
    Chart("Time since boot", "host", {"system.uptime_seconds": "uptime"}),
)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {"host": (*HOST_DISKS, *_SENSORS, _BAD_SECTORS)}
#: What only some servers tell: a value, and the chart for a component that has it.
WHERE_TOLD = (
    (
        "all_paths",
        Chart(
            "Paths to storage",
            "host",
            {
                "multipath.all_paths": "all",
                "multipath.all_working_paths": "working",
                "multipath.fewest_working_paths": "working, of the worst map",
            },
        ),
    ),
    ("answers_ping", Chart("Ping round trip", "host", {"reachability.ping_seconds": "ping"})),
    ("answers_ssh", Chart("Time to run an empty command", "host", {"reachability.ssh_seconds": "over SSH"})),
    ("input_volts", Chart("Mains voltage (V)", "bmc", {"voltage.input_volts": "lowest supply input"})),
)
