from dashboards._board import COMPONENT_PAGE, Board, chart, choice, chosen, table

_CHOSEN = chosen("filesystem", "filesystem")
_OWNERS = f"""
    SELECT filesystem AS "File system", type AS "Type", owner::text AS "Owner", used_bytes AS "Size",
        week_growth_bytes AS "In a week", used_inodes AS "Files", limit_share AS "Of its limit", read_at AS "Read"
    FROM grafana.owner_usage WHERE {_CHOSEN}
"""
_OWNER_UNITS = {"Size": "decbytes", "In a week": "decbytes", "Files": "short", "Of its limit": "percentunit"}


def _levels(column: str) -> str:
    return f"""
        SELECT time, filesystem AS metric, {column} AS value FROM grafana.capacity_levels
        WHERE {_CHOSEN} AND time <= $__timeTo() AND time > $__timeFrom()::timestamptz - interval '1 hour'
        ORDER BY 1, 2
    """


BOARD = Board(
    "capacity",
    "Capacity",
    since="now-90d",
    variables=[
        choice(
            "filesystem",
            "File system",
            "SELECT name FROM grafana.components WHERE kind = 'filesystem' AND retired_at IS NULL ORDER BY 1",
        )
    ],
    panels=[
        chart("Space used", _levels("fullness"), "percentunit"),
        chart("Inodes used", _levels("inode_fullness"), "percentunit"),
        table(
            "When the marks will be reached",
            f"""
            SELECT filesystem_id AS id, filesystem AS "File system", resource AS "Resource", fullness AS "Now",
                mark AS "Mark", CASE WHEN is_reached THEN 'reached' ELSE expected::text END AS "Expected",
                earliest::text AS "Earliest", latest::text AS "Latest", without_purges::text AS "If purges stop",
                ost_spread AS "OST imbalance", read_at AS "Read"
            FROM grafana.capacity_marks WHERE {_CHOSEN} ORDER BY is_reached DESC, expected, filesystem, mark
            """,
            units=dict.fromkeys(("Now", "Mark", "OST imbalance"), "percentunit"),
            links={"File system": COMPONENT_PAGE},
        ),
        table("Largest owners", f"{_OWNERS} ORDER BY used_bytes DESC LIMIT 100", width=12, units=_OWNER_UNITS),
        table(
            "Nearest to a quota limit",
            f"{_OWNERS} AND limit_share IS NOT NULL ORDER BY limit_share DESC LIMIT 100",
            width=12,
            units=_OWNER_UNITS,
        ),
        table(
            "What a purge would free",
            f"""
            SELECT filesystem AS "File system", bytes AS "Size", files AS "Files", listed_at AS "Listed"
            FROM grafana.purge_plans WHERE {_CHOSEN} ORDER BY 1
            """,
            units={"Size": "decbytes", "Files": "short", "Listed": "dateTimeFromNow"},
            empty="No listing",
        ),
    ],
)
