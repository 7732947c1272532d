from dashboards._board import Board, Variable, board_link, chart, choice, chosen, number, table
from dashboards._incidents import incident_table
from dashboards._samples import ALL_BYTES, BANDWIDTH, FULLNESS, Samples, pooled_ratio

FILESYSTEM = choice("filesystem", "File system", "SELECT DISTINCT filesystem FROM grafana.targets ORDER BY 1")
IN_FILESYSTEM = chosen("filesystem", "filesystem")

_OSTS = Samples("ost", "targets", IN_FILESYSTEM)
_WAIT = pooled_ratio("wait_seconds", "requests")
_SERVICES = Samples(
    "service",
    "components",
    "kind = 'service' AND service IN ('mdt', 'ost_io')"
    f" AND host = ANY(ARRAY(SELECT DISTINCT server FROM grafana.targets WHERE {IN_FILESYSTEM}))",
)


def server_choice(name: str, kind: str) -> Variable:
    where = f"kind = '{kind}' AND server IS NOT NULL AND {IN_FILESYSTEM}"
    return choice(name, name.upper(), f"SELECT DISTINCT server FROM grafana.targets WHERE {where} ORDER BY 1")


BOARD = Board(
    "overview",
    "Overview",
    variables=[FILESYSTEM],
    panels=[
        number("Open incidents", "SELECT count(*) FROM grafana.incidents WHERE status = 'open'", bad_from=1),
        number("Stale sources", "SELECT count(*) FROM grafana.sources WHERE is_stale AND NOT is_paused", bad_from=1),
        number(
            "Disks to replace",
            "SELECT count(*) FROM grafana.replacements WHERE status IN ('flagged', 'ordered')",
            bad_from=1,
        ),
        number(
            "Age of the newest poll",
            "SELECT extract(epoch FROM now() - max(last_success)) FROM grafana.sources",
            "s",
            bad_from=120,
        ),
        incident_table("Open incidents", "status = 'open'"),
        chart("Bandwidth", _OSTS.lines(BANDWIDTH), "binBps"),
        chart(
            "Bandwidth by file system",
            _OSTS.lines_by("filesystem", ALL_BYTES),
            "binBps",
            link=board_link("oss", "filesystem", "${__field.name}"),
        ),
        chart(
            "Metadata operations",
            Samples("mdt", "targets", IN_FILESYSTEM).lines_by("filesystem", "sum({ops})"),
            "ops",
            width=8,
            link=board_link("mds", "filesystem", "${__field.name}"),
        ),
        chart("Wait for a server thread", _SERVICES.pooled_lines_by("service", _WAIT), "s", width=8),
        chart(
            "Fullness",
            Samples("target", "targets", f"kind = 'ost' AND {IN_FILESYSTEM}").lines_by("filesystem", FULLNESS),
            "percentunit",
            width=8,
        ),
        table(
            "Sources that are stale or failing",
            """
            SELECT node AS "Node", collector AS "Source", last_success AS "Last answer", error AS "Error"
            FROM grafana.sources WHERE (is_stale OR error <> '') AND NOT is_paused ORDER BY 1, 2 LIMIT 500
            """,
        ),
    ],
)
