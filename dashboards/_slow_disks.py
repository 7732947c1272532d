from dashboards._board import COMPONENT_PAGE, Board, board_link, chart, choice, chosen, number, table
from dashboards._samples import LATENCY, Samples

_IN_ARRAY = chosen("array_name", "arrays")
_JUDGED = f"grafana.verdicts JOIN grafana.disks ON id = component_id WHERE {_IN_ARRAY} AND retired_at IS NULL"
_SLOW = Samples(
    "disk", "disks", f"{_IN_ARRAY} AND id IN (SELECT component_id FROM grafana.verdicts WHERE bin = 'slow')"
)
_SHARE = {"Slower by": "percentunit"}

BOARD = Board(
    "slow-disks",
    "Slow disks",
    since="now-7d",
    variables=[
        choice(
            "arrays",
            "Array",
            "SELECT name FROM grafana.components WHERE kind = 'array' AND retired_at IS NULL ORDER BY 1",
        )
    ],
    panels=[
        number("Slow", f"SELECT count(*) FROM {_JUDGED} AND bin = 'slow'", bad_from=1),
        number("To watch", f"SELECT count(*) FROM {_JUDGED} AND bin = 'watch'"),
        number("Undecided", f"SELECT count(*) FROM {_JUDGED} AND bin = 'undecided'"),
        number(
            "Last judged", "SELECT extract(epoch FROM max(judged_at)) * 1000 FROM grafana.verdicts", "dateTimeFromNow"
        ),
        table(
            "Disks that are slower than their peers",
            f"""
            SELECT id, name AS "Disk", bin AS "Bin", slower_by AS "Slower by", hours AS "Hours compared",
                array_name AS "Array", slot AS "Slot", raid_group AS "RAID group", model AS "Model"
            FROM {_JUDGED} AND bin IN ('slow', 'watch')
            ORDER BY slower_by DESC LIMIT 500
            """,
            units=_SHARE,
            links={"Disk": COMPONENT_PAGE, "Array": board_link("arrays", "array")},
        ),
        chart("Read latency of the slow disks", _SLOW.lines_by("name", LATENCY["read"]), "s"),
        chart(
            "Slow and watched disks in the whole site",
            """
            SELECT time, bin AS metric, components AS value FROM grafana.daily_bins
            WHERE kind = 'disk' AND bin IN ('slow', 'watch') AND time <= $__timeTo()
                AND time > $__timeFrom()::timestamptz - interval '1 day'
            ORDER BY 1, 2
            """,
            "short",
        ),
        table(
            "Replacements",
            f"""
            SELECT disks.id, name AS "Disk", replacements.slot AS "Slot", reason AS "Reason", status AS "Status",
                before AS "Slower by", changed_at AS "Changed"
            FROM grafana.replacements JOIN grafana.disks ON disks.id = disk_id
            WHERE {_IN_ARRAY} AND (status IN ('flagged', 'ordered') OR $__timeFilter(changed_at))
            ORDER BY changed_at DESC LIMIT 500
            """,
            width=16,
            units=_SHARE,
            links={"Disk": COMPONENT_PAGE},
        ),
        table(
            "Causes that many disks share",
            """
            SELECT kind AS "Kind", name AS "Name", slower_by AS "Slower by", disks AS "Disks"
            FROM grafana.slow_parts ORDER BY slower_by DESC
            """,
            width=8,
            units=_SHARE,
        ),
    ],
)
