"""What a simulated server prints about itself, in the formats of Linux 5."""

import json
import math
from collections.abc import Iterator

from spiderops.simulator._layout import Layout, device_alias, path_device, volume_wwn
from spiderops.simulator._world import World


def maps_on(world: World, host: int) -> list[tuple[int, int]]:
    """An OSS sees the volumes of both servers of its pair: each OST, and its member of `block_device`."""
    osts = world.layout.ost_count
    pair = [(ost, home) for ost, home in enumerate(world.layout.homes[:osts]) if home in (host, host ^ 1)]
    return [(ost, ost if home == host else osts + ost) for ost, home in pair]


def diskstats(world: World, host: int) -> Iterator[str]:
    maps = maps_on(world, host)
    yield _diskstats_row(8, 0, "sda", world.counters("block_device", 2 * world.layout.ost_count + host))
    for minor, (_, member) in enumerate(maps):
        yield _diskstats_row(253, minor, f"dm-{minor}", world.counters("block_device", member))
    yield f"/proc/sys/kernel/random/boot_id:{int(world.started):08x}-0000-4000-8000-{host:012x}"
    for minor, (ost, _) in enumerate(maps):
        yield f"/sys/block/dm-{minor}/dm/name:{device_alias(world.layout.targets[ost])}"
        yield f"/sys/block/dm-{minor}/dm/uuid:mpath-3{volume_wwn(ost).lower()}"


def _diskstats_row(major: int, minor: int, name: str, counters: dict[str, float]) -> str:
    def milliseconds(column: str) -> int:
        return int(counters[f"{column}_seconds"] * 1000) % 2**32

    fields = []
    for way in ("read", "write"):
        fields += [int(counters[f"{way}_ops"]), 0, int(counters[f"{way}_bytes"] / 512), milliseconds(way)]
    fields += [0, milliseconds("busy"), milliseconds("queued"), 0, 0, 0, 0, 0, 0]
    return f"{major:4} {minor:7} {name} {' '.join(map(str, fields))}"


def system(world: World, host: int) -> Iterator[str]:
    booted = int(world.started) - 40 * 86400 - host * 17
    load = (0.3 + 4 * len(world.targets_on(host))) * (1 + 0.3 * _swing(world, host))
    yield f"/proc/loadavg:{load:.2f} {load * 0.95:.2f} {load * 0.9:.2f} 3/1630 48211"
    yield f"/proc/uptime:{world.now - booted:.2f} {(world.now - booted) * 28:.2f}"
    yield "/proc/sys/kernel/osrelease:5.14.0-427.31.1_lustre.el9.x86_64"
    yield "/sys/class/dmi/id/bios_version:2.19.1"
    yield "/sys/class/dmi/id/sys_vendor:Simulated\n/sys/class/dmi/id/product_name:Server 2U"
    available = int(150e6 - 20e6 * _swing(world, host))
    for name, kilobytes in (("MemTotal", 263_500_000), ("MemAvailable", available), ("SwapTotal", 0), ("SwapFree", 0)):
        yield f"/proc/meminfo:{name}: {kilobytes:14} kB"
    yield f"/proc/stat:btime {booted}"


def _swing(world: World, host: int) -> float:
    return math.sin(world.now / 200 + host)


def multipath(world: World, host: int) -> Iterator[str]:
    """Each map has a path through each controller of its array, on an adapter port of its own."""
    layout, failed = world.layout, world.failed_controllers()
    for minor, (ost, _) in enumerate(maps_on(world, host)):
        array, target = ost // layout.groups_per_array, layout.targets[ost]
        is_cut_off = layout.arrays[array] in world.subjects("array-down") or (
            target in world.subjects("target-read-only") and world.mounts[ost].host == host
        )
        yield f"{device_alias(target)} (3{volume_wwn(ost).lower()}) dm-{minor} NETAPP,INF-01-00"
        yield "size=29T features='3 queue_if_no_path pg_init_retries 50' hwhandler='1 alua' wp=rw"
        for side, (branch, trunk) in enumerate((("|", "|"), ("`", " "))):
            is_unplugged = side == 1 and layout.hosts[host] in world.subjects("path-lost")
            is_down = is_cut_off or is_unplugged or array * 2 + side in failed
            priority = 0 if is_down else 50 if side == ost % 2 else 10
            status = "active" if priority == 50 else "enabled"
            yield f"{branch}-+- policy='service-time 0' prio={priority} status={status}"
            states = "failed faulty running" if is_down else "active ready running"
            yield f"{trunk} `- {side + 1}:0:0:{minor} {path_device(minor, side)} {states}"


