from dashboards._board import COMPONENT_PAGE, Board, chart, choice, chosen, table
from dashboards._samples import ALL_BYTES, LATENCY, Samples, pooled_ratio

_IN_ARRAY = chosen("array_name", "array")
_CONTROLLERS = Samples("controller", "components", f"kind = 'controller' AND {_IN_ARRAY}")
_VOLUMES = Samples("volume", "components", f"kind = 'volume' AND {_IN_ARRAY}")
_DISKS = Samples("disk", "disks", _IN_ARRAY)
_DISK_LATENCY = {way: pooled_ratio(f"{way}_seconds", f"{way}_ops") for way in ("read", "write")}
_ERRORS = ("recovered_errors", "unrecovered_errors", "retries", "timeouts")

BOARD = Board(
    "arrays",
    "Controllers and disks",
    # One array at first: all the disks of a large site take long to read.
    variables=[
        choice(
            "array",
            "Array",
            "SELECT name FROM grafana.components WHERE kind = 'array' AND retired_at IS NULL ORDER BY 1",
            all_at_first=False,
        )
    ],
    panels=[
        table(
            "Parts that are not optimal",
            f"""
            SELECT id, name AS "Part", kind AS "Kind", state AS "State", parent AS "Slot", seen_at AS "Seen"
            FROM grafana.components JOIN grafana.states ON component_id = id
            LEFT JOIN grafana.links ON child_id = id AND relation = 'in_slot'
            WHERE {_IN_ARRAY} AND retired_at IS NULL AND state <> 'optimal'
            ORDER BY state = 'stale', name LIMIT 500
            """,
            links={"Part": COMPONENT_PAGE},
        ),
        chart("Controller bandwidth", _CONTROLLERS.lines_by("name", ALL_BYTES), "binBps"),
        chart("Controller operations", _CONTROLLERS.lines_by("name", "sum({read_ops}) + sum({write_ops})"), "iops"),
        chart("Slowest volumes to read from", _VOLUMES.lines_by("name", LATENCY["read"]), "s"),
        chart("Slowest volumes to write to", _VOLUMES.lines_by("name", LATENCY["write"]), "s"),
        chart("Disk latency", _DISKS.pooled_lines(_DISK_LATENCY), "s", width=8),
        chart(
            "Disk errors",
            _DISKS.pooled_lines({name.replace("_", " "): f"sum({name})" for name in _ERRORS}),
            "short",
            width=8,
        ),
        chart(
            "Hottest part of each kind",
            Samples("sensor", "components", _IN_ARRAY).lines_by("kind", "max({temperature_celsius})"),
            "celsius",
            width=8,
        ),
        table(
            "Disks by read latency",
            _DISKS.ranking(
                'id, name AS "Disk", slot AS "Slot", raid_group AS "RAID group"',
                {
                    "Read": LATENCY["read"],
                    "Write": LATENCY["write"],
                    "Unrecovered errors": "sum({unrecovered_errors:total})",
                },
            ),
            units={"Read": "s", "Write": "s"},
            links={"Disk": COMPONENT_PAGE},
        ),
    ],
)
