from dashboards._board import Board, Panel, chart, choice, chosen, table

_JOB_PAGE = "${console:raw}/jobs/job?id=${__value.text:percentencode}&at=${__to:date:seconds}"
_BYTES = "read_bytes + write_bytes"
_AMOUNTS = ("read_bytes", "write_bytes", "metadata_ops")
_RATES = {"Read": "Bps", "Write": "Bps", "Metadata": "ops", "Share": "percentunit"}


def _rows(subject: str, name: str, *, for_totals: bool = False) -> str:
    """The rows as `name`, and their tier as `name_tier`. Never raw rows: they are one for each target, job and minute.

    `time` stands bare only beside constants, and the file system is in a CASE. Otherwise the planner expects hardly
    any rows, and sorts them all.
    """
    return f"""{name}_tier AS (
  SELECT tier, least_step_seconds * interval '1 second' AS width,
    ceil($__interval_ms / 1000.0 / least_step_seconds) * least_step_seconds * interval '1 second' AS step
  FROM grafana.workload_tiers
  WHERE subject = '{subject}' AND kept_from <= $__timeFrom()
    AND longest_range{" / 4" * for_totals} >= $__timeTo()::timestamptz - $__timeFrom()::timestamptz
  ORDER BY least_step_seconds LIMIT 1
), {name} AS NOT MATERIALIZED (
  SELECT * FROM grafana.{subject[:-1]}_work
  WHERE tier = (SELECT tier FROM {name}_tier) AND time + (SELECT width FROM {name}_tier) > $__timeFrom()
    AND time BETWEEN $__timeFrom()::timestamptz - interval '1 hour' AND $__timeTo()
    AND CASE WHEN filesystem IS NULL THEN true ELSE {chosen("filesystem", "filesystem")} END
)"""


def _top_chart(title: str, amount: str, unit: str) -> Panel:
    """A step that is not over is left out."""
    step = "date_bin((SELECT step FROM work_tier), time, 'epoch')"
    return chart(
        title,
        f"""WITH {_rows("jobs", "overall", for_totals=True)}, heaviest AS (
  SELECT name FROM overall WHERE name IS NOT NULL GROUP BY 1 ORDER BY sum({amount}) DESC, 1 LIMIT 9
), {_rows("jobs", "work")}, named AS (
  SELECT {step} AS time, name AS metric, sum({amount}) AS amount
  FROM work WHERE name = ANY(ARRAY(SELECT name FROM heaviest)) GROUP BY 1, 2
), points AS (
  SELECT * FROM named
  UNION ALL
  SELECT time, '(remainder)', greatest(sum(amount), 0) FROM (
    SELECT {step} AS time, sum({amount}) AS amount FROM work GROUP BY 1 UNION ALL SELECT time, -amount FROM named
  ) AS all_but_named GROUP BY 1
)
SELECT time, metric, coalesce(amount, 0) / extract(epoch FROM step)::float8 AS value
FROM work_tier CROSS JOIN (SELECT DISTINCT time FROM points) AS times
CROSS JOIN (SELECT DISTINCT metric FROM points) AS metrics LEFT JOIN points USING (time, metric)
WHERE time + step <= now() ORDER BY 1, 2""",
        unit,
    )


def _runs(narrowing: str = "") -> str:
    return f"""LEFT JOIN (
  SELECT DISTINCT ON (id) id AS name, user_name, account, job_name, node_count FROM grafana.jobs
  WHERE coalesce(started_at <= $__timeTo(), true){narrowing}
    AND coalesce(ended_at, now()) >= $__timeFrom()::timestamptz - interval '1 hour'
  ORDER BY id, started_at DESC NULLS LAST
) AS run USING (name)"""


def _ranking(title: str, subject: str, labels: str, amount: str, *, width: int = 24) -> Panel:
    """In `labels`, `name` is the job's id or the client's NID, and `run` the job's row in the list."""
    groups = ", ".join(str(position + 1) for position in range(labels.count(" AS ")))
    # A week has 50,000 jobs. Only a user's share needs them all.
    if labels == _USER:
        key, rows, listed = "user_name", f"work {_runs()} GROUP BY 1", ""
    else:
        key, rows = "name", "work GROUP BY 1 ORDER BY share DESC NULLS LAST, 1 NULLS FIRST LIMIT 50"
        listed = _runs(" AND id = ANY(ARRAY(SELECT name FROM summed))") if subject == "jobs" else ""
    return table(
        title,
        f"""WITH {_rows(subject, "work", for_totals=True)}, summed AS (
  SELECT {key}, {", ".join(f"sum({each}) AS {each}" for each in _AMOUNTS)},
    sum({amount}) / nullif(sum(sum({amount})) OVER (), 0) AS share
  FROM {rows}
), span AS MATERIALIZED (
  SELECT greatest(extract(epoch FROM least(date_bin(width, $__timeTo()::timestamptz, 'epoch') + width, now())
    - date_bin(width, $__timeFrom()::timestamptz, 'epoch')), 1)::float8 AS length
  FROM work_tier
)
SELECT {labels}, sum(share) AS "Share",
  sum(read_bytes / length) AS "Read", sum(write_bytes / length) AS "Write", sum(metadata_ops / length) AS "Metadata"
FROM summed CROSS JOIN span {listed}
GROUP BY {groups} ORDER BY "Share" DESC NULLS LAST, 1 LIMIT 50""",
        width=width,
        units=_RATES,
        links={"Job": _JOB_PAGE} if '"Job"' in labels else None,
    )


_JOB = """coalesce(name, '(remainder)') AS "Job", job_name AS "Name", user_name AS "User", account AS "Account",
  node_count AS "Nodes\""""
_USER = """coalesce(user_name, '(remainder, and ids that no list has)') AS "User\""""
_CLIENT = """coalesce(name, '(remainder)') AS "Client\""""

BOARD = Board(
    "jobs",
    "Jobs",
    since="now-6h",
    variables=[
        choice("filesystem", "File system", "SELECT name FROM grafana.components WHERE kind = 'filesystem' ORDER BY 1")
    ],
    panels=[
        _top_chart("Bandwidth by job", _BYTES, "Bps"),
        _top_chart("Metadata operations by job", "metadata_ops", "ops"),
        _ranking("Top jobs by bandwidth", "jobs", _JOB, _BYTES),
        _ranking("Top jobs by metadata operations", "jobs", _JOB, "metadata_ops"),
        _ranking("Top users by bandwidth", "jobs", _USER, _BYTES, width=12),
        _ranking("Top users by metadata operations", "jobs", _USER, "metadata_ops", width=12),
        _ranking("Top clients by bandwidth", "clients", _CLIENT, _BYTES, width=12),
        _ranking("Top clients by metadata operations", "clients", _CLIENT, "metadata_ops", width=12),
    ],
)