def pacemaker(world: World, host: int) -> Iterator[str]:
    layout, pair = world.layout, sorted((host, host ^ 1))
    running = [each for each in pair if not world.is_down(each)]
    own = {each: [target for target, home in enumerate(layout.homes) if home == each] for each in pair}
    yield '<pacemaker-result api-version="2.25" request="crm_mon --output-as=xml --inactive">\n<summary>'
    yield f'<current_dc present="true" version="2.1.7" name="{layout.hosts[running[0]]}" with_quorum="true"/>'
    yield '<cluster_options stonith-enabled="true" no-quorum-policy="stop" maintenance-mode="false"/>'
    yield "</summary>\n<nodes>"
    for each in pair:
        online = json.dumps(each in running)
        yield f'<node name="{layout.hosts[each]}" online="{online}" standby="false" unclean="false" type="member"/>'
    yield "</nodes>\n<resources>"
    for each in pair:
        for target in own[each]:
            role = "Starting" if world.mounts[target].host is None else "Started"
            yield f'<resource id="{layout.targets[target]}" resource_agent="ocf:lustre:Lustre" role="{role}"'
            yield ' active="true" managed="true" failed="false" nodes_running_on="1">'
            yield f'<node name="{layout.hosts[each if each in running else host]}"/></resource>'
    yield "</resources>\n<failures>"
    for each in running:
        if layout.hosts[each] in world.subjects("resource-failed"):
            yield f'<failure op_key="{layout.targets[own[each][0]]}_monitor_20000" node="{layout.hosts[each]}"'
            yield ' exitstatus="not running" exitreason="none" exitcode="7" status="complete" task="monitor"/>'
    yield "</failures>\n<fence_history>"
    if world.is_down(host ^ 1):
        yield f'<fence_event action="reboot" target="{layout.hosts[host ^ 1]}" status="success"/>'
    yield '</fence_history>\n<status code="0" message="OK"/>\n</pacemaker-result>'


def ipmi(world: World, host: int) -> Iterator[str]:
    has_failed, swing = world.layout.hosts[host] in world.subjects("server-power-supply-failed"), _swing(world, host)
    sensors = [
        ("Inlet Temp", "7.1", f"{22 + swing:.0f} degrees C"),
        ("CPU1 Temp", "3.1", f"{58 + 6 * swing:.0f} degrees C"),
        *((f"FAN{fan}", f"29.{fan}", f"{60 + fan + 4 * swing:.0f}00 RPM") for fan in range(1, 5)),
        ("12V", "7.1", f"{12.1 - 0.06 * swing:.2f} Volts"),
        ("5VCC", "7.1", f"{5.03 - 0.02 * swing:.2f} Volts"),
        ("3.3VCC", "7.1", "3.34 Volts"),
        ("VBAT", "7.1", "3.07 Volts"),
        ("PS1 Voltage", "10.1", f"{230 - 2 * swing:.0f} Volts"),
        ("Pwr Consumption", "7.1", f"{340 + 30 * swing:.0f} Watts"),
        ("PS1 Status", "10.1", "Presence detected"),
        ("PS2 Status", "10.2", "Presence detected, Failure detected" if has_failed else "Presence detected"),
        ("PS Redundancy", "7.1", "Redundancy Lost" if has_failed else "Fully Redundant"),
    ]
    yield "Device ID                 : 32\nFirmware Revision         : 7.10"
    for number, (name, entity, reading) in enumerate(sensors, 1):
        yield f"{name:<16} | {number:02X}h | ok  | {entity:>4} | {reading}"


def smart(world: World, host: int) -> Iterator[str]:
    """The server's system disk."""
    report = {
        "json_format_version": [1, 0],
        "device": {"name": "/dev/sda", "type": "scsi", "protocol": "SCSI"},
        "scsi_product": "SYSTEM-600",
        "serial_number": f"ZSYS{host:07}",
        "logical_unit_id": f"0x5000c500c{host:07x}",
        "smart_status": {"passed": True},
        "temperature": {"current": round(31 + _swing(world, host))},
        "scsi_grown_defect_list": 0,
    }
    yield json.dumps(report)


REPLIES = {
    "diskstats": diskstats,
    "host": system,
    "multipath": multipath,
    "pacemaker": pacemaker,
    "ipmi": ipmi,
    "smart": smart,
}


def sources(layout: Layout, host: int) -> list[str]:
    """What the site file asks of this host."""
    is_small = layout.name == "small"
    if host >= len(layout.servers):
        return ["host"] if is_small else []
    names = ["diskstats", "host", "pacemaker", *(["ipmi"] if is_small else [])]
    if host < len(layout.oss):
        return [*names, "multipath"]
    return [*names, "smart"] if is_small else names
