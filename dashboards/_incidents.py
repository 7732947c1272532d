from dashboards._board import INCIDENT_PAGE, Board, Panel, choice, chosen, number, table

_SHOWN = (
    f"started_at <= $__timeTo() AND ended_at >= $__timeFrom() "
    f"AND {chosen('severity', 'severity')} AND {chosen('layer', 'layer')}"
)


def incident_table(title: str, where: str) -> Panel:
    return table(
        title,
        f"""
        SELECT id, started_at AS "Start", severity AS "Severity", status AS "Status", suspect AS "Suspect",
            summary AS "What happened", advice AS "What to do", client_count AS "Clients"
        FROM grafana.incidents WHERE {where}
        ORDER BY started_at DESC LIMIT 500
        """,
        links={"What happened": INCIDENT_PAGE},
    )


def _counts(title: str, column: str) -> Panel:
    return table(
        title,
        f"""
        SELECT {column} AS "{column.title()}", count(*) AS "Incidents", max(started_at) AS "Latest"
        FROM grafana.incidents WHERE {_SHOWN}
        GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 50
        """,
        width=12,
    )


BOARD = Board(
    "incidents",
    "Incidents",
    since="now-7d",
    variables=[
        choice("severity", "Severity", "SELECT unnest(ARRAY['critical', 'warning', 'info'])"),
        choice("layer", "Layer", "SELECT unnest(ARRAY['hardware', 'network', 'lustre', 'unknown'])"),
    ],
    panels=[
        number("Open", f"SELECT count(*) FROM grafana.incidents WHERE status = 'open' AND {_SHOWN}", bad_from=1),
        number("In this range", f"SELECT count(*) FROM grafana.incidents WHERE {_SHOWN}"),
        number(
            "Longest",
            f"SELECT extract(epoch FROM max(ended_at - started_at)) FROM grafana.incidents WHERE {_SHOWN}",
            "s",
        ),
        number(
            "Log lines behind them",
            f"SELECT coalesce(sum(event_count), 0) FROM grafana.incidents WHERE {_SHOWN}",
            "short",
        ),
        incident_table("Incidents", _SHOWN),
        table(
            "Alerts",
            """
            SELECT id, raised_at AS "Raised", urgency AS "Urgency", severity AS "Severity", status AS "Status",
                subject AS "Subject", summary AS "Alert", advice AS "What to do"
            FROM grafana.alerts WHERE raised_at <= $__timeTo() AND coalesce(resolved_at, now()) >= $__timeFrom()
            ORDER BY resolved_at IS NOT NULL, raised_at DESC LIMIT 500
            """,
            links={"Alert": "${console:raw}/alerts/${__data.fields.id}"},
        ),
        _counts("Most frequent suspects", "suspect"),
        _counts("By layer", "layer"),
    ],
)
